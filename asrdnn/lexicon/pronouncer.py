"""Words in a model's phones: for references, for training, for word graphs and for `align`."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import CMUDICT_MARKER
from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.text import folded, is_blank, is_noise, tokens
from asrdnn.phones import NOISE_PHONE, SILENCE, Pronunciations, bare, is_pause, respelled, spellings

MOST_VARIANTS = 8  # of one pronunciation
_SHORT_TEXT = 1000  # characters

_REDUCED = {"ah": "ax", "er": "axr", "ih": "ix"}
# TIMIT's own closures, and those of Kaldi's 48 phones.
_CLOSURES = {stop: (f"{stop}cl", "vcl" if stop in "bdg" else "cl") for stop in "bdgptk"}
_CLOSURES |= {"ch": _CLOSURES["t"], "jh": _CLOSURES["d"]}
NARROW = {*_REDUCED.values(), *(each for own in _CLOSURES.values() for each in own)}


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

    def labels_of(self, unit: int | None, phones: list[str]) -> Sequence[str]:
        if unit is None or not self.labels:
            return phones
        ways = zip(self.units[unit], self.labels[unit], strict=True)
        return next((labels for way, labels in ways if list(way) == phones), phones)


class Pronouncer:
    """Says words in a model's `phones`, or without them in the lexicon's own.

    The entries of `added` take the place of the lexicon's. `pauses` are further names of pauses.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        phones: Collection[str] | None = None,
        silence: str = SILENCE,
        added: Lexicon | None = None,
        pauses: Collection[str] = (),
    ) -> None:
        self.lexicon = lexicon.with_entries(added) if added else lexicon
        self.guesser, self.silence = Guesser(self.lexicon), silence
        self.guesses: dict[str, list[str]] = {}  # of the words that `ways` was asked for
        self._phones = {*lexicon.phones, NOISE_PHONE} if phones is None else phones
        # The model's name for each label that it has. A pause has none: HTK's lexicons end each
        # word with `sp`, and here silence may follow any word already.
        self.names: dict[str, str] = {}
        for labels in (each.phones | {each.noise_phone} for each in (lexicon, added) if each):
            self.names |= spellings(labels, self._phones)
            self.names |= {p: "" for p in labels if p not in self._phones and is_pause(p, pauses)}

    def ways(self, key: str) -> list[list[str]]:
        """For one of `Lexicon.words`, the likeliest first. A word that it lacks is guessed.

        If the model can say none, the sounds that it lacks become the noise phone.
        """
        listed = self.lexicon.entries.get(key, [])
        if said := self._sayable(listed):
            return [way.phones for way in said]
        if key not in self.guesses:
            labels = listed[0] if listed else self.guesser.guess(key)
            self.guesses[key] = self._said(labels)
        return [self.guesses[key]]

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

    def script(self, text: str) -> Script:
        script = Script()
        for word in self.lexicon.split(text):
            for key in word.keys:
                script.units.append(self.ways(key))
                script.owners.append(len(script.words))
                if key in self.guesses and not self.is_sure(key):
                    script.guesses[key] = self.guesses[key]
            script.words.append(word.written)
        return script

    def is_sure(self, guessed: str) -> bool:
        """A noise is no guess. Nor is a new word's spelling, where letters are the phones."""
        spoken = NOISE_PHONE not in self.guesses[guessed]
        return is_noise(guessed) or (spoken and self.guesser.is_spelled)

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

    def _sayable(self, ways: list[list[str]]) -> list[Pronunciation]:
        said = list[Pronunciation]()
        for labels in ways:
            phones = self._said(labels)
            if self.names.keys() >= set(labels) and all(phones != each.phones for each in said):
                said.append(Pronunciation(phones, labels))
        return said

    def _said(self, labels: list[str]) -> list[str]:
        return [name for p in labels if (name := self.names.get(p, NOISE_PHONE))] or [self.silence]


