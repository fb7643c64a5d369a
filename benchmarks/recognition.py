"""How well a TIMIT experiment's model does as a tool, on its test speakers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import soundfile
import soxr

from asrdnn import Recognizer
from asrdnn.experiment.directory import Experiment
from asrdnn.kaldi.tables import read_table, read_token_table
from asrdnn.phones import ScoringRule
from asrdnn.scoring.rates import count_errors
from asrdnn.transcripts.ctm import read_ctm


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    experiment, recognizer = Experiment.open(folder), Recognizer.load(folder)
    data, rule = experiment.data / "test", ScoringRule("timit", "")
    audio = {key: experiment.work / path for key, path in read_table(data / "wav.scp").items()}
    said, truth = read_token_table(data / "text"), read_ctm(data / "phones.ctm")

    pooled: dict[str, list[str]] = {}
    for keys in read_token_table(data / "spk2utt").values():
        own = recognizer.for_speaker(audio[key] for key in keys)
        pooled |= {key: own.transcribe(audio[key]).text.split() for key in keys}
    decoded = read_token_table(folder / "decode_test" / "phones.txt")
    same = sum(pooled[key] == decoded[key] for key in said)
    print(f"with each speaker pooled, {same} of {len(said)} hypotheses are stage 6's")

    alone = {}
    with TemporaryDirectory() as scratch:
        for key, path in audio.items():
            samples = soxr.resample(*soundfile.read(path), 44_100)
            soundfile.write(f"{scratch}/a.flac", np.stack([samples, samples], 1), 44_100)
            alone[key] = recognizer.transcribe(f"{scratch}/a.flac").text.split()
    for name, heard in (("pooled", pooled), ("each alone, as 44.1 kHz stereo FLAC", alone)):
        print(count_errors([(rule.apply(said[k]), rule.apply(heard[k])) for k in said]), name)

    misses = np.abs(
        [
            found.start - true.start
            for key, path in audio.items()
            for found, true in zip(
                recognizer.align(path, " ".join(said[key])).phones[1:], truth[key][1:], strict=True
            )
        ]
    )
    shares = [f"{100 * np.mean(misses <= ms / 1000):.1f}% within {ms} ms" for ms in (10, 20, 50)]
    print(f"{len(misses)} aligned boundaries: {', '.join(shares)}")


if __name__ == "__main__":
    main()
