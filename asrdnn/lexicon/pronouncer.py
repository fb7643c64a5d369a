"""A transcript as one model says it: its words, and the ways to say each."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import CMUDICT_MARKER
from asrdnn.lexicon.english import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import Guesser
from asrdnn.lexicon.text import folded, is_blank, is_noise, tokens
from asrdnn.phones import NOISE_PHONE, SILENCE, Pronunciations, bare, is_pause, respelled

_SHORT_TEXT = 1000  # characters


@dataclass
class Script:
    """A unit is a word of the lexicon, or a phone. A written word may be several units."""

    units: list[Pronunciations] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # as they are written; none if it is in phones
    owners: list[int] = field(default_factory=list)  # each unit's word
    guesses: dict[str, list[str]] = field(default_factory=dict)


class _Vocabulary:
    def __init__(self, lexicon: Lexicon, phones: list[str]) -> None:
        self.lexicon, self._phones = lexicon, phones
        self._guesser = Guesser(lexicon)
        self._guesses: dict[str, list[str]] = {}

    def script(self, text: str) -> Script:
        script = Script()
        for word in self.lexicon.split(text):
            for key in word.keys:
                if not (ways := self._sayable(self.lexicon.entries.get(key, []))):
                    ways = [self._guess(key)]
                    # Where letters are the phones, a new word's spelling is no guess.
                    sure = NOISE_PHONE not in ways[0] and self._guesser.is_spelled
                    if not (is_noise(key) or sure):
                        script.guesses[key] = ways[0]
                script.units.append(ways)
                script.owners.append(len(script.words))
            script.words.append(word.written)
        return script

    def _sayable(self, ways: list[list[str]]) -> list[list[str]]:
        """Word by word, since a large lexicon takes long to respell."""
        return Lexicon({"": ways}).limited_to(self._phones).entries.get("", [])

    def _guess(self, key: str) -> list[str]:
        """A sound that the model lacks becomes the noise phone, and the word keeps the others."""
        if key not in self._guesses:
            known = self.lexicon.entries.get(key) or [self._guesser.guess(key)]
            said = [respelled(phone, self._phones) for phone in known[0]]
            self._guesses[key] = [each if each in self._phones else NOISE_PHONE for each in said]
        return self._guesses[key]


class Pronouncer:
    """Says transcripts with one model's phones."""

    def __init__(self, phones: list[str], own_lexicon: Path, silence: str = SILENCE) -> None:
        self._silence, self._asked = silence, False
        self._phones, self._own_lexicon = [*phones, NOISE_PHONE], own_lexicon
        self._vocabularies: dict[tuple[Path, int], _Vocabulary] = {}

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
        return _Vocabulary(few, self._phones).script(text) if plain else None

    @cached_property
    def _has_cmudict(self) -> bool:
        marked = self._own_lexicon.with_name(CMUDICT_MARKER).exists()
        return marked and not self._own_lexicon.exists()

    @cached_property
    def _own(self) -> _Vocabulary | None:
        if self._has_cmudict:
            return _Vocabulary(cmu_lexicon(), self._phones)
        if self._own_lexicon.exists():
            return _Vocabulary(read_lexicon(self._own_lexicon), self._phones)
        return None

    def _with(self, path: Path) -> _Vocabulary:
        """The user's entries join the model's, and take the place of any for the same word."""
        key = path.absolute(), path.stat().st_mtime_ns if path.exists() else 0
        if key not in self._vocabularies:
            added, own = read_lexicon(path), self._own.lexicon if self._own else Lexicon({})
            self._check_phones(added, path)
            self._vocabularies[key] = _Vocabulary(own.with_entries(added), self._phones)
        return self._vocabularies[key]

    def _check_phones(self, lexicon: Lexicon, path: Path) -> None:
        foreign = {
            each for each in lexicon.phones if respelled(each, self._phones) not in self._phones
        }
        if 2 * len(foreign - {lexicon.noise_phone}) > len(lexicon.phones):
            raise AsrdnnError(
                f"{path}: the model lacks most of its phones, such as "
                f"{' '.join(sorted(foreign)[:10])}; use the model's: {' '.join(self._phones)}"
            )
