"""How words are written: capitals, punctuation, noises, and letters or IPA as their phones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable

from asrdnn.phones import MAX_PHONES, NOISE_PHONE, bare, is_arpabet, is_non_speech

_IPA = "\u0250-\u02bb\u02bd-\u02e9\u0361\u035c"  # without the apostrophe U+02BC
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc`", "''''")
_SPOKEN_MARKS = "&%@§‰"
# Brackets around IPA are phonetic, and round ones around several words are a spoken aside.
_BRACKETED = rf"\[[^\[\]\n{_IPA}]*\]|<[^<>\s][^<>\n]*>|\{{[^{{}}\n]*\}}"
NOISE = re.compile(rf"({_BRACKETED}|(?<!\w)\(+[^()\s]*\)+(?!\w)|\+\+\w+\+\+)")
TOKEN = re.compile(rf"(?:{_BRACKETED}|\S)+")
_UNSPOKEN = re.compile(r"</\w+>|<s>|\W(sil|silence|pause|eps)\W|\([.\u2026]*\)|\[(\.\.\.|\u2026)\]")

# English abbreviations that are no words themselves, and are read as one word.
_ABBREVIATED = """mr=mister mrs=missus dr=doctor st=saint mt=mount jr=junior sr=senior ok=okay
    capt=captain lt=lieutenant sgt=sergeant rd=road blvd=boulevard hwy=highway dept=department
    govt=government ltd=limited vs=versus"""
_IN_FULL = dict(pair.split("=") for pair in _ABBREVIATED.split())

_STRESSES = "ˈˌ"
_TIES = "\u0361\u035c"
_TONES = "˥˦˧˨˩"
EJECTIVE = "\u02bc"
_OKINA = "\u02bb"  # a consonant of its own, though Unicode lists it with the modifiers
_IPA_SHARE = 0.2  # of the words


def tokens(text: str) -> list[str]:
    """Composed, so that a letter and its accent match however an editor stored them."""
    return unicodedata.normalize("NFC", text).split()


def is_blank(text: str) -> bool:
    return not re.search(r"[^\s.,;!?\"\u2026-]", text)


def is_noise(word: str) -> bool:
    return bool(NOISE.fullmatch(word))


def is_unknown(word: str) -> bool:
    """The word that stands for all those outside a vocabulary."""
    return word.lower() in ("<unk>", "[unk]")


def is_unspoken(mark: str) -> bool:
    """A sentence's tags, or a pause. Silence may stand between any two words already."""
    return bool(_UNSPOKEN.fullmatch(mark.lower()))


def is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SPOKEN_MARKS


def has_ipa(text: str) -> bool:
    return bool(re.search(f"[{_IPA}]", text))


def exact(word: str) -> str:
    """With one kind of apostrophe, and one way to store an accent."""
    if word.isascii():
        return word.replace("`", "'")
    return unicodedata.normalize("NFC", word.translate(_APOSTROPHES))


def folded(word: str) -> str:
    return exact(word.casefold())


def plain_words(text: str, known: Container[str] = ()) -> list[str]:
    """In lower case, and without the punctuation around them."""
    words = []
    for token in exact(
        NOISE.sub(lambda mark: f" {'_'.join(mark[0].split())} ", text).lower()
    ).split():
        if is_unspoken(token):
            continue
        if folded(token) in known or is_noise(token):
            words.append(token)
            continue
        for part in re.split("--+|[\u2013\u2014]", token):
            marks = "".join(filter(is_punctuation, part))
            forms = [part.strip(marks.replace(kept, "")) for kept in ("'", ".")]
            words.append(next((form for form in forms if folded(form) in known), part.strip(marks)))
    return list(filter(None, words))


def written_words(words: Iterable[str]) -> list[str]:
    """Case does not count, and noises are not words. `<unk>` is one that no hypothesis has."""
    return [folded(word) for word in words if is_unknown(word) or not is_noise(word)]


def scored_words(words: Iterable[str]) -> list[str]:
    """Abbreviations are written out, as NIST does: no sound tells "mr" from "mister"."""
    return [_IN_FULL.get(word.removesuffix("."), word) for word in written_words(words)]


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
    return segments(word.replace("'", EJECTIVE) if ipa else word) or [NOISE_PHONE]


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
