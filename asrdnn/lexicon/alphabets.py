"""Words in any script: where they end if it has no spaces, and how their letters may sound."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice, product

from anyascii import anyascii
from icu4py.breakers import WordBreaker

from asrdnn.lexicon.files import without_collecting
from asrdnn.lexicon.pronouncer import MOST_VARIANTS, Pronunciation
from asrdnn.lexicon.text import segments

KANA = "\u3041-\u30fa\u30fc\uff66-\uff9f"
_HAN = "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Those, and Thai, Lao, Burmese and Khmer.
_UNSPACED = f"[{KANA}{_HAN}\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]"
UNSPACED = re.compile(f"(?:(?<![0-9.,])[0-9]+)?{_UNSPACED}+")  # a number bears on the next word
# In the scripts of South and South-East Asia, a consonant implies a vowel or is written after it.
_SYLLABIC = re.compile("[\u0900-\u109f\u1700-\u1cff]")
_LATIN = re.compile("[a-z\u00df-\u036f\u1d00-\u1eff]")

# Where alphabets differ from the IPA, or from each other. Any other letter has its value there.
_TABLE = """
    c=k|tʃ|ts|s j=dʒ|j|x y=j|i x=ks|ʃ|x q=k|tʃ ch=tʃ|x|ʃ|k sh=ʃ sch=ʃ zh=ʒ kh=x|k gh=ɣ|g th=t|θ
    ph=p|f dh=d|ð bh=b ng=ŋ|ŋg ny=ɲ|ni ck=k ñ=ɲ ń=ɲ ç=tʃ|s ć=tʃ ş=ʃ ș=ʃ ś=ʃ ț=ts ż=ʒ ź=ʒ ł=w đ=d|dʒ
    þ=θ ß=s ä=ɛ ö=ø ü=y å=o ı=ɯ ʻ=ʔ
"""
_VALUES = {row.split("=")[0]: row.split("=")[1].split("|") for row in _TABLE.split()}


def words_of(run: str) -> list[str]:
    """For a run of text without spaces. ICU has dictionaries of the languages that write so."""
    return list(WordBreaker(run, ""))


def by_letters(word: str) -> list[Pronunciation]:
    """The labels are the word's letters, in the Latin alphabet. There are none for a number."""
    groups = []
    for left in map(segments, _romanised(word.lower()).split()):
        while left:
            size = next((n for n in (3, 2) if _is_one_sound(left[:n])), 1)
            groups.append("".join(left[:size]))
            del left[:size]
    values = [_VALUES.get(each) or _VALUES.get(_single(each), [each]) for each in groups]
    ways = islice(product(*values), MOST_VARIANTS) if groups else []
    return [Pronunciation(list(way), groups) for way in ways]


def sound_of(letter: str) -> str:
    """The likeliest, in IPA. It is empty for a letter that has none, as the Russian soft sign."""
    return "".join(phone for way in by_letters(letter)[:1] for phone in way.phones)


def _single(letters: str) -> str:
    return letters[0] if len(set(letters)) == 1 else letters


def _is_one_sound(letters: list[str]) -> bool:
    return "".join(letters) in _VALUES or letters == letters[:1] * 2


def _romanised(word: str) -> str:
    if _LATIN.search(word) and not re.search("[\u0400-\u1cff\u2e80-\U0003ffff]", word):
        return word
    return (_uroman()(word) if _SYLLABIC.search(word) else anyascii(word)).lower()


@cache
@without_collecting()
def _uroman() -> Callable[[str], str]:
    """It knows how syllables are written, but takes seconds to load."""
    from uroman import Uroman

    romanise: Callable[[str], str] = Uroman().romanize_string
    return romanise
