"""The stress of English words, from CMUdict as CMU publishes it. PocketSphinx's copy has none."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Hamming, Levenshtein

from asrdnn.lexicon.files import without_collecting
from asrdnn.lexicon.text import folded
from asrdnn.phones import CMU_VOWELS

_FILE = Path(__file__).with_name("stress_data") / "cmudict.dict.xz"
_NO_DIGITS = str.maketrans("", "", "012")
_VOTERS = 5


def stressed(word: str, phones: Sequence[str]) -> list[str]:
    """The phones, with 0, 1 or 2 after each vowel. A new word goes by similar ones."""
    said = " ".join(phones).lower()
    listed = (way for way in _entries().get(folded(word), ()) if way.translate(_NO_DIGITS) == said)
    digits = iter(_digits(next(listed, "")) or _guessed(said))
    return [phone + next(digits) if phone.lower() in CMU_VOWELS else phone for phone in phones]


def _guessed(said: str) -> str:
    if len(vowels := _vowels(said)) < 2:
        return "1"
    known = _by_vowels()
    if vowels not in known:
        as_long = [each for each in known if len(each) == len(vowels)]
        if not as_long:
            return "1".ljust(len(vowels), "0")
        vowels = min(as_long, key=lambda each: Hamming.distance(each, vowels))
    nearest = process.extract(said, known[vowels], scorer=Levenshtein.distance, limit=_VOTERS)
    return Counter(_digits(way) for _, _, way in nearest).most_common(1)[0][0]


def _digits(way: str) -> str:
    return "".join(filter(str.isdigit, way))


def _vowels(said: str) -> tuple[str, ...]:
    return tuple(phone for phone in said.split() if phone in CMU_VOWELS)


@cache
@without_collecting()
def _entries() -> dict[str, list[str]]:
    entries = defaultdict(list)
    for line in lzma.decompress(_FILE.read_bytes()).decode().lower().splitlines():
        word, _, way = line.partition(" #")[0].partition(" ")
        entries[word.partition("(")[0]].append(way)
    return entries


@cache
@without_collecting()
def _by_vowels() -> dict[tuple[str, ...], dict[str, str]]:
    """Each pronunciation with its stress and without, under its vowels."""
    found = defaultdict[tuple[str, ...], dict[str, str]](dict)
    for ways in _entries().values():
        for way in ways:
            said = way.translate(_NO_DIGITS)
            found[_vowels(said)][way] = said
    return found
