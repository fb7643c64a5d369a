"""Write the multilingual model's data directories: LibriSpeech's phrases, with sharp labels."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import click

from asrdnn.audio import SAMPLE_RATE
from asrdnn.phones import SILENCE
from asrdnn.transcripts.transcription import Segment
from recipes.english import prepare as english
from recipes.english.prepare import Utterance
from recipes.english.sounds import random_for
from recipes.multilingual.drawl import drawled
from recipes.multilingual.landmarks import at_landmarks, with_closures

MOST = english.MOST | {"train": 16}
NOISES = english.NOISES | {"train": range(60)}
_PAUSE_SECONDS = 0.2
_CUT_SHARES = (0.5, 0.95)  # of the pause, so that the sound before it has died away
_DRAWLED_SHARE = 1 / 3


def phrases(utterance: Utterance) -> Iterator[Utterance]:
    """Cut at its pauses, since much of what is aligned is a single word or a short turn."""
    key, samples, rough = utterance
    random, exact = random_for(key), at_landmarks(with_closures(rough), samples)
    cuts = [
        round(each.start + random.uniform(*_CUT_SHARES) * (each.end - each.start), 2)
        for each in rough[1:-1]
        if each.label == SILENCE and each.end - each.start >= _PAUSE_SECONDS
    ]
    for number, (start, end) in enumerate(pairwise([0, *cuts, rough[-1].end])):
        segments = [
            Segment(each.label, max(each.start, start) - start, min(each.end, end) - start)
            for each in exact
            if each.end > start and each.start < end
        ]
        own = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        yield Utterance(f"{key}-{number:02}", own, segments)


def sometimes_drawled(phrase: Utterance) -> Utterance:
    random = random_for(f"{phrase.key} drawl")
    if random.random() < _DRAWLED_SHARE and any(each.label != SILENCE for each in phrase.segments):
        return Utterance(phrase.key, *drawled(phrase.samples, phrase.segments, random))
    return phrase


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(corpus: Path, out: Path) -> None:
    speech = (phrase for each in english.labelled_speech(corpus, MOST) for phrase in phrases(each))
    english.write_data(out, map(sometimes_drawled, speech), NOISES)


if __name__ == "__main__":
    main()
