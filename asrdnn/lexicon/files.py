"""Lexicon files as Kaldi, CMUdict, HTK, the Montreal Forced Aligner and dictionaries have them."""

import gc
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.columns import Row, read_rows, seems_ipa
from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.text import exact, folded, is_noise, segments
from asrdnn.phones import is_non_speech, plain_spellings
from asrdnn.textfiles import numbered_lines

_OWN_LINE = re.compile(r"([^\t]+)\t1\t([^\t]+)")  # as `Lexicon.text` writes it
_HEADINGS = {origin.value: origin for origin in Origin}
_WRAPPED = re.compile(r"/[^/]+/([\s,;~]*/[^/]+/)*|\[[^][]+\]([\s,;~]*\[[^][]+\])*")
_BOUNDARIES = {".", "-", "·", "‿", "ˈ", "ˌ"}
_TAGS = {"noun", "verb", "adj", "adv", "adjective", "adverb", "pron", "prep", "conj", "propn"}
_TAGS |= {"nns", "nnp", "vb", "vbd", "vbg", "vbn", "vbp", "vbz", "prp", "det", "nil"}
_TAGS_OR_PHONES = {"n", "v", "a", "j", "r", "nn", "jj", "rb", "dt", "in", "cc", "md", "adp", "aux"}
_RAREST = 0.001

Said = tuple[Row, list[str]]


@contextmanager
def without_collecting() -> Iterator[None]:
    """A lexicon is many small lists, and Python would spend most of the time looking for cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_collecting()
def read_lexicon(path: Path) -> Lexicon:
    lines, origins, origin = [], {}, Origin.GIVEN
    for number, line in numbered_lines(path):
        if line.startswith((";;;", "# ", "// ")):
            origin = _HEADINGS.get(line, origin)
            continue
        lines.append((number, line := unicodedata.normalize("NFC", line)))
        if origin != Origin.GIVEN:
            origins[line.split()[0]] = origin
    said = _as_written_here(lines) or (lines and _pronunciations(path, read_rows(path, lines)))
    if not said:
        raise AsrdnnError(f"{path}: the lexicon is empty")
    for row, phones in said:
        if not (row.word and phones):
            raise AsrdnnError(f"{path}, line {row.line}: expected a word, then its phones")
    plain = plain_spellings(Counter(chain.from_iterable(phones for _, phones in said)))
    written = dict[tuple[str, ...], list[str]]()
    if any(phone != form for phone, form in plain.items()):
        given, said = said, [(row, list(map(plain.get, phones, phones))) for row, phones in said]
        for (row, phones), (_, labels) in zip(said, given, strict=True):
            written.setdefault((folded(_unnumbered(row.word)), *phones), labels)
    if origins:  # guesses depend on the order of the words, which the headings must not change
        said.sort(key=lambda each: each[0].word)
    lexicon = _lexicon(said)
    by_key: dict[str, Origin] = {lexicon.find(word) or word: own for word, own in origins.items()}
    return replace(lexicon, origins=by_key, written=written)


def _unnumbered(word: str) -> str:
    """CMUdict's `read(2)` is the second pronunciation of `read`."""
    return re.sub(r"(?<=.)\([0-9]+\)$", "", word) if word.endswith(")") else word


def _as_written_here(lines: list[tuple[int, str]]) -> list[Said]:
    """A model's own lexicon holds nothing but phones, whatever they look like."""
    said = []
    for number, line in lines:
        if not (own := _OWN_LINE.fullmatch(line)):
            return []
        said.append((Row(number, own[1].strip(), own[2]), own[2].split()))
    return said


def _pronunciations(path: Path, rows: list[Row]) -> list[Said]:
    spoken = [row.said for row in rows if row.word != row.said and not _is_noise_row(row)]
    bracketed = 2 * sum(said[:1] == "[" and said[-1] == "]" for said in spoken) > len(spoken)
    unspaced = 2 * len(spoken) > len(rows) and _is_unspaced_ipa(spoken)
    said = list[Said]()
    for row in rows:
        if row.said.startswith(("/", "[") if bracketed else "/"):
            said += [(row, way) for way in _unwrapped(row)]
        elif unspaced and not _is_noise_row(row):
            said += [(row, segments(way)) for way in row.said.split(",")]
        elif row.said.replace(" ", "").isalnum() and row.said.isascii():
            said.append((row, row.said.split()))
        else:
            said += [(row, _phones(way)) for way in row.said.split(", ")]
    return _without_tags(path, said)


