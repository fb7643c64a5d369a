"""Words in a model's phones: for references, for training, for word graphs and for `align`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.cmudict import if_english
from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.readings import in_context, readings, spelled_out
from asrdnn.lexicon.stress import stressed
from asrdnn.lexicon.text import folded, is_noise
from asrdnn.phones import (
    NOISE_PHONE,
    REDUCED,
    SILENCE,
    Pronunciations,
    bare,
    is_arpabet,
    is_non_speech,
    is_pause,
    needs_stress,
    spellings,
    without_position,
)

MOST_VARIANTS = 8  # of one pronunciation
_MOST_INITIALS = 4  # a new word with no more letters may be said letter by letter

# TIMIT's own closures, and those of Kaldi's 48 phones.
_CLOSURES = {stop: (f"{stop}cl", "vcl" if stop in "bdg" else "cl") for stop in "bdgptk"}
_CLOSURES |= {"ch": _CLOSURES["t"], "jh": _CLOSURES["d"]}
NARROW = {*REDUCED.values(), *(each for own in _CLOSURES.values() for each in own)}


class Pronunciation(NamedTuple):
    phones: list[str]  # the model's
    labels: list[str]  # the lexicon's


@dataclass
class Script:
    """A unit is a word of the lexicon, or a phone. A written word may be several units."""

    units: list[Pronunciations] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # as they are written; none if it is in phones
    owners: list[int] = field(default_factory=list)  # each unit's word
    guesses: dict[str, list[str]] = field(default_factory=dict)
    labels: list[Pronunciations] = field(default_factory=list)  # `units`, as a result shows them
    ipa: bool = False  # its phones are segments of the IPA, and not the model's

    def add(self, word: str, units: Iterable[Sequence[Pronunciation]]) -> None:
        for ways in units:
            self.units.append([way.phones for way in ways])
            self.labels.append([way.labels for way in ways])
            self.owners.append(len(self.words))
        self.words.append(word)

    def labels_of(self, unit: int | None, phones: list[str]) -> Sequence[str]:
        if unit is None or not self.labels:
            return phones
        ways = zip(self.units[unit], self.labels[unit], strict=True)
        return next((labels for way, labels in ways if list(way) == phones), phones)


class Pronouncer:
    """Says words in a model's `phones`, or without them in the lexicon's own.

    The entries of `added` take the place of the lexicon's. `pauses` are further names of pauses.
    Numbers are read out only if the lexicon is English. `english` spares the test of that.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        phones: Collection[str] | None = None,
        silence: str = SILENCE,
        added: Lexicon | None = None,
        pauses: Collection[str] = (),
        english: bool = False,
    ) -> None:
        self._added, self._is_english = added or Lexicon({}), english
        self.lexicon = lexicon.with_entries(added) if added else lexicon
        self.guesser, self.silence = Guesser(self.lexicon), silence
        self.guesses: dict[str, list[str]] = {}  # of the words that `ways` was asked for
        self._guessed, self._read = dict[str, list[str]](), set[str]()
        self._phones = {*lexicon.phones, NOISE_PHONE} if phones is None else phones
        # The model's name for each label that it has. A pause has none: HTK's lexicons end each
        # word with `sp`, and here silence may follow any word already.
        self.names: dict[str, str] = {}
        for labels in (each.phones | {each.noise_phone} for each in (lexicon, added) if each):
            self.names |= spellings(labels, self._phones)
            self.names |= {p: "" for p in labels if p not in self._phones and is_pause(p, pauses)}

    def ways(self, key: str) -> list[list[str]]:
        return [way.phones for way in self.pronunciations(key)]

    def pronunciations(
        self, key: str, form: str = "39", more: Iterable[str] = ()
    ) -> list[Pronunciation]:
        """For one of `Lexicon.words`, the likeliest first, with a label for each phone.

        A word that the lexicon lacks is read out, as a number is, or else guessed. If the model can
        say no listed way, the sounds that it lacks become the noise phone. `more` are readings.
        """
        listed, texts = self.lexicon.entries.get(key, []), list(more)
        said = [self._labelled(key, way.labels, form) for way in self._sayable(listed)]
        if not (said or listed):
            said = self._read_out(readings(key), form)
            if key.isalpha() and key.isascii() and len(key) <= _MOST_INITIALS:
                texts.append(spelled_out(key))
            if said:
                self.guesses[key] = said[0].phones
                self._read.add(key)
        if not said:
            if key not in self.guesses:
                self._guessed[key] = listed[0] if listed else self.guesser.guess(key)
                self.guesses[key] = self._said(self._guessed[key])
            said = [self._labelled(key, self._guessed[key], form)]
        distinct = dict[tuple[str, ...], Pronunciation]()
        for way in said + self._read_out(texts, form):
            distinct.setdefault(tuple(way.phones), way)
        return list(distinct.values())

    def recognisable(self, word: str) -> list[Pronunciation]:
        """For a word of a language model. A guess is never the noise phone, which fits anything."""
        entries = self.lexicon.entries
        if key := self.lexicon.find(word):
            return self._sayable(entries[key])
        if (parts := self.lexicon.words(word)) and not self.lexicon.unknown(parts):
            labels = [label for part in parts for label in entries[part][0]]
        else:
            labels = self.guesser.guess(folded(word))
        return [] if labels[0].lower() == NOISE_PHONE else self._sayable([labels])

    def script(self, text: str, form: str = "trained") -> Script:
        """`form` is one of `PHONE_FORMS`. Some need the labels to have their stress."""
        script, words = Script(), self.lexicon.split(text)
        around, capitals = ["", *(word.written for word in words), ""], not text.isupper()
        for place, (written, keys) in enumerate(words):
            more = in_context(around[place], written, around[place + 2], capitals)
            more += readings(folded(written))
            if len(keys) > 1 and "-" not in written and self._read_out(more, form):
                units = [self._read_out(more, form)]  # as for `50%` and `i.e.`
            else:
                more = [] if len(keys) > 1 or keys[0] in self._added.entries else more
                units = [self.pronunciations(key, form, more) for key in keys]
                new = (key for key in keys if key in self.guesses and not self.is_sure(key))
                script.guesses |= {key: self.guesses[key] for key in new}
            script.add(written, units)
        return script

    def is_sure(self, guessed: str) -> bool:
        """A noise or a reading is no guess. Nor is a spelling, where letters are the phones."""
        if is_noise(guessed) or guessed in self._read:
            return True
        return NOISE_PHONE not in self.guesses[guessed] and self.guesser.is_spelled

    def with_guesses(self, keys: Iterable[str]) -> Lexicon:
        """The lexicon, with these of `Lexicon.words` added."""
        guessed = {key: self.ways(key) for key in sorted(set(self.lexicon.unknown(keys)))}
        return self.lexicon.with_corpus_words(guessed, Origin.GUESSED)

    def sayable_lexicon(self) -> Lexicon:
        """Only what the model can say, as it spells it."""
        if all(self.names.get(label) == label for label in self.lexicon.phones):
            return self.lexicon
        said = ((word, self._sayable(ways)) for word, ways in self.lexicon.entries.items())
        return replace(
            self.lexicon, entries={w: [way.phones for way in own] for w, own in said if own}
        )

    def check_phones(self, lexicon: Lexicon, path: Path) -> None:
        foreign = lexicon.phones - self.names.keys() - {lexicon.noise_phone}
        if 2 * len(foreign) > len(lexicon.phones):
            raise AsrdnnError(
                f"{path}: the model lacks most of its phones, such as "
                f"{' '.join(sorted(foreign)[:10])}; use the model's: {' '.join(self._phones)}"
            )

    @cached_property
    def _english(self) -> Lexicon | None:
        return self.lexicon if self._is_english else if_english(self.lexicon)

    def _read_out(self, texts: Sequence[str], form: str) -> list[Pronunciation]:
        """The readings that the model can say, each word by its first pronunciation."""
        if not (texts and (english := self._english)):
            return []
        found = []
        for text in texts:
            parts = []
            for word in text.split():
                key = english.find(word) or english.find(word.removesuffix(".")) or ""
                # Without its full stop, the letter A comes after the article.
                ways = english.entries.get(key, [])[:: -1 if (word, key) == ("a.", "a") else 1]
                parts += [self._labelled(key, way.labels, form) for way in self._sayable(ways)[:1]]
            if len(parts) == len(text.split()):
                phones, labels = (list(chain(*each)) for each in zip(*parts, strict=True))
                found.append(Pronunciation(phones, labels))
        return found

    def _labelled(self, key: str, way: list[str], form: str) -> Pronunciation:
        """An added lexicon keeps its labels, and the other words take its case and stress."""
        phones, is_added = self._said(way), key in self._added.entries
        written = zip(way, self.lexicon.written.get((folded(key), *way), way), strict=True)
        own = [label for plain, label in written if self.names.get(plain) != ""]
        if form == "trained" and is_added and own and NOISE_PHONE not in phones:
            return Pronunciation(phones, own)
        capitals, stress = (
            self._style if form == "trained" else (False, needs_stress(form, self._phones))
        )
        labels = phones
        if stress and (digits := list(map(_stress_of, own))) and any(digits):
            labels = [phone + digit for phone, digit in zip(phones, digits, strict=True)]
        elif stress:
            labels = stressed(key, phones)
        if capitals:
            labels = [each if is_non_speech(each) else each.upper() for each in labels]
        return Pronunciation(phones, labels)

    @cached_property
    def _style(self) -> tuple[bool, bool]:
        """Whether the added lexicon is ARPAbet in capitals, and whether it marks stress."""
        labels = self._added.phones.union(*self._added.written.values())
        spoken = [each for each in labels if is_arpabet([bare(each)]) and not is_pause(each)]
        is_cmu = all(each.islower() for each in self._phones) and 2 * len(spoken) > len(labels)
        return is_cmu and all(map(str.isupper, spoken)), is_cmu and any(map(_stress_of, spoken))

    def _sayable(self, ways: list[list[str]]) -> list[Pronunciation]:
        said = list[Pronunciation]()
        for labels in ways:
            phones = self._said(labels)
            if self.names.keys() >= set(labels) and all(phones != each.phones for each in said):
                said.append(Pronunciation(phones, labels))
        return said

    def _said(self, labels: list[str]) -> list[str]:
        return [name for p in labels if (name := self.names.get(p, NOISE_PHONE))] or [self.silence]


def _stress_of(label: str) -> str:
    plain = without_position(label)
    return plain[-1] if plain[-1] in "012" and is_arpabet([plain[:-1]]) else ""


def narrow_ways(way: Sequence[str], heard: Collection[str]) -> list[tuple[str, ...]]:
    """A stop gets its closure, and may lack its release at the end. A vowel may be reduced."""
    choices = []
    for place, phone in enumerate(way, 1):
        own: list[tuple[str, ...]] = [(phone,)]
        if closure := next((each for each in _CLOSURES.get(phone, ()) if each in heard), None):
            unreleased = place == len(way) and len(phone) == 1
            own = [(closure, phone), *[(closure,)] * unreleased]
        elif REDUCED.get(phone, "") in heard:
            own.insert(0, (REDUCED[phone],))
        choices.append(own)
    return [sum(parts, ()) for parts in islice(product(*choices), MOST_VARIANTS)]
