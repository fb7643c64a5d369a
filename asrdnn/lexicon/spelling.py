"""Letters, or IPA segments, as the phones of a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.text import has_ipa, is_noise, tokens
from asrdnn.phones import MAX_PHONES, NOISE_PHONE, bare, is_arpabet, is_non_speech

_STRESSES = "ˈˌ"
_TIES = "\u0361\u035c"
_TONES = "˥˦˧˨˩"
_EJECTIVE = "\u02bc"
_OKINA = "\u02bb"  # a consonant of its own, though Unicode lists it with the modifiers
_IPA_SHARE = 0.2  # of the words


def letters(word: str) -> str:
    """A Korean syllable is written as one character, but made of letters."""
    if word.isascii():
        return word
    return "".join(unicodedata.normalize("NFD", c) if "가" <= c <= "힣" else c for c in word)


def _modifies(character: str) -> bool:
    """An accent, a length or aspiration. A vowel sign of an Indic script is a sound itself."""
    if unicodedata.combining(character):
        return character < "\u0900" or unicodedata.combining(character) in (7, 8, 9, 220, 230)
    return character in "ⁿ˞ᵊ" or ("\u02b0" <= character <= "\u02e4" and character != _OKINA)


def segments(word: str) -> list[str]:
    """Each letter with the marks that modify it. Stress and punctuation are not sounds."""
    found = [""]
    for character in letters(unicodedata.normalize("NFC", word)):
        last = found[-1][-1:]
        if character in _STRESSES:
            continue
        if character in _TONES:
            found[-1:] = [found[-1] + character] if last in _TONES else [found[-1], character]
        elif _modifies(character):
            found[-1] += character
        elif unicodedata.category(character)[0] in "LM":
            if last in _TIES or all(map(_modifies, found[-1])):
                found[-1] += character
            else:
                found.append(character)
    return [unicodedata.normalize("NFC", each) for each in found if each]


def spelled(word: str, ipa: bool) -> list[str]:
    """`spn` for a noise, a number or a sign. An apostrophe in IPA marks an ejective."""
    if is_noise(word) or word[:1].isdigit():
        return [NOISE_PHONE]
    return segments(word.replace("'", _EJECTIVE) if ipa else word) or [NOISE_PHONE]


def are_ipa(words: Iterable[str]) -> bool:
    verdicts = [has_ipa(word) for word in words]
    return sum(verdicts) > _IPA_SHARE * len(verdicts)


def are_phones(texts: Iterable[str]) -> bool:
    """Whether transcripts are phones with spaces between them. Phones are few, and short."""
    counts = Counter(token for text in texts for token in tokens(text))
    lengths = {token: _length(token) for token in counts}
    three_or_more = sum(count for token, count in counts.items() if lengths[token] >= 3)
    four_or_more = sum(length >= 4 for length in lengths.values())
    return (
        len(counts) <= MAX_PHONES
        and three_or_more <= counts.total() / 3
        and four_or_more <= len(counts) / 4
    )


def _length(token: str) -> int:
    """In letters, but 1 for what is surely a phone, as one with a tone or Kaldi's `_B` is."""
    sure = is_arpabet([bare(token)]) or is_noise(token) or is_non_speech(token)
    if sure or re.search(r"\D\d$|_[BIES]$", token):
        return 1
    # Phones are named by two letters only in the Latin alphabet and the IPA.
    other_script = all(letter > "\u03ff" for letter in token if letter.isalpha())
    length = len(segments(token))
    return length + (other_script and length > 1)


def spelling_lexicon(words: Iterable[str]) -> Lexicon:
    """For words as `Lexicon({}).words` gives them."""
    distinct = sorted(set(words))
    ipa = are_ipa(distinct)
    return Lexicon({word: [spelled(word, ipa)] for word in distinct})