def _is_unspaced_ipa(spoken: list[str]) -> bool:
    """Nearly all have no spaces, or many are too long for one phone: the rest were added later."""
    whole = [said for said in spoken if " " not in said.replace(", ", ",") and "\t" not in said]
    long = sum(len(segments(said)) > 2 for said in whole)
    return (len(whole) > 0.8 * len(spoken) or long > 0.2 * len(spoken)) and seems_ipa(
        "".join(whole)
    )


def _is_noise_row(row: Row) -> bool:
    return len(row.said) == 3 and is_non_speech(row.said)


def _unwrapped(row: Row) -> list[list[str]]:
    """`/tu/, /tə/`. Where spaces separate the phones already, they are trusted."""
    if not _WRAPPED.fullmatch(row.said) or is_noise(row.word):
        return [_phones(row.said)]
    ways = [way[1:-1] for way in re.findall(r"/[^/]+/|\[[^][]+\]", row.said)]
    return [
        _phones(way)
        if " " in way and all(len(segments(field)) < 3 for field in way.split())
        else segments(way)
        for way in ways
    ]


def _phones(said: str) -> list[str]:
    """Without syllable breaks, a note in round brackets, or HTK's output symbol."""
    said = re.sub(r"^\[\S*\]\s+(?=\S)|(?<!\S)\([^\W\d][^()]*\)(?!\S)", "", said)
    fields = re.sub(r"(?<=\S)\.(?=[^\W\d])", " ", said).split()
    return [field for field in fields if field not in _BOUNDARIES] or fields


def _without_tags(path: Path, said: list[Said]) -> list[Said]:
    """Parts of speech are dropped where every line has one in the same place."""
    used = set(chain.from_iterable(phones for _, phones in said))
    if not (tags := {phone for phone in used if phone.lower() in _TAGS}):
        return said
    for place, rest in ((0, slice(1, None)), (-1, slice(-1))):
        column = {phones[place].lower() if phones[1:] else "" for _, phones in said}
        if column <= _TAGS | _TAGS_OR_PHONES:
            return [(row, phones[rest]) for row, phones in said]
    for row, phones in said:
        if phones[1:] and (found := tags.intersection([phones[0], phones[-1]])):
            if len(used) > 200:  # syllables serve as phones, and `det` may be one
                break
            raise AsrdnnError(
                f"{path}, line {row.line}: {min(found)} seems to be a part of speech; "
                "keep only the word and its phones"
            )
    return said


def _lexicon(said: list[Said]) -> Lexicon:
    groups: dict[str, list[Said]] = {}
    for each in said:
        row = each[0]
        row.word = _unnumbered(row.word)
        groups.setdefault(folded(row.word), []).append(each)
    # NLTK numbers a word's pronunciations from 1, where others give probabilities or counts.
    ranked = all(
        row.weight == rank for group in groups.values() for rank, (row, _) in enumerate(group, 1)
    )
    entries, costs = {}, dict[tuple[str, ...], float]()
    for key, group in groups.items():
        if len(group) == 1:
            entries[key] = [group[0][1]]
            continue
        if not ranked and all(row.weight is not None for row, _ in group):
            group.sort(key=lambda each: -(each[0].weight or 0))
            if (top := group[0][0].weight or 0) > 0:
                costs |= {
                    (key, *phones): -math.log(max((row.weight or 0) / top, _RAREST))
                    for row, phones in reversed(group)
                }
        spellings: dict[str, list[list[str]]] = {}
        for row, phones in group:
            if phones not in spellings.setdefault(exact(row.word), []):
                spellings[exact(row.word)].append(phones)
        first, *others = spellings.values()
        entries |= spellings if any(ways != first for ways in others) else {key: first}
    return Lexicon(entries, costs)
