"""Write the English model's data directories: augmented LibriSpeech, and sounds with no speech."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import soundfile

from asrdnn.arrays import Floats
from asrdnn.atomic import write_json
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import SUFFIXES, Audio, read_audio
from asrdnn.experiment.config import load_config
from asrdnn.features.filterbank import log_filterbanks
from asrdnn.filenames import CORPUS, PHONE_TIMES, TEXT
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.tables import format_table, read_token_table
from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.phones import SILENCE, SpokenText
from asrdnn.progress import progress
from asrdnn.transcripts.ctm import format_ctm
from asrdnn.transcripts.transcription import Segment
from recipes.english import labels, sounds

HELD_OUT = {"32": "dev", "669": "dev", "19": "test", "1867": "test"}
# Utterances of each speaker. A few speakers have far more than the rest, and would outweigh them.
MOST = {"train": 24, "dev": 12, "test": 12}
NOISES = {"train": range(180), "dev": range(180, 190), "test": range(190, 200)}


class Utterance(NamedTuple):
    key: str  # begins with its speaker and a hyphen
    samples: Floats
    segments: list[Segment]


def _speaker(key: str) -> str:
    return key.partition("-")[0]


def _subset(key: str) -> str:
    return HELD_OUT.get(_speaker(key), "train")


def _read_corpus(
    corpus: Path, most: Mapping[str, int]
) -> tuple[dict[str, Path], dict[str, SpokenText]]:
    """The chosen utterances' audio, and their words with every pronunciation."""
    entries, audio, transcripts, taken = cmu_lexicon().entries, {}, {}, Counter[str]()
    for table in sorted(corpus.rglob("*.trans.txt")):
        files = {path.stem: path for path in table.parent.iterdir() if path.suffix in SUFFIXES}
        for key, words in sorted(read_token_table(table).items()):
            known = [entries.get(word.lower(), []) for word in words]
            if all(known) and key in files and taken[_speaker(key)] < most[_subset(key)]:
                taken[_speaker(key)] += 1
                audio[key] = files[key]
                transcripts[key] = [[tuple(map(str.lower, way)) for way in ways] for ways in known]
    if set(HELD_OUT) - set(taken):
        raise click.ClickException(f"{corpus} is not LibriSpeech's train-clean-5")
    return audio, transcripts


def _write_set(folder: Path, times: dict[str, list[Segment]]) -> None:
    spoken = {
        key: [each.label for each in own if each.label != SILENCE] for key, own in times.items()
    }
    tables = {
        "wav.scp": format_table({key: f"audio/{key}.wav" for key in times}),
        "utt2spk": format_table({key: _speaker(key) for key in times}),
        TEXT: format_table(spoken),
        PHONE_TIMES: "".join(format_ctm(key, times[key]) for key in sorted(times)),
    }
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        (folder / name).write_text(table, encoding="utf-8")


def _phones() -> list[str]:
    ways = (way for own in cmu_lexicon().entries.values() for way in own)
    return [SILENCE, *sorted({phone.lower() for way in ways for phone in way})]


def labelled_speech(corpus: Path, most: Mapping[str, int]) -> Iterator[Utterance]:
    """LibriSpeech as it is, with phone times from a flat start."""
    files, transcripts = _read_corpus(corpus, most)
    audio = {key: read_audio(Audio(str(files[key]))) for key in progress(files, "reading", "utt")}
    settings = load_config("pretrained").features
    found = labels.phone_times(
        Inventory.left_to_right(_phones(), SILENCE),
        transcripts,
        {key: log_filterbanks(samples, settings) for key, samples in audio.items()},
        {key: _speaker(key) for key in audio},
        [key for key in audio if _subset(key) == "train"],
    )
    for key in progress(found, "augmenting", "utt"):
        yield Utterance(key, audio[key], found[key])


def write_data(out: Path, speech: Iterable[Utterance], noises: Mapping[str, range]) -> None:
    """Augment the speech, and add the sounds of these numbers to each set."""
    times: dict[str, dict[str, list[Segment]]] = {subset: {} for subset in noises}
    (out / "audio").mkdir(parents=True, exist_ok=True)

    def save(key: str, samples: Floats) -> None:
        soundfile.write(out / "audio" / f"{key}.wav", samples.astype(np.int16), SAMPLE_RATE)

    for key, clean, segments in speech:
        samples, speed, lead = sounds.speech(key, clean)
        save(key, samples)
        times[_subset(key)][key] = [
            Segment(s.label, lead + s.start / speed, lead + s.end / speed) for s in segments
        ]
    for subset, numbers in noises.items():
        for key in (f"noise-{number:03}" for number in numbers):
            save(key, samples := sounds.no_speech(key))
            times[subset][key] = [Segment(SILENCE, 0, len(samples) / SAMPLE_RATE)]
        _write_set(out / subset, times[subset])
    write_json(out / CORPUS, {"phones": _phones(), "silence": SILENCE, "scoring": "plain"})


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(corpus: Path, out: Path) -> None:
    write_data(out, labelled_speech(corpus, MOST), NOISES)


if __name__ == "__main__":
    main()
