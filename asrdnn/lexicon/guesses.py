"""Pronunciations for the words that a lexicon lacks, from the words that it has."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice

from asrdnn.cache import cached
from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.graphones import GraphoneModel, can_learn_from
from asrdnn.lexicon.text import EJECTIVE, are_ipa, folded, is_noise, letters, spelled
from asrdnn.phones import NOISE_PHONE

LARGE = 60_000  # pronunciations; fewer are learned in about a second
MOST_LETTERS = 300  # a language without spaces gives a whole phrase as one word
_METHOD = 1  # changes when the same lexicon would give another model
_DIGITS_ARE_LETTERS = 0.05  # from this share of words on, as where they mark tones
_LOOKED_AT = 1000
_SPELLED_SHARE = 0.95  # a user may have corrected a few


def learned_once(words: Sequence[str], pronunciations: Sequence[Sequence[str]]) -> GraphoneModel:
    learn = partial(GraphoneModel.learn, words, pronunciations)
    if len(words) < LARGE:
        return learn()
    key = [_METHOD, words, pronunciations]
    return GraphoneModel.load(cached("graphones", key, lambda folder: learn().save(folder)))


class Guesser:
    """Learns from the lexicon when it is first asked for a word."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def guess(self, word: str) -> list[str]:
        """The noise phone for a noise, a number, a sign, or a word in another script."""
        spoken = not is_noise(word) and any(map(str.isalpha, word)) and len(word) <= MOST_LETTERS
        said = spoken and (self._spell(word) if self.is_spelled else self._pronounce(word))
        return said or [self._lexicon.noise_phone]

    @cached_property
    def _sample(self) -> list[str]:
        entries = self._lexicon.entries
        return list(islice(entries, 0, None, len(entries) // _LOOKED_AT + 1))

    @cached_property
    def _has_ejectives(self) -> bool:
        return any(EJECTIVE in phone for phone in self._lexicon.phones)

    @cached_property
    def is_spelled(self) -> bool:
        """Whether letters are the phones."""
        if Origin.LETTERS in self._lexicon.origins.values():
            return True
        entries = self._lexicon.entries
        same = sum(entries[word] == [spelled(word, self._has_ejectives)] for word in self._sample)
        return same > _SPELLED_SHARE * len(self._sample)

    def _spell(self, word: str) -> list[str]:
        known = self._lexicon.phones
        said = [_nearest(each, known) for each in spelled(word, self._has_ejectives)]
        heard = [each for each in said if each]
        return heard if 2 * len(heard) > len(said) else []

    @cached_property
    def _model(self) -> GraphoneModel | None:
        words, pronunciations = [], []
        for key, ways in self._lexicon.entries.items():
            word = key if key.isascii() and key.islower() else letters(folded(key))
            if word.isalpha() or self._is_spelling(key, word):
                for way in ways:
                    if can_learn_from(word, way) and way[0].lower() != NOISE_PHONE:
                        words.append(word)
                        pronunciations.append(way)
        return learned_once(words, pronunciations) if words else None

    def _is_spelling(self, key: str, word: str) -> bool:
        """A noise is not, nor Kaldi's `!SIL`, nor a number that was read out for a corpus."""
        read_out = self._lexicon.origins.get(key) == Origin.GUESSED and re.search(r"\d", word)
        return not (is_noise(word) or word.startswith("!") or read_out)

    @cached_property
    def _reads_digits(self) -> bool:
        with_digits = sum(bool(re.search(r"[^\W\d]\d", word)) for word in self._sample)
        return with_digits > _DIGITS_ARE_LETTERS * len(self._sample)

    def _pronounce(self, word: str) -> list[str]:
        if (re.search(r"\d", word) and not self._reads_digits) or not self._model:
            return []
        spelling = ""
        for letter in letters(folded(word)):
            if known := _nearest(letter, self._model.choices):
                spelling += known
            elif letter.isalnum():
                return []
        return self._model.pronounce(spelling)


def _nearest(letter: str, known: Collection[str]) -> str:
    """The letter, or else the letter without its accents, or else nothing."""
    bare = unicodedata.normalize("NFKD", letter)[0]
    return next((form for form in (letter, letter[0], bare) if form in known), "")


def guesses_text(guesses: dict[str, list[str]]) -> str:
    """Lines to correct and add to a lexicon. A noise needs no entry, so it gets no line."""
    return "".join(
        f"{word}\t{' '.join(phones)}\n" for word, phones in guesses.items() if not is_noise(word)
    )


def spelling_lexicon(words: Iterable[str]) -> Lexicon:
    """For words as `Lexicon({}).words` gives them."""
    distinct = sorted(set(words))
    ipa = are_ipa(distinct)
    return Lexicon({word: [spelled(word, ipa)] for word in distinct})
