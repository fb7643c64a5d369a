"""A corpus of any size for timing: links to a few recordings of tones, with their transcripts."""

import os
from pathlib import Path

import click
import numpy as np
import soundfile

from asrdnn.audio import SAMPLE_RATE

TONES = {"aa": 350, "iy": 800, "m": 1400, "s": 2200, "k": 3200}  # in Hz
PHONE_SECONDS = 0.2
SPEAKERS_UTTERANCES = 100
_RECORDINGS = 37  # at most, for each set: training leaves out audio that dev or test has


def _write_recording(path: Path, seconds: float, random: np.random.Generator) -> None:
    count = round(seconds / PHONE_SECONDS) - 2  # each end is silent
    phones = np.array(list(TONES))[random.integers(1, len(TONES), count).cumsum() % len(TONES)]
    hertz = np.repeat([0, *map(TONES.get, phones), 0], round(PHONE_SECONDS * SAMPLE_RATE))
    samples = 0.3 * np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / SAMPLE_RATE)
    soundfile.write(path, samples + random.normal(0, 0.003, len(samples)), SAMPLE_RATE)
    path.with_suffix(".txt").write_text(" ".join(phones) + "\n")


def write_corpus(out: Path, utterances: int, seconds: float) -> None:
    """`utterances` are for training. Dev and test each have one more speaker."""
    originals, random = out / ".originals", np.random.default_rng(0)
    originals.mkdir(parents=True)
    for subset, count in (("train", utterances), ("dev", 20), ("test", 20)):
        for number in range(count):
            original = originals / f"{subset}{number % _RECORDINGS}.wav"
            if number < _RECORDINGS:
                _write_recording(original, seconds, random)
            folder = out / subset / f"{subset}{number // SPEAKERS_UTTERANCES}"
            folder.mkdir(parents=True, exist_ok=True)
            for suffix in (".wav", ".txt"):
                os.link(original.with_suffix(suffix), folder / f"{number}{suffix}")


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--hours", default=3.6)
@click.option("--seconds", default=12.0, help="Of each utterance.")
def main(out: Path, hours: float, seconds: float) -> None:
    write_corpus(out, round(hours * 3600 / seconds), seconds)


if __name__ == "__main__":
    main()
