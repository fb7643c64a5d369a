"""The words of one language in IPA, from eSpeak NG."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any
from unicodedata import category

from rapidfuzz.distance import JaroWinkler

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.alphabets import by_letters, words_of
from asrdnn.lexicon.espeak import SEPARATOR, Espeak
from asrdnn.lexicon.pronouncer import Pronunciation
from asrdnn.lexicon.readings import in_language, readings

ENGLISH = ("en", "en-us")  # for these, CMUdict is better

_SUGGESTED = 4
_MOST_PHONES = 5  # for one character
_NAMED = ("Lu", "Ll", "Lo", "So")  # Unicode's letters, and symbols such as emoji
_BY_LETTERS = ("th", "my")  # eSpeak does not know how their syllables are written
_TONAL = ("cmn", "yue", "hak", "vi", "shn")  # it gives only a tone's first digit, and 3 as ɜ
_IN_ICU = {"cmn": "zh"}
# Where eSpeak's symbols are not the IPA's, in any language and in some.
_SYMBOLS = {"s.": "ʂ", "z.": "ʐ", "t.": "ʈ", "d.": "ɖ", "r.": "ɽ", "i.": "ɨ", 'u"': "ʉ"}
_SYMBOLS |= {"A": "ɑ", "N": "ŋ", "S": "ʃ", "X": "χ", "Z": "ʒ"}
_OWN_SYMBOLS = {
    "ru": {"y": "ɨ", "ɭ": "l"},
    "pt": {"y": "i"},
    "cmn": {"tʂ": "ʈʂ", "h": "ʰ", "χ": "x"},
}
_LATIN = re.compile("[\x00-\u02ff\u1e00-\u1eff]")
_OTHER_LANGUAGE = re.compile(r"\([^()]*\)")
_NO_SOUND = re.compile(r"[ˈˌ!-@\[-`{-~]")


def plain_code(code: str) -> str:
    return code.strip().lower().replace("_", "-")


@cache
def _espeak() -> Espeak:
    return Espeak("a language's pronunciation")


def is_known(code: str) -> bool:
    return plain_code(code) in ENGLISH or plain_code(code) in _espeak().voices


def _nearest(code: str) -> str:
    """By their codes and their names, so that `de-at`, `deu` and `german` all lead to `de`."""
    voices, start = _espeak().voices, code.partition("-")[0]

    def likeness(known: str) -> float:
        forms = known, voices[known].name.lower().split()[0]
        return max(JaroWinkler.similarity(start, each) for each in forms)

    nearest = sorted(voices, key=lambda known: (-likeness(known), len(known), known))[:_SUGGESTED]
    return ", ".join(f"{each} ({voices[each].name})" for each in nearest)


class Language:
    def __init__(self, code: str) -> None:
        voices = _espeak().voices
        if (voice := voices.get(plain_code(code))) is None:
            raise AsrdnnError(
                f"eSpeak NG has no language {code!r}. The nearest are {_nearest(plain_code(code))}."
                " For a language that it lacks, name none, and give a lexicon if you have one"
            )
        self._voice, self.name = voice.file, voice.name
        self._code = voice.file.rpartition("/")[2].lower().partition("-")[0]
        self._locale = _IN_ICU.get(self._code, self._code)
        self.by_letters = self._code in _BY_LETTERS
        self._symbols = _SYMBOLS | _OWN_SYMBOLS.get(self._code, {})

    def words_of(self, run: str) -> list[tuple[str, str]]:
        """For a run of text without spaces: each word, and how it is spelled for eSpeak."""
        if self._code != "ja":
            return [(word, word) for word in words_of(run)]
        words = list[tuple[str, str]]()
        for token in self._japanese.tokenize(run):
            word, kana = token.surface, token.surface if token.phonetic == "*" else token.phonetic
            if words and words[-1][0].endswith("っ"):  # it doubles the next consonant
                word, kana = map("".join, zip(words.pop(), (word, kana), strict=True))
            words.append((word, kana))
        return words

    @cached_property
    def _japanese(self) -> Any:
        """eSpeak reads kana, but no kanji."""
        try:
            from janome.tokenizer import Tokenizer
        except ImportError as error:
            raise AsrdnnError("Japanese needs a dictionary: pip install janome") from error
        return Tokenizer()

    def ways(self, spellings: Sequence[str], following: str) -> list[Pronunciation]:
        """Of one word, alone and before the next. There are none if its script is another."""
        word = spellings[0]
        numbers = readings(word.lower()) if self._code == "en" else in_language(word, self._locale)
        if self.by_letters:
            return [way for text in numbers or [word] for way in by_letters(text)]
        if self._code == "ja":
            kana = ["".join(said for _, said in self.words_of(text)) for text in numbers]
            said = [self._words(text) for text in kana or spellings]
        else:
            said = [self._words(text) for text in (word, *numbers)]
            if len(joined := self._words(f"{word} {following}")) == 2 and len(said[0]) == 1:
                said.append(joined[:1])
            if word.isdecimal() and len(word) > 2:
                said.append(self._words(" ".join(word)))
        ways = dict.fromkeys(tuple(phone for own in each for phone in own) for each in said)
        return [Pronunciation(list(way), list(way)) for way in ways if way]

    def _words(self, text: str) -> list[list[str]]:
        said = _espeak().phonemes(text, self._voice)
        # For a character that the language lacks, eSpeak says its name, such as `Chinese letter`.
        named = _OTHER_LANGUAGE.search(said) or said.count(SEPARATOR) > _MOST_PHONES * len(text)
        if named and any(category(each) in _NAMED for each in _LATIN.sub("", text)):
            return []
        words = (word.split(SEPARATOR) for word in _OTHER_LANGUAGE.sub("", said).split())
        return [phones for word in words if (phones := [*filter(None, map(self._phone, word))])]

    def _phone(self, phoneme: str) -> str:
        for old, new in self._symbols.items():
            phoneme = phoneme.replace(old, new)
        return _NO_SOUND.sub("", phoneme.rstrip("ɜ") if self._code in _TONAL else phoneme)
