"""What a tier seems to hold, and whose speech that is, by its name and its intervals."""

import re
import unicodedata
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from asrdnn.phones import is_pause
from asrdnn.transcripts.tiers import ROUNDING_SECONDS, Tier

Role = Literal["text", "words", "phones", "other"]

# Words in the names of tiers, as people, FLEx, Toolbox, MAUS and the Montreal Forced Aligner use
# them. A plural's s is ignored. The first role that fits is taken.
_ROLE_NAMES: dict[Role, str] = {
    "other": (
        "translation free ft fn fe fte gls gloss ge gn gl lit note nt comment remark ref "
        "id segnum morph morpheme mb ps pos msa cf hn punct syllable syl syll mas kan tone tobi "
        "break accent stress pitch noise event gesture gaze misc bell title traduction traducción "
        "übersetzung lemma"
    ),
    "words": "word wd wrd ort mot wort wörter palabra token",
    "phones": "phone phoneme mau",
    "text": (
        "text tx txt trs transcript transcription utterance utt sentence phrase speech spch ipu "
        "turn orth ortho orthography orthographic default tier segment seg phon ph phonetic "
        "phonemic ipa"
    ),
}
_ROLES = {role: set(names.split()) for role, names in _ROLE_NAMES.items()}
_ANY_ROLE = {name for names in _ROLES.values() for name in names}
_PERHAPS_PHONES = {"segment", "seg", "phon", "ph", "phonetic", "phonemic", "ipa"}
_WORD = re.compile(r"[^\W\d_]+")
_PHONE_SECONDS = 0.16  # the median phone is shorter, and the median word longer
_SLOW_PHONE_SECONDS = 0.3
_WORD_SECONDS = 1.0


class Guess(NamedTuple):
    tier: Tier
    role: Role
    speaker: str  # empty if nothing names one
    named: Role | None  # the role that the tier's name gives, which its intervals may overrule


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _role_word(word: str) -> str | None:
    if len(word) == 2 and word.isupper() and word != "TX":  # more likely somebody's initials
        return None
    word = plain(word)
    return next((form for form in (word, word.removesuffix("s")) if form in _ANY_ROLE), None)


def guess_role(tier: Tier) -> Guess:
    layer, at, owner = tier.name.partition("@")  # Toolbox's tx@Ann
    if dashed := re.fullmatch(r"(.+) - (words|phones)", tier.name):
        owner, layer = dashed.groups()
    words = {_role_word(word) for word in _WORD.findall(layer.lower() if at else layer)}
    named = next((role for role, names in _ROLES.items() if words & names), None)
    if named is None:
        return Guess(tier, role_by_content(tier), tier.participant or owner or tier.name, None)
    rest = _WORD.sub(lambda word: "" if _role_word(word[0]) else word[0], layer)
    role = named
    if named == "text" and words & _PERHAPS_PHONES:
        role = role_by_content(tier, _SLOW_PHONE_SECONDS)
    elif named == "text":
        role = role_by_content(tier) if words <= {None, "default", "tier"} else "text"
    elif named != "other" and _has_phrases(tier):
        role = "text"
    return Guess(tier, role, tier.participant or owner or rest.strip(" _-.:()[]"), named)


def _has_phrases(tier: Tier) -> bool:
    return sum(" " in each.label for each in tier.intervals) > len(tier.intervals) / 4


def role_by_content(tier: Tier, phone_seconds: float = _PHONE_SECONDS) -> Role:
    """Words and phones are short, have no spaces, and mostly touch their neighbours."""
    spoken = [each for each in tier.intervals if not is_pause(each.label, timed=True)]
    touching = sum(b.start - a.end < ROUNDING_SECONDS for a, b in pairwise(spoken))
    if _has_phrases(tier) or touching <= len(spoken) / 3:
        return "text"
    seconds = median(each.end - each.start for each in spoken)
    return "phones" if seconds < phone_seconds else "words" if seconds < _WORD_SECONDS else "text"