def narrow_ways(way: Sequence[str], heard: Collection[str]) -> list[tuple[str, ...]]:
    """A stop gets its closure, and may lack its release at the end. A vowel may be reduced."""
    choices = []
    for place, phone in enumerate(way, 1):
        own: list[tuple[str, ...]] = [(phone,)]
        if closure := next((each for each in _CLOSURES.get(phone, ()) if each in heard), None):
            unreleased = place == len(way) and len(phone) == 1
            own = [(closure, phone), *[(closure,)] * unreleased]
        elif _REDUCED.get(phone, "") in heard:
            own.insert(0, (_REDUCED[phone],))
        choices.append(own)
    return [sum(parts, ()) for parts in islice(product(*choices), MOST_VARIANTS)]


class ScriptReader:
    """Reads what `align` is given as one model's phones, or as words of its lexicon."""

    def __init__(self, phones: list[str], own_lexicon: Path, silence: str = SILENCE) -> None:
        self._silence, self._asked = silence, False
        self._phones, self._own_lexicon = [*phones, NOISE_PHONE], own_lexicon
        self._pronouncers: dict[tuple[Path, int], Pronouncer] = {}

    def check(self, lexicon: str | os.PathLike[str] | None) -> None:
        if lexicon:
            self._with(Path(lexicon))

    def read(
        self, text: str, lexicon: str | os.PathLike[str] | None, in_phones: bool = False
    ) -> Script:
        if is_blank(text):
            raise AsrdnnError("the transcript is empty")
        if lexicon and not in_phones:
            script = self._with(Path(lexicon)).script(text)
        else:
            said = [self._phone(token) for token in tokens(text)]
            unknown = [token for token in said if token not in self._phones]
            if not unknown and (in_phones or not self._are_words_too(text)):
                return Script([[[phone]] for phone in said])
            if not in_phones and (known := self._if_all_in_cmudict(text)):
                return known
            if in_phones or self._own is None:
                raise AsrdnnError(
                    f"not phones of this model: {' '.join(unknown[:10])}; words need a lexicon"
                )
            script = self._own.script(text)
        if not script.units:
            raise AsrdnnError("the transcript is empty")
        return script

    def _phone(self, token: str) -> str:
        if (phone := respelled(token, self._phones)) in self._phones:
            return phone
        if is_pause(token):
            return self._silence
        return NOISE_PHONE if is_noise(token) or token.lower() == NOISE_PHONE else token

    def _are_words_too(self, text: str) -> bool:
        """`Uh.` and `B D F` are. `sil B AH T` is not, though CMUdict has all four."""
        said = [token for token in tokens(text) if not is_noise(token)]
        if self._silence in said or any(token[-1].isdigit() for token in said):
            return False
        mixed = {len(token) > 1 for token in said} == {True, False}
        if len(said) > 2 and mixed and all(token == bare(token) for token in said):
            return False
        if self._own is None or NOISE_PHONE in said:
            return False
        return not self._own.lexicon.unknown(self._own.lexicon.words(" ".join(said)))

    def _if_all_in_cmudict(self, text: str) -> Script | None:
        """One short transcript need not wait for the whole dictionary."""
        first, self._asked = not self._asked, True
        if not (first and len(text) < _SHORT_TEXT and self._has_cmudict):
            return None
        few = cmu_lexicon(folded(text))
        keys = [word.keys for word in few.split(text) if not is_noise(word.written)]
        plain = keys and all(len(own) == 1 and own[0] in few.entries for own in keys)
        return Pronouncer(few, self._phones, self._silence).script(text) if plain else None

    @cached_property
    def _has_cmudict(self) -> bool:
        marked = self._own_lexicon.with_name(CMUDICT_MARKER).exists()
        return marked and not self._own_lexicon.exists()

    @cached_property
    def _own(self) -> Pronouncer | None:
        if not (self._has_cmudict or self._own_lexicon.exists()):
            return None
        lexicon = cmu_lexicon() if self._has_cmudict else read_lexicon(self._own_lexicon)
        return Pronouncer(lexicon, self._phones, self._silence)

    def _with(self, path: Path) -> Pronouncer:
        key = path.absolute(), path.stat().st_mtime_ns if path.exists() else 0
        if key not in self._pronouncers:
            added, own = read_lexicon(path), self._own.lexicon if self._own else Lexicon({})
            pronouncer = Pronouncer(own, self._phones, self._silence, added)
            pronouncer.check_phones(added, path)
            self._pronouncers[key] = pronouncer
        return self._pronouncers[key]
