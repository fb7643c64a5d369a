"""How far aligned word starts and ends lie from TIMIT's, beside PocketSphinx's.

Both aligners get the words of each `.wrd` file.
"""

import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd
from pocketsphinx import Decoder

from asrdnn import Recognizer
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE, Audio, read_audio

Times = list[tuple[float, float]]
Aligner = Callable[[Floats, list[str]], Times | None]  # None where it cannot align the words


def _ours(model: str) -> Aligner:
    recognizer = Recognizer.load(model)

    def align(samples: Floats, words: list[str]) -> Times | None:
        found = recognizer.align(samples / FULL_SCALE, " ".join(words)).words
        return [(word.start, word.end) for word in found] if len(found) == len(words) else None

    return align


def _pocketsphinx() -> Aligner:
    decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")  # its word times are best so

    def align(samples: Floats, words: list[str]) -> Times | None:
        if not all(map(decoder.lookup_word, words)):
            return None
        decoder.set_align_text(" ".join(words))
        decoder.start_utt()
        decoder.process_raw(samples.astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        spoken = [each for each in decoder.seg() or () if each.word.partition("(")[0] in words]
        times = [(each.start_frame / 100, (each.end_frame + 1) / 100) for each in spoken]
        return times if len(times) == len(words) else None

    return align


def _row(misses: dict[Path, Floats], files: list[Path]) -> dict[str, object]:
    ms = 1000 * np.concatenate([misses[file] for file in files])
    shares = {f"within {most} ms": f"{np.mean(ms <= most):.1%}" for most in (20, 50)}
    figures = {"mean, ms": f"{ms.mean():.1f}", "median": f"{np.median(ms):.1f}"}
    return {"utterances": len(files), **figures, **shares}


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="english", show_default=True)
@click.option("--test-speakers", default="faem0,fapb0,marc0,mbma1", show_default=True)
def main(timit: Path, model: str, test_speakers: str) -> None:
    aligners = {model: _ours(model), "PocketSphinx": _pocketsphinx()}
    # Every speaker reads the two SA sentences, so they are left out, as is usual.
    files = sorted(timit.rglob("[sS][iIxX]*.[wW][rR][dD]"))
    misses: dict[str, dict[Path, Floats]] = {name: {} for name in aligners}
    spent, seconds = dict.fromkeys(aligners, 0.0), 0.0
    for file in files:
        rows = [line.split() for line in file.read_text().splitlines()]
        truth = np.array([row[:2] for row in rows], float) / SAMPLE_RATE
        samples = read_audio(Audio(str(next(file.parent.glob(f"{file.stem}.[wW][aA][vV]")))))
        seconds += len(samples) / SAMPLE_RATE
        for name, align in aligners.items():
            started = time.process_time()
            if times := align(samples, [row[2] for row in rows]):
                misses[name][file] = np.abs(times - truth).ravel()
            spent[name] += time.process_time() - started
    speakers = tuple(test_speakers.lower().split(","))
    table = []
    for group, chosen in (
        ("all", files),
        ("test", [file for file in files if file.parent.name.lower().endswith(speakers)]),
    ):
        shared = [file for file in chosen if all(file in own for own in misses.values())]
        for name, own in misses.items():
            aligned = [file for file in chosen if file in own]
            for subset in [aligned, shared][: 1 + (shared != aligned)]:
                if subset:
                    table.append({"speakers": group, "aligner": name} | _row(own, subset))
    print(pd.DataFrame(table).to_markdown(index=False, disable_numparse=True))
    for name, own in misses.items():
        speed = f"{seconds / spent[name]:.0f} s of audio for each second of processor time"
        print(f"{name}: aligned {len(own)} of {len(files)} utterances, {speed}")


if __name__ == "__main__":
    main()
