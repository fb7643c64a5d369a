"""The words of a language model that an acoustic model can say, and the ways to say each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, product

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.text import folded, is_noise, is_unknown, is_unspoken
from asrdnn.phones import NOISE_PHONE, is_pause, respelled
from asrdnn.progress import log

MOST_VARIANTS = 8  # of one pronunciation

_REDUCED = {"ah": "ax", "er": "axr", "ih": "ix"}
# TIMIT's own closures, and those of Kaldi's 48 phones.
_CLOSURES = {stop: (f"{stop}cl", "vcl" if stop in "bdg" else "cl") for stop in "bdgptk"}
_CLOSURES |= {"ch": _CLOSURES["t"], "jh": _CLOSURES["d"]}
NARROW = {*_REDUCED.values(), *(each for own in _CLOSURES.values() for each in own)}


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


Ways = dict[tuple[str, ...], float]  # each pronunciation with its cost


@dataclass(frozen=True)
class GraphVocabulary:
    """A lexicon in the phones of one model. Messages call the lexicon `name`."""

    lexicon: Lexicon
    name: str
    phones: Collection[str]
    silence: str
    heard: Collection[str] = ()  # TIMIT's narrow phones, as far as the model learned them
    guesses: bool = False  # for the words that the lexicon lacks

    def vocabulary(self, words: Sequence[str], lm_name: str) -> dict[str, tuple[str, Ways]]:
        """For each word that can be said, its spelling in a hypothesis and its pronunciations."""
        spelling, guesser = self._spelling(), Guesser(self.lexicon)
        narrow = NARROW.isdisjoint(spelling.values()) and self.heard
        said, guessed, lacking, unsayable = {}, list[str](), list[str](), list[str]()
        for word in words:
            if is_unknown(word) or is_unspoken(word) or word.split() != [word]:
                continue
            key = self.lexicon.find(word)
            listed = self.lexicon.entries[key] if key else []
            if not key and self.guesses and not is_noise(word):
                listed = [
                    way for way in [self._guess(word, guesser)] if way[0].lower() != NOISE_PHONE
                ]
                guessed += [word] * len(listed)
            ways = Ways()
            sayable = [way for way in listed if spelling.keys() >= set(way)]
            for way in sayable:
                if own := [*filter(None, map(spelling.get, way))]:
                    variants = narrow_ways(own, self.heard) if narrow else [tuple(own)]
                    ways |= dict.fromkeys(variants, self.lexicon.cost(key or word, way))
            if ways:
                said[word] = (key if key and folded(key) != folded(word) else word, ways)
            unsayable += [word] * (len(sayable) < len(listed))
            lacking += [word] * (not listed)
        if not said:
            theirs, ours = (" ".join([*each][:8]) for each in (words, self.lexicon.entries))
            raise AsrdnnError(
                f"{lm_name} and {self.name} have no word in common that the model can say: the "
                f"first has {theirs}, and the second {ours}"
            )
        if guessed and not guesser.is_spelled:
            log.warning(
                f"warning: {self.name} lacks {_some(guessed, words, lm_name)}. Their "
                "pronunciations are guessed; a lexicon that has them will give fewer errors"
            )
        if lacking:
            log.warning(
                f"warning: {self.name} lacks {_some(lacking, words, lm_name)}. They will never be "
                "recognised"
            )
        if unsayable:
            foreign = " ".join(sorted(self.lexicon.phones - spelling.keys())[:10])
            log.warning(
                f"warning: the model lacks the phones {foreign}, so a pronunciation is left out "
                f"for {_some(unsayable, words, lm_name)}"
            )
        return said

    def _guess(self, word: str, guesser: Guesser) -> list[str]:
        """A compound of known words is said as they are."""
        parts = self.lexicon.words(word)
        if not parts or self.lexicon.unknown(parts):
            return guesser.guess(folded(word))
        return [phone for part in parts for phone in self.lexicon.entries[part][0]]

    def _spelling(self) -> dict[str, str]:
        """The model's name for each phone of the lexicon that it has, and "" for a pause."""
        own = self.lexicon.phones
        # Where two names differ only in case, as in SAMPA, a capital is another sound.
        cased = any(len({*map(str.lower, each)}) < len(each) for each in (own, self.phones))
        by_lower = {} if cased else {phone.lower(): phone for phone in self.phones}
        spelling = {}
        for phone in own:
            form = respelled(phone, self.phones)
            form = form if form in self.phones else by_lower.get(phone.lower(), form)
            if form == self.silence or (form not in self.phones and is_pause(phone)):
                spelling[phone] = ""  # a pause may follow any word already
            elif form in self.phones:
                spelling[phone] = form
        if 2 * len(foreign := own - spelling.keys() - {self.lexicon.noise_phone}) > len(own):
            raise AsrdnnError(
                f"{self.name}: the model lacks most of its phones, such as "
                f"{' '.join(sorted(foreign)[:10])}; use the model's: {' '.join(self.phones)}"
            )
        return spelling


def _some(part: Sequence[str], words: Sequence[str], lm_name: str) -> str:
    return f"{len(part)} of the {len(words)} words in {lm_name}, such as {' '.join(part[:5])}"
