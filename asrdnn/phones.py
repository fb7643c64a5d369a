"""The names of silence and noise, TIMIT's phone set and its folding, and spellings of phones."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from asrdnn.errors import AsrdnnError
from asrdnn.layout import recipe_root
from asrdnn.textfiles import read_text

SILENCE, TIMIT_SILENCE = "sil", "h#"
NOISE_PHONE = "spn"  # the phone of a noise or an unknown word
SENTENCE_START, SENTENCE_END, EPSILON = "<s>", "</s>", "<eps>"
MAX_PHONES = 500
PHONE_FORMS = ("trained", "39", "ipa", "arpabet")
_VOWELS = "aa ae ah ao aw ay eh er ey ih iy ow oy uh uw"
_CONSONANTS = "b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh"
CMU_VOWELS, CMU_PHONES = {*_VOWELS.split()}, {*_VOWELS.split(), *_CONSONANTS.split()}
REDUCED = {"ah": "ax", "er": "axr", "ih": "ix"}  # TIMIT's names for these without stress

SILENCES = (SILENCE, "SIL", "Sil", TIMIT_SILENCE)  # a model's own silence is one of these
_NOISES = {NOISE_PHONE, "nsn"}
_PAUSES = {SILENCE, TIMIT_SILENCE, "sp", "silb", "ssil", "<sil>", "<p:>", "<p>", "<pause>", "[sil]"}
_PAUSES |= {"{sil}", "!sil", "{sl}", "{sp}"}
_PAUSES_OR_WORDS = {"pau", "sile", "silence", "pause"}
# Between spaced phones these may mark a boundary, but a stretch of time that has one is a pause.
_TIMED_PAUSES = {"", "#", "_", "-", "...", "\u2026", "(.)", "(...)"}
_TIMED_PAUSES |= {EPSILON, SENTENCE_START, SENTENCE_END}

_DELETED = "-"
_MOSTLY = 0.75  # other alphabets share ARPAbet's consonants, and ARPAbet may have noises beside it

Pronunciations = Sequence[Sequence[str]]
SpokenText = Sequence[Pronunciations]  # the ways to say each word, in order


def timit_file(name: str) -> Path:
    return recipe_root() / "recipes" / "timit" / name


@cache
def timit_column(column: Literal["in_61", "scored_as", "class", "ipa"]) -> dict[str, str]:
    rows = csv.DictReader(read_text(timit_file("phones.tsv")).splitlines(), delimiter="\t")
    return {row["phone"]: row[column] for row in rows}


def timit_phones() -> list[str]:
    return [phone for phone, answer in timit_column("in_61").items() if answer == "yes"]


def is_arpabet(phones: Iterable[str]) -> bool:
    return all(phone.lower() in timit_column("ipa") for phone in phones)


def has_arpabet_vowels(words: Iterable[Iterable[str]]) -> bool:
    """Whether most of these words have one. The IPA shares ARPAbet's consonants."""
    found = [any(bare(without_position(p)).lower() in CMU_VOWELS for p in own) for own in words]
    return 2 * sum(found) > len(found)


def needs_stress(form: str, phones: Container[str]) -> bool:
    """For one of `PHONE_FORMS`. A model that has TIMIT's schwa tells it from ʌ by ear."""
    return form == "arpabet" or (form == "ipa" and "ax" not in phones and "AX" not in phones)


def in_ipa(phone: str) -> str:
    """An ARPAbet phone. With their stress, `ah0` is a schwa and `er0` is ɚ."""
    plain = bare(phone).lower()
    reduced = phone.endswith("0") and plain in ("ah", "er")
    return timit_column("ipa").get(REDUCED[plain] if reduced else plain, phone)


def bare(phone: str) -> str:
    """An ARPAbet phone without its stress, or the punctuation of a sentence."""
    return phone.strip(".,;!?").rstrip("012")


