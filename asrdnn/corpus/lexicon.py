"""Pronunciation lexicons as Kaldi, CMUdict and the Montreal Forced Aligner spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from pathlib import Path

from asrdnn.corpus.phones import plain_spellings, respelled
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import numbered_lines

_PROBABILITY = re.compile(r"[0-9]*\.[0-9]+(e-?[0-9]+)?|[0-9]e-[0-9]+")
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc`", "''''")


def tokens(text: str) -> list[str]:
    """Composed, so that a letter and its accent match however an editor stored them."""
    return unicodedata.normalize("NFC", text).split()


def is_blank(text: str) -> bool:
    return not re.search(r"[^\s.,;!?\"\u2026-]", text)


def _spelling(word: str) -> str:
    return unicodedata.normalize("NFC", word.translate(_APOSTROPHES).casefold())


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


@dataclass(frozen=True)
class Lexicon:
    entries: dict[str, list[list[str]]]  # a word's pronunciations, the first one first

    def words(self, text: str) -> list[str]:
        """The text as lexicon words. Punctuation goes, unless the lexicon has it in the word."""
        return [word for token in text.split() for word in self._words(_spelling(token))]

    def _words(self, token: str) -> list[str]:
        marks = "".join(filter(_is_punctuation, token))
        for form in (token, token.strip(marks.replace("'", "")), token.strip(marks)):
            if form in self.entries:
                return [form]
        spaced = "".join(" " if c in marks and c != "'" else c for c in token)
        parts = [part if part in self.entries else part.strip("'") for part in spaced.split()]
        return [part for part in parts if part]

    def unknown(self, words: Iterable[str]) -> list[str]:
        return [word for word in words if word not in self.entries]

    def limited_to(self, phones: Collection[str]) -> "Lexicon":
        """Only the pronunciations that a model with these phones can say, in its own case."""
        used = {phone for ways in self.entries.values() for way in ways for phone in way}
        own = {phone: form for phone in used if (form := respelled(phone, phones)) in phones}
        entries = {
            word: [[own[phone] for phone in way] for way in ways if own.keys() >= set(way)]
            for word, ways in self.entries.items()
        }
        return Lexicon({word: ways for word, ways in entries.items() if ways})

    def text(self) -> str:
        # With a probability column, so that a phone such as `1` or `.5` is never taken for one.
        return "".join(
            f"{word}\t1\t{' '.join(way)}\n"
            for word, ways in sorted(self.entries.items())
            for way in ways
        )


def _parse(line: str) -> tuple[str, list[str]]:
    word, *columns = line.split("\t")
    weights = list(takewhile(lambda c: c in ("0", "1") or _PROBABILITY.fullmatch(c), columns[:-1]))
    entry = re.sub(r"\s+#[\sa-z].*", "", line)
    if weights:
        word, phones = word.strip(), tokens(" ".join(columns[len(weights) :]))
    elif phrase := re.fullmatch(r"(\S+(?: [^\W\d]\S*)+)\t([^\t]+)", entry):
        word, phones = phrase[1], tokens(phrase[2])
    else:
        word, *fields = tokens(entry)
        if fields[:1] == ["1"] and fields[1:]:  # Kaldi's scripts may write a probability of 1 so
            del fields[0]
        phones = list(dropwhile(_PROBABILITY.fullmatch, fields))
    return _spelling(re.sub(r"(?<=.)\([0-9]+\)$", "", word)), phones


def read_lexicon(path: Path) -> Lexicon:
    rows = []
    for number, line in numbered_lines(path):
        if not line.startswith((";;;", "# ")):
            word, phones = _parse(line)
            if not phones:
                raise AsrdnnError(f"{path}, line {number}: expected a word, then its phones")
            rows.append((word, phones))
    if not rows:
        raise AsrdnnError(f"{path}: the lexicon is empty")
    plain = plain_spellings(Counter(phone for _, phones in rows for phone in phones))
    entries: dict[str, list[list[str]]] = {}
    for word, phones in rows:
        way = [plain.get(phone, phone) for phone in phones]
        if way not in entries.setdefault(word, []):
            entries[word].append(way)
    return Lexicon(entries)
