"""Decides how `align` reads a text: as the model's phones, as its lexicon's words, or as IPA."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import ANY_LANGUAGE, CMUDICT_MARKER
from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.languages import ENGLISH, Language, plain_code
from asrdnn.lexicon.pronouncer import Pronouncer, Script
from asrdnn.lexicon.readings import in_context, readings
from asrdnn.lexicon.stress import stressed
from asrdnn.lexicon.text import are_ipa, folded, is_blank, is_noise, tokens
from asrdnn.phones import (
    CMU_PHONES,
    CMU_VOWELS,
    NOISE_PHONE,
    SILENCE,
    bare,
    has_arpabet_vowels,
    is_pause,
    needs_stress,
    respelled,
)
from asrdnn.recognition.any_language import IpaReader, check_ipa

_SHORT_TEXT = 1000  # characters
_LOOKED_AT = 1000  # of a lexicon's words

File = str | os.PathLike[str] | None
Version = tuple[Path, int] | None  # of a lexicon's file


class ScriptReader:
    def __init__(self, phones: list[str], own_lexicon: Path, silence: str = SILENCE) -> None:
        self._silence, self._asked = silence, False
        self._phones, self._own_lexicon = [*phones, NOISE_PHONE], own_lexicon
        self.any_language = own_lexicon.with_name(ANY_LANGUAGE).exists()
        self._has_cmudict = (
            own_lexicon.with_name(CMUDICT_MARKER).exists() and not own_lexicon.exists()
        )
        self.hears_ipa = self._has_cmudict and set(phones) >= CMU_PHONES
        self._added, self._with = cache(self._read_added), cache(self._make_pronouncer)
        self._in_ipa = cache(self._make_ipa_reader)

    def check(self, lexicon: File, language: str | None = None, form: str = "trained") -> None:
        """Reports what is wrong for any text."""
        if self._is_ipa(_version(lexicon), language):
            self._ipa_reader(_version(lexicon), language, form)
        elif lexicon:
            self._words(_version(lexicon), language)

    def read(
        self,
        text: str,
        lexicon: File,
        in_phones: bool = False,
        language: str | None = None,
        form: str = "trained",
    ) -> Script:
        if is_blank(text):
            raise AsrdnnError("the transcript is empty")
        version, said = _version(lexicon), tokens(text)
        own_phones = in_phones and any(bare(each).lower() in CMU_VOWELS for each in said)
        own_phones = own_phones and all(self._phone(each) in self._phones for each in said)
        if not own_phones and self._is_ipa(version, language):
            script = self._ipa_reader(version, language, form).read(text, in_phones)
        elif self.hears_ipa and (in_phones or not lexicon) and are_ipa(said):
            script = self._ipa_reader(None, None, form).read(text, in_phones)
        elif lexicon and not in_phones:
            script = self._words(version, language).script(text, form)
        else:
            script = self._in_own_phones(text, in_phones, form)
        if not script.units:
            raise AsrdnnError("the transcript is empty")
        return script

    def in_words(self, text: str, language: str | None, form: str) -> Script:
        """For a text that is known to be words, though `Er, B` could be phones."""
        if self._is_ipa(None, language):
            script = self._ipa_reader(None, language, form).read(text, False)
        else:
            script = (self._if_all_in_cmudict(text) or self._words(None, "en")).script(text, form)
        if not script.words:
            raise AsrdnnError("the transcript is empty")
        return script

    def labels(self, word: str, phones: list[str], lexicon: File, form: str) -> Sequence[str]:
        """For the phones of a word that was recognised."""
        if lexicon and (key := (own := self._with(_version(lexicon), False)).lexicon.find(word)):
            for way in own.pronunciations(key, form):
                if way.phones == phones:
                    return way.labels
        return stressed(word, phones) if needs_stress(form, self._phones) else phones

    def form(self, wanted: str, lexicon: File) -> str:
        """A model for any language shows English in IPA too, unless a lexicon has other labels."""
        return "ipa" if wanted == "trained" and self.any_language and not lexicon else wanted

    def _is_ipa(self, version: Version, language: str | None) -> bool:
        if language and plain_code(language) not in ENGLISH:
            if not self.hears_ipa:
                raise AsrdnnError(
                    f"this model has its own phones, and cannot read the language {language}: "
                    "leave the language out, or align with `multilingual`"
                )
            return True
        if version and self.hears_ipa and (spoken := _sample(self._added(version))):
            return not has_arpabet_vowels(spoken)
        return self.any_language and not language

    def _ipa_reader(self, version: Version, language: str | None, form: str) -> IpaReader:
        reader = self._in_ipa(version, language and plain_code(language))
        if form not in ("trained", "ipa"):
            raise AsrdnnError(
                f"phones={form} is for English words, and this text's phones are in IPA: leave it "
                "out, or align with `english` and no lexicon in IPA"
            )
        return reader

    def _make_ipa_reader(self, version: Version, language: str | None) -> IpaReader:
        added = self._added(version) if version else Lexicon({})
        if version and has_arpabet_vowels(_sample(added)):
            raise AsrdnnError(
                f"{version[0]}: its phones are ARPAbet, and those of {language} are IPA; "
                "write it in IPA, or leave the language out"
            )
        if version:
            check_ipa(added, version[0])
        if language in ENGLISH or (version and not (language or self.any_language)):
            return IpaReader(added, None, self._own)
        return IpaReader(added, Language(language) if language else None, None)

    def _in_own_phones(self, text: str, in_phones: bool, form: str) -> Script:
        said = [self._phone(token) for token in tokens(text)]
        unknown = [token for token in said if token not in self._phones]
        if not unknown and (in_phones or not self._are_words_too(text)):
            labels = (
                phone + token[-1]
                if needs_stress(form, self._phones) and _is_stressed(token)
                else phone
                for phone, token in zip(said, tokens(text), strict=True)
            )
            return Script([[[phone]] for phone in said], labels=[[[each]] for each in labels])
        if not in_phones and (few := self._if_all_in_cmudict(text)):
            return few.script(text, form)
        if in_phones or self._own is None:
            raise AsrdnnError(
                f"not phones of this model: {' '.join(unknown[:10])}; words need a lexicon"
            )
        return self._own.script(text, form)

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

    def _if_all_in_cmudict(self, text: str) -> Pronouncer | None:
        """One short transcript need not wait for the whole dictionary."""
        first, self._asked = not self._asked, True
        if not (first and len(text) < _SHORT_TEXT and self._has_cmudict):
            return None
        few = cmu_lexicon(folded(text))
        words = [word for word in few.split(text) if not is_noise(word.written)]
        plain = words and all(
            len(keys) == 1
            and keys[0] in few.entries
            and not (readings(keys[0]) or in_context("", written, "", not text.isupper()))
            for written, keys in words
        )
        return Pronouncer(few, self._phones, self._silence, english=True) if plain else None

    @cached_property
    def _own(self) -> Pronouncer | None:
        if not (self._has_cmudict or self._own_lexicon.exists()):
            return None
        lexicon = cmu_lexicon() if self._has_cmudict else read_lexicon(self._own_lexicon)
        return Pronouncer(lexicon, self._phones, self._silence, english=self._has_cmudict)

    @staticmethod
    def _read_added(version: Version) -> Lexicon:
        return read_lexicon(version[0]) if version else Lexicon({})

    def _words(self, version: Version, language: str | None) -> Pronouncer:
        """A model for any language adds CMUdict to a lexicon only if the text is English."""
        pronouncer = self._with(version, bool(language) or not self.any_language)
        if version:
            pronouncer.check_phones(self._added(version), version[0])
        return pronouncer

    def _make_pronouncer(self, version: Version, with_own: bool) -> Pronouncer:
        own = self._own.lexicon if with_own and self._own else Lexicon({})
        english = with_own and self._has_cmudict
        return Pronouncer(own, self._phones, self._silence, self._added(version), english=english)


def _version(lexicon: File) -> Version:
    if not lexicon:
        return None
    path = Path(lexicon)
    return path.absolute(), path.stat().st_mtime_ns if path.exists() else 0


def _sample(lexicon: Lexicon) -> list[list[str]]:
    """Some of its pronunciations, but not those of noises."""
    entries = list(lexicon.entries.items())
    some = entries[:: len(entries) // _LOOKED_AT + 1]
    return [ways[0] for word, ways in some if not is_noise(word) and ways[0] != [NOISE_PHONE]]


def _is_stressed(token: str) -> bool:
    return token[-1] in "012" and token[:-1].lower() in CMU_VOWELS
