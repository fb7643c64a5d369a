"""A lexicon, and how the words of a text are found in it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from asrdnn.lexicon.text import NOISE, TOKEN, exact, folded, is_punctuation, is_unspoken, tokens
from asrdnn.phones import NOISE_PHONE

_HYPHENS = "-\u2010\u2011"
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_DOTTED_I = "i\u0307"  # what Unicode folds the Turkish İ to
_ENOUGH_EXAMPLES = 20
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}")
# The marks of `-5`, `.5`, `#1` and `3-4` are said.
_NUMBER = re.compile(r"[-#.]\d[\d.,]*|\d[\d.,]*[-\u2013]\d[\d.,]*")

Entries = dict[str, list[list[str]]]  # each word's pronunciations, the likeliest first


class Origin(StrEnum):
    """Where an entry is from, as a model's lexicon heads it."""

    GUESSED = ";;; Words of the transcripts, with guessed pronunciations"
    SPELLED = ";;; Words of the transcripts, spelled out"
    HEARD = ";;; Words of the transcripts, as their timed phones have them"
    LETTERS = ";;; The letters that words are spelled with"
    GIVEN = ";;; The lexicon as it was given"


class Word(NamedTuple):
    """A word as the text has it, and its keys: one, or one for each part of a compound."""

    written: str
    keys: list[str]