def plain_spellings(counts: Counter[str]) -> dict[str, str]:
    """For a text in ARPAbet, each phone bare and in its commonest case. For any other, nothing:
    there a digit may be a tone, and a capital another sound.
    """
    known = {phone: count for phone, count in counts.items() if is_arpabet([bare(phone)])}
    toned = any(phone[-1] in "3456" and is_arpabet([phone[:-1]]) for phone in counts)
    if toned or sum(known.values()) <= _MOSTLY * counts.total():
        return {}
    cases = Counter[str]()
    for phone, count in known.items():
        cases[bare(phone)] += count
    commonest = {case.lower(): case for case, _ in reversed(cases.most_common())}
    return {phone: commonest[bare(phone).lower()] for phone in known}


def spellings(symbols: Collection[str], phones: Collection[str]) -> dict[str, str]:
    """The name that `phones` have for each of `symbols`, if they have one. `AH0_B` may be `ah`."""
    fold = str if _has_cases(symbols) or _has_cases(phones) else str.lower
    names = {fold(phone): phone for phone in phones}
    found = {symbol: symbol for symbol in symbols if symbol in phones}
    for symbol in symbols:
        plain = without_position(symbol)
        for form in map(fold, (symbol, plain, bare(plain))):
            if form in names:
                found.setdefault(symbol, names[form])
    return found


def respelled(phone: str, own: Collection[str]) -> str:
    """One phone as `own` spells it. Only ARPAbet is safe to match without the rest of its set."""
    if phone in own or not is_arpabet([bare(phone)]):
        return phone
    return spellings([phone], own).get(phone, phone)


def without_position(phone: str) -> str:
    """Kaldi marks a phone's place in its word."""
    return re.sub(r"_[BEIS]$", "", phone)


def _has_cases(phones: Iterable[str]) -> bool:
    """Where two names differ only in case, as in SAMPA, a capital is another sound."""
    spoken = {phone for phone in phones if not is_non_speech(phone)}
    return len(set(map(str.lower, spoken))) < len(spoken)


def fold_to_39(phone: str) -> str | None:
    """None for the glottal stop, which is not scored."""
    folded = timit_column("scored_as").get(phone.lower(), phone)
    return None if folded == _DELETED else folded


@dataclass(frozen=True)
class ScoringRule:
    name: Literal["timit", "plain"]
    silence: str

    def apply(self, phones: Iterable[str]) -> list[str]:
        if self.name == "timit":
            return [folded for folded in map(fold_to_39, phones) if folded]
        return [phone for phone in phones if phone != self.silence]

    def __str__(self) -> str:
        if self.name == "timit":
            return (
                "Kaldi's for TIMIT: folded to 39 phones, q deleted, silence scored, nothing merged"
            )
        return "plain: nothing folded, silence not scored"


def is_pause(phone: str, others: Collection[str] = (), timed: bool = False) -> bool:
    """`others` are the user's own names, from `data.silences`."""
    return phone.lower() in _PAUSES_OR_WORDS or is_pause_among_words(phone, others, timed)


def is_pause_among_words(word: str, others: Collection[str] = (), timed: bool = False) -> bool:
    return (
        word.lower() in _PAUSES
        or word == "silE"
        or word in others
        or (timed and word in _TIMED_PAUSES)
    )


def is_non_speech(phone: str) -> bool:
    return is_pause(phone) or phone.lower() in _NOISES


def silence_among(phones: Container[str], default: str = SILENCE) -> str:
    return next((name for name in SILENCES if name in phones), default)


def phone_set(used: set[str], silence: str, cure: str) -> list[str]:
    """Silence, then the others in order. `cure` is what to do if there are too many."""
    if len(used) > MAX_PHONES:
        raise AsrdnnError(
            f"the corpus has {len(used)} phones, such as {' '.join(sorted(used)[-5:])}, past the "
            f"limit of {MAX_PHONES}: {cure}"
        )
    if reserved := used & {SENTENCE_START, SENTENCE_END, EPSILON}:
        raise AsrdnnError(
            f"{reserved.pop()} cannot be a phone: remove it from the transcripts or lexicon"
        )
    return [silence, *sorted(used - {silence})]
