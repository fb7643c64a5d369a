"""What a transcript holds besides plain words: capitals, punctuation and noises."""

import re
import unicodedata

_IPA = "\u0250-\u02bb\u02bd-\u02e9\u0361\u035c"  # without the apostrophe U+02BC
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc`", "''''")
_SPOKEN_MARKS = "&%@§‰"
# Brackets around IPA are phonetic, and round ones around several words are a spoken aside.
_BRACKETED = rf"\[[^\[\]\n{_IPA}]*\]|<[^<>\s][^<>\n]*>|\{{[^{{}}\n]*\}}"
NOISE = re.compile(rf"({_BRACKETED}|(?<!\w)\(+[^()\s]*\)+(?!\w)|\+\+\w+\+\+)")
TOKEN = re.compile(rf"(?:{_BRACKETED}|\S)+")
_UNSPOKEN = re.compile(r"</\w+>|<s>|\W(sil|silence|pause|eps)\W|\([.\u2026]*\)|\[(\.\.\.|\u2026)\]")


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
