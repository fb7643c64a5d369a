"""The time and memory that aligning a long recording with a rough transcript takes, on one core.

The model hears TIMIT's sentences once, and that is not timed. Their scores are then joined in a
random order. In every five minutes the text lacks a passage, has an extra one and has a wrong one.
"""

import random
import time
import tracemalloc
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

from asrdnn import Recognizer
from asrdnn.alignment.forced import scaled
from asrdnn.alignment.unspoken import RoughText, align_said, decibels, quiet_level
from asrdnn.arrays import Floats
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.features.framing import STANDARD_FRAMING as FRAMING
from asrdnn.phones import Pronunciations, SpokenText
from benchmarks.rough_texts import joined

BLOCK = 100  # sentences, which last about five minutes


class Sentence(NamedTuple):
    words: SpokenText
    starts: Floats  # of the words, in seconds
    scores: Floats
    levels: Floats


def sentences_of(folder: Path, recognizer: Recognizer) -> list[Sentence]:
    samples, text = joined([folder])
    log_posteriors = np.log(recognizer.posteriors(samples / FULL_SCALE) + 1e-30)
    scores = scaled(log_posteriors, recognizer.listener.model.log_priors)
    levels = decibels([samples], FRAMING)[: len(scores)]
    cuts = [0, *(round(FRAMING.rate * (a[-1].end + b[0].start) / 2) for a, b in pairwise(text))]
    found = []
    for words, (first, last) in zip(text, pairwise([*cuts, len(scores)]), strict=True):
        units = [recognizer.pronouncer.read(f"{word.label}.", None).units[0] for word in words]
        starts = np.array([word.start for word in words]) - first / FRAMING.rate
        found.append(Sentence(units, starts, scores[first:last], levels[first:last]))
    return found


def measure(
    recognizer: Recognizer, sentences: list[Sentence], minutes: int, passage: int
) -> dict[str, object]:
    chance, said, frames = random.Random(0), list[Sentence](), 0
    words, truth = list[Pronunciations](), list[float]()
    while frames < 60 * minutes * FRAMING.rate:
        place = len(said) % BLOCK
        missing, wrong = (0 <= place - first < passage for first in (10, 70))
        each, *others = chance.sample(sentences, 1 + passage)
        for other in others[: passage if place == 50 else wrong]:
            words += other.words
            truth += [np.nan] * len(other.words)
        if not (missing or wrong):
            words += each.words
            truth += list(each.starts + frames / FRAMING.rate)
        said.append(each)
        frames += len(each.scores)
    levels = np.concatenate([each.levels for each in said])

    def word_starts() -> Floats:
        text = RoughText(words, slice(None), np.full(frames, -np.inf))
        scores, loud = np.vstack([each.scores for each in said]), levels > quiet_level(levels)
        inventory = recognizer.listener.model.description.inventory
        found, _ = align_said(inventory, text, scores, loud, FRAMING)
        assert found
        starts = np.full(len(words), np.nan)
        for frame in np.flatnonzero(found.labels >= 0)[::-1]:
            if (word := found.tokens[found.labels[frame]].word) is not None:
                starts[word] = FRAMING.boundary_time(frame)
        return starts

    started = time.process_time()
    starts, unsaid = word_starts(), np.isnan(truth)
    seconds = time.process_time() - started
    tracemalloc.start()
    word_starts()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "minutes": minutes,
        "processor seconds": f"{seconds:.1f}",
        "peak MB": f"{peak / 1e6:.0f}",
        "unsaid words with no times": f"{np.isnan(starts[unsaid]).mean():.1%} of {unsaid.sum()}",
        "said words within 0.1 s": f"{(abs(starts - truth)[~unsaid] < 0.1).mean():.1%}",
    }


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="english", show_default=True)
@click.option("--minutes", default=[15, 30, 60], multiple=True, show_default=True)
@click.option("--passage", default=10, show_default=True, help="Its length in sentences.")
def main(timit: Path, model: str, minutes: tuple[int, ...], passage: int) -> None:
    recognizer = Recognizer.load(model)
    folders = sorted({file.parent for file in timit.rglob("*.[wW][rR][dD]")})
    sentences = [each for folder in folders for each in sentences_of(folder, recognizer)]
    rows = [measure(recognizer, sentences, length, passage) for length in minutes]
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
