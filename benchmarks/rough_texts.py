"""Texts that are not quite what was said, and turns that are cut roughly, on joined TIMIT.

Each speaker's SI and SX sentences are joined into one recording, and its text is spoiled with the
sentences of other speakers. Errors are those of the starts and ends of the words that were said.
"""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from rapidfuzz.distance import LCSseq

from asrdnn import Recognizer, Transcription
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import FULL_SCALE, Audio, read_audio
from recipes.english.effects import by_telephone, in_room, with_noise


class Word(NamedTuple):
    label: str
    start: float = np.nan  # as it is for a word that was not said
    end: float = np.nan


Text = list[list[Word]]
EFFECTS = {"room": in_room, "noise": with_noise, "telephone": by_telephone}


def joined(folders: list[Path]) -> tuple[Floats, Text]:
    parts, text = list[Floats](), []
    for file in chain(*(sorted(each.glob("[sS][iIxX]*.[wW][rR][dD]")) for each in folders)):
        rows, offset = map(str.split, file.read_text().splitlines()), sum(map(len, parts))
        text.append([Word(w, *((offset + int(n)) / SAMPLE_RATE for n in at)) for *at, w in rows])
        parts.append(read_audio(Audio(str(next(file.parent.glob(f"{file.stem}.[wW][aA][vV]"))))))
    return np.concatenate(parts), text


def cases(text: Text, others: Text, chance: random.Random) -> Iterator[tuple[str, str, list[Word]]]:
    """The name of each case, its transcript, and the words in that."""
    unsaid = [[Word(word.label) for word in each] for each in chance.sample(others, 3)]
    at, words = chance.randrange(len(text)), list(chain(*text))
    place, scattered = chance.randrange(len(words)), words.copy()
    for word in chance.sample(list(chain(*unsaid)), 3):
        scattered.insert(chance.randrange(len(words)), word)
    for name, sentences in {
        "right": text,
        "an extra sentence": [*text[:at], unsaid[0], *text[at:]],
        "three extra words in a row": [words[:place], unsaid[1][:3], words[place:]],
        "three extra words apart": [scattered],
        "a wrong sentence": [*text[:at], unsaid[2], *text[at + 1 :]],
        "a missing sentence": [*text[:at], *text[at + 1 :]],
    }.items():
        yield name, " ".join(word.label for word in chain(*sentences)), list(chain(*sentences))
    short = [own[n : n + 3] for own in text for n in range(0, len(own), 3)]
    for name, turns, speakers, slip in (
        ("sentences as cues, 0.4 s out", text, 1, 0.4),
        ("cues of three words, exact", short, 1, 0),
        ("cues of three words, 0.4 s out", short, 1, 0.4),
        ("the same, of two speakers", short, 2, 0.4),
    ):
        yield name, subtitles(turns, speakers, partial(chance.uniform, -slip, slip)), words


def subtitles(turns: Text, speakers: int, slip: Callable[[], float]) -> str:
    """Each edge slips, as far as the cues stay in order."""
    cues, reached = ["WEBVTT"], 0.0
    for number, own in enumerate(turns):
        start = max(own[0].start + slip(), reached)
        reached = max(own[-1].end + slip(), start + 0.1)
        times = " --> ".join(f"{time // 60:02.0f}:{time % 60:06.3f}" for time in (start, reached))
        cues.append(f"{times}\n<v {'AB'[number % speakers]}>{' '.join(w.label for w in own)}")
    return "\n\n".join(cues)


def times_of(words: list[Word], found: Transcription) -> Floats:
    """(words, 2), with NaN where a word got none. Of two like words, the said one is taken."""
    times, labels = np.full((len(words), 2), np.nan), [each.label for each in found.words]
    left = list(range(len(labels)))
    for said in (True, False):
        own = [n for n, word in enumerate(words) if np.isfinite(word.start) == said]
        blocks = LCSseq.opcodes([words[n].label for n in own], [labels[n] for n in left])
        taken = {
            left[block.dest_start + n]: own[block.src_start + n]
            for block in blocks
            if block.tag == "equal"
            for n in range(block.src_end - block.src_start)
        }
        for place, word in taken.items():
            times[word] = found.words[place].start, found.words[place].end
        left = [n for n in left if n not in taken]
    return times


def row(results: list[Floats]) -> dict[str, str]:
    truth, found = np.hsplit(np.vstack(results), 2)
    said, placed = np.isfinite(truth[:, 0]), np.isfinite(found[:, 0])
    return {
        "unsaid, with no times": f"{(~said & ~placed).sum()} of {(~said).sum()}",
        "said, with times": f"{placed[said].mean():.1%}",
        "mean error, ms": f"{1000 * np.nanmean(abs(found - truth)):.1f}",
    }


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="english", show_default=True)
@click.option("--language", help="For `multilingual`.")
@click.option("--test-speakers", default="faem0,fapb0,marc0,mbma1", show_default=True)
@click.option("--join", default=1, help="Speakers in a recording. Four last over a minute.")
@click.option("--effect", "effects", type=click.Choice(list(EFFECTS)), multiple=True)
@click.option("--rounds", default=1, help="Times that each recording's text is spoiled.")
def main(
    timit: Path,
    model: str,
    language: str | None,
    test_speakers: str,
    join: int,
    effects: tuple[str, ...],
    rounds: int,
) -> None:
    logging.getLogger("asrdnn").setLevel(logging.ERROR)
    recognizer, groups = Recognizer.load(model), defaultdict(list)
    for folder in sorted({file.parent for file in timit.rglob("*.[wW][rR][dD]")}):
        is_test = folder.name.lower().endswith(tuple(test_speakers.lower().split(",")))
        groups["test" if is_test else "others"].append(folder)
    results = defaultdict(list)
    for group, folders in groups.items():
        everything = joined(list(chain(*groups.values())))[1]
        for first in range(0, len(folders), join):
            samples, text = joined(folders[first : first + join])
            for effect in effects:
                samples = EFFECTS[effect](samples, np.random.default_rng(first))
            own = {tuple(word.label for word in each) for each in text}
            others = [each for each in everything if tuple(w.label for w in each) not in own]
            chance = random.Random(first)
            for name, given, words in chain(*(cases(text, others, chance) for _ in range(rounds))):
                found = recognizer.align(samples / FULL_SCALE, given, language=language)
                truth = [word[1:] for word in words]
                results[group, name].append(np.c_[truth, times_of(words, found)])
    table = [{"speakers": key[0], "text": key[1]} | row(own) for key, own in results.items()]
    print(pd.DataFrame(table).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