@dataclass(frozen=True)
class Lexicon:
    """Keys are in folded case, but for spellings that case alone tells apart (`Weg`, `weg`)."""

    entries: Entries
    # Where a file gives probabilities: minus the logarithm of each over its word's likeliest.
    costs: dict[tuple[str, ...], float] = field(default_factory=dict, compare=False)
    origins: dict[str, Origin] = field(default_factory=dict, compare=False)  # if not the user's
    # Where a file marks stress or varies the case: each pronunciation as it is written there.
    written: dict[tuple[str, ...], list[str]] = field(default_factory=dict, compare=False)

    def cost(self, key: str, way: Iterable[str]) -> float:
        return self.costs.get((folded(key), *way), 0.0)

    def words(self, text: str) -> list[str]:
        """The text as keys. A word that the lexicon lacks comes in folded case."""
        return [key for word in self.split(text) for key in word.keys]

    def split(self, text: str) -> list[Word]:
        """Punctuation goes, unless the lexicon has it in the word. A noise keeps its brackets."""
        found = list[Word]()
        for token in TOKEN.findall(" ".join(tokens(text))):
            if key := self.find(token):
                found.append(Word(token, [key]))
                continue
            for place, piece in enumerate(NOISE.split(token.translate(_INVISIBLE))):
                if place % 2 == 0:
                    found += self._spoken(piece)
                elif (key := self.find(piece)) or not is_unspoken(piece):
                    found.append(Word(piece, [key or folded(piece).replace(" ", "_")]))
        return found

    def find(self, word: str) -> str | None:
        """The key of the exact spelling, or else of the nearest in case."""
        if (spelling := exact(word)) in self.entries:
            return spelling
        lower = self._lower(spelling)
        for form in (lower, folded(lower), folded(spelling)):
            if key := form if form in self.entries else self._other_cases.get(form):
                return key
        return None

    def unknown(self, words: Iterable[str]) -> list[str]:
        return [word for word in words if word not in self.entries]

    @cached_property
    def phones(self) -> set[str]:
        return {phone for ways in self.entries.values() for way in ways for phone in way}

    @cached_property
    def noise_phone(self) -> str:
        return "SPN" if "SPN" in self.phones and NOISE_PHONE not in self.phones else NOISE_PHONE

    def with_entries(self, added: "Lexicon") -> "Lexicon":
        """An added word takes the place of this lexicon's entries for it, in any case."""
        kept = {key: ways for key, ways in self.entries.items() if folded(key) not in added.entries}
        return Lexicon(kept | added.entries, self.costs | added.costs, self.origins, added.written)

    def with_corpus_words(self, entries: Entries, origin: Origin) -> "Lexicon":
        """Those of `entries` that it lacks."""
        new = {key: ways for key, ways in entries.items() if key not in self.entries}
        return Lexicon(self.entries | new, origins=self.origins | dict.fromkeys(new, origin))

    def for_export(self) -> "Lexicon":
        """Without the words of a corpus, as far as the model can still say words.

        Spellings give way to their alphabet. Heard words stay only if there is nothing else.
        """
        kept, spellings = {}, set[str]()
        for key, ways in self.entries.items():
            if self.origins.get(key) in (Origin.SPELLED, Origin.LETTERS):
                spellings.update(ways[0])
            elif key not in self.origins:
                kept[key] = ways
        letters = {folded(letter): [[letter]] for letter in spellings - {NOISE_PHONE}}
        if kept or letters:
            return Lexicon(kept).with_corpus_words(letters, Origin.LETTERS)
        heard = {key: self.entries[key] for key, own in self.origins.items() if own == Origin.HEARD}
        return Lexicon({}).with_corpus_words(heard, Origin.HEARD)

    def text(self) -> str:
        """Words that the user did not give stand under a comment that says where they are from."""
        lines = {origin: list[str]() for origin in Origin}
        for word, ways in sorted(self.entries.items()):
            # With a probability column, so that a phone such as `1` or `.5` is never taken for one.
            own = (f"{word}\t1\t{' '.join(way)}\n" for way in ways)
            lines[self.origins.get(word, Origin.GIVEN)] += own
        heading = "{}\n" if self.origins else ""
        return "".join(
            heading.format(origin) + "".join(own) for origin, own in lines.items() if own
        )

    @cached_property
    def _other_cases(self) -> dict[str, str]:
        odd = [key for key in self.entries if key != key.casefold() or _DOTTED_I in key]
        odd.sort(reverse=True)
        return {folded(key): key for key in odd} | {self._lower(key): key for key in odd}

    @cached_property
    def _has_dotless_i(self) -> bool:
        return "ı" in "".join(self.entries)

    def _lower(self, word: str) -> str:
        dotless = "I" in word and self._has_dotless_i
        return (word.replace("I", "ı") if dotless else word).lower().replace(_DOTTED_I, "i")

    def _key(self, word: str) -> str:
        return self.find(word) or folded(self._lower(word))

    def _spoken(self, token: str) -> Iterator[Word]:
        marks = "".join(filter(is_punctuation, token))
        outer = "".join(mark for mark in marks if exact(mark) != "'")
        trimmed = (token.strip(outer), token.strip(marks), token.strip(marks.replace(".", "")))
        if whole := next(filter(self.find, trimmed), None):
            yield Word(whole, [self._key(whole)])
        elif _INITIALS.fullmatch(trimmed[2]):
            yield Word(trimmed[2], [self._key(letter) for letter in trimmed[2][::2]])
        elif (number := self._marked_number(token, marks)) is not None:
            yield Word(number, [number])
        elif breaks := "".join(mark for mark in outer if mark not in _HYPHENS):
            mark = f"[{re.escape(breaks)}]"
            for part in re.split(rf"(?<!\d){mark}|{mark}(?!\d)|--+", token):
                yield from self._compound(part)
        else:
            for part in token.split("--"):
                yield from self._compound(part)

    def _marked_number(self, token: str, marks: str) -> str | None:
        """Unless the lexicon has its parts."""
        number = token.rstrip(marks).lstrip(re.sub("[-#.]", "", marks))
        is_new = _NUMBER.fullmatch(number) and self.unknown(re.findall(r"\d+", number))
        return number if is_new else None

    def _compound(self, token: str) -> Iterator[Word]:
        written = token.strip(_HYPHENS)
        if not self.find(written):
            written = written.strip(_HYPHENS + "'\u2018\u2019`")
        if key := self.find(written):
            yield Word(written, [key])
            return
        parts = [part for part in re.split(f"[{_HYPHENS}]|([&%@])", exact(written)) if part]
        keys = [key for part in parts for key in self._clitics(part)]
        if self.unknown(keys) and len(parts) > 1:
            keys = self._halves(exact(written), "-") or keys
        if self.unknown(keys) and (joined := self.find("".join(parts))):
            keys = [joined]
        if keys:
            yield Word(written, keys)

    def _clitics(self, word: str) -> list[str]:
        if not self.find(word):
            word = word.strip("'")
        if not word:
            return []
        return (not self.find(word) and self._halves(word, "'")) or [self._key(word)]

    def _halves(self, word: str, mark: str) -> list[str] | None:
        """Known parts, of which one keeps the mark: `m'` `appelle`, or `cat` `'s`."""
        for at in (at for at, letter in enumerate(word) if letter == mark):
            for cut in (at + 1, at):
                first, rest = self.find(word[:cut]), word[cut:]
                last = self.find(rest)
                others = [last] if last else first and cut > at and self._halves(rest, mark)
                if first and others and self._is_said_so(first if cut > at else others[0]):
                    return [first, *others]
        return None

    def _is_said_so(self, clitic: str) -> bool:
        """CMUdict's `'s` is the letter's name. Its words in `'s` show that, and guess better."""
        if clitic not in self._clitic_verdicts:
            edge = slice(None) if clitic[-1] in "'-" else slice(None, None, -1)
            said = [way[edge] for way in self.entries[clitic]]
            agree = [
                any(ways[0][edge][: len(way)] == way for way in said)
                for word, ways in self.entries.items()
                if word[edge].startswith(clitic[edge])
            ]
            self._clitic_verdicts[clitic] = (
                len(agree) < _ENOUGH_EXAMPLES or sum(agree) > len(agree) / 2
            )
        return self._clitic_verdicts[clitic]

    @cached_property
    def _clitic_verdicts(self) -> dict[str, bool]:
        return {}
