"""Which tiers of a file hold speech, whose it is, and whether as utterances, words or phones."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations, pairwise
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple

from asrdnn.corpus.pauses import is_pause
from asrdnn.corpus.tiers import ROUNDING_SECONDS, Tier
from asrdnn.errors import AsrdnnError

Role = Literal["text", "words", "phones", "other"]

# Words in the names of tiers, as people, FLEx, Toolbox, MAUS and the Montreal Forced Aligner use
# them. A plural's s is ignored. The first role that fits is taken.
_ROLE_NAMES: dict[Role, str] = {
    "other": (
        "translation free ft fn fe fte gls gloss ge gn gl lit note nt comment remark ref "
        "id segnum morph morpheme mb ps pos msa cf hn punct syllable syl syll mas kan tone tobi "
        "break accent stress pitch noise event gesture gaze misc bell title traduction traducción "
        "übersetzung"
    ),
    "phones": "phone phoneme mau",
    "words": "word wd wrd mot wort wörter palabra token",
    "text": (
        "text tx txt trs transcript transcription utterance utt sentence phrase speech ipu turn "
        "ortho orthography orthographic ort default tier segment seg phon ph phonetic phonemic ipa"
    ),
}
_ROLES = {role: set(names.split()) for role, names in _ROLE_NAMES.items()}
_ANY_ROLE = {name for names in _ROLES.values() for name in names}
_PERHAPS_PHONES = {"segment", "seg", "phon", "ph", "phonetic", "phonemic", "ipa"}
_WORD = re.compile(r"[^\W\d_]+")
_PHONE_SECONDS = 0.16  # the median phone is shorter, and the median word longer
_SLOW_PHONE_SECONDS = 0.3
_WORD_SECONDS = 1.0
_SAME_BOUNDARY_SECONDS = 0.02


@dataclass(frozen=True)
class Speech:
    """One speaker's tiers. `speaker` is empty where the file does not name one."""

    speaker: str
    text: Tier | None = None
    words: Tier | None = None
    phones: Tier | None = None

    @property
    def tiers(self) -> list[Tier]:
        """From the coarsest to the finest."""
        return [tier for tier in (self.text, self.words, self.phones) if tier]


class _Guess(NamedTuple):
    tier: Tier
    role: Role
    speaker: str
    named: bool  # whether the tier's name gives its role


def speech_tiers(
    tiers: Sequence[Tier],
    path: Path,
    names: Sequence[str] = (),
    phone_names: Sequence[str] = (),
    channels: int = 1,
    setting: str = "data.tiers",
) -> list[Speech]:
    """`names` and `phone_names` are the user's choice, and may hold `*`."""

    def refusal(why: str) -> AsrdnnError:
        listed = ", ".join(map(_described, tiers)) or "none"
        return AsrdnnError(f"{path}: {why}; choose with {setting}. Its interval tiers: {listed}")

    guesses = [_guess(tier) for tier in tiers if tier.intervals]
    if not guesses:
        raise AsrdnnError(f"{path}: no interval has a label; transcribe it, or remove it")
    phones = [
        each._replace(role="phones", speaker=each.speaker if each.named else each.tier.participant)
        for each in guesses
        if _matches(each.tier, phone_names)
    ]
    others = [each for each in guesses if not _matches(each.tier, phone_names)]
    others = [each for each in others if not (phone_names and each.role == "phones")]
    if names:
        others = [
            each._replace(role=_by_content(each.tier)) if each.role == "other" else each
            for each in others
            if _matches(each.tier, names)
        ]
    else:
        others = _evident(others)
    if not (guesses := others + phones):
        raise refusal("no tier with labels has that name" if names else "no tier holds speech")
    speakers = _by_speaker(guesses)
    for own in speakers.values():
        for one, other in combinations(own, 2):
            if one.role == other.role:
                raise refusal(f'either "{one.tier.name}" or "{other.tier.name}" may be the speech')
    found = [
        Speech(speaker, **{each.role: each.tier for each in own})
        for speaker, own in speakers.items()
    ]
    if not names:
        for first, second in combinations((each.tiers[0] for each in found), 2):
            if _are_layers(first, second, channels):
                raise refusal(f'"{first.name}" and "{second.name}" label the same speech')
    return found


def _described(tier: Tier) -> str:
    example = f', such as "{tier.intervals[0].label[:20]}"' if tier.intervals else ""
    return f'"{tier.name}" ({len(tier.intervals)} labelled{example})'


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _matches(tier: Tier, patterns: Sequence[str]) -> bool:
    name = _plain(tier.name)
    return any(name == _plain(each) or fnmatchcase(name, _plain(each)) for each in patterns)


def _role_word(word: str) -> str | None:
    word = _plain(word)
    return next((form for form in (word, word.removesuffix("s")) if form in _ANY_ROLE), None)


def _guess(tier: Tier) -> _Guess:
    layer, at, owner = tier.name.partition("@")  # Toolbox's tx@Ann
    if dashed := re.fullmatch(r"(.+) - (words|phones)", tier.name):
        owner, layer = dashed.groups()
    words = {_role_word(word) for word in _WORD.findall(layer)}
    role = next((role for role, names in _ROLES.items() if words & names), None)
    if role is None:
        return _Guess(tier, _by_content(tier), tier.participant or owner or tier.name, bool(at))
    rest = _WORD.sub(lambda word: "" if _role_word(word[0]) else word[0], layer)
    speaker = tier.participant or owner or rest.strip(" _-.:()[]")
    if role == "text" and words & _PERHAPS_PHONES:
        role = _by_content(tier, _SLOW_PHONE_SECONDS)
    elif role == "text" or (role != "other" and _has_phrases(tier)):
        role = "text" if _by_content(tier) == "phones" else _by_content(tier)
    return _Guess(tier, role, speaker, True)


def _has_phrases(tier: Tier) -> bool:
    return sum(" " in each.label for each in tier.intervals) > len(tier.intervals) / 4


def _by_content(tier: Tier, phone_seconds: float = _PHONE_SECONDS) -> Role:
    """Words and phones are short, have no spaces, and mostly touch their neighbours."""
    spoken = [each for each in tier.intervals if not is_pause(each.label, timed=True)]
    touching = sum(b.start - a.end < ROUNDING_SECONDS for a, b in pairwise(spoken))
    if _has_phrases(tier) or touching <= len(spoken) / 3:
        return "text"
    seconds = median(each.end - each.start for each in spoken)
    return "phones" if seconds < phone_seconds else "words" if seconds < _WORD_SECONDS else "text"


def _evident(guesses: list[_Guess]) -> list[_Guess]:
    """Without notes and translations, or a tier for which the file has a better one."""
    guesses = [each for each in guesses if each.role != "other"]
    present = {each.tier.name for each in guesses}
    kept = []
    for each in guesses:
        rivals = [
            other
            for other in guesses
            if other.named and other.role == each.role and other.speaker in ("", each.speaker)
        ]
        rivals = [other for other in rivals if _shared_time(each.tier, other.tier) > 0.5]
        if each.named or not (rivals or each.tier.parent in present):
            kept.append(each)
    # ELAN's phonetic or phonemic text often hangs from the text that the user typed first.
    roles = {each.tier.name: each.role for each in kept if each.named}
    return [each for each in kept if roles.get(each.tier.parent) != each.role]


def _by_speaker(guesses: list[_Guess]) -> dict[str, list[_Guess]]:
    """A tier that names nobody belongs to the only speaker, or to the speaker of its parent."""
    owners = {each.tier.name: each.speaker for each in guesses}
    speakers = defaultdict(list)
    for each in guesses:
        speakers[each.tier.participant or owners.get(each.tier.parent, each.speaker)].append(each)
    roles = [each.role for each in guesses]
    outer, *inner = sorted(guesses, key=lambda each: list(_ROLES).index(each.role), reverse=True)
    nested = all(_shared_time(each.tier, outer.tier) > 0.5 for each in inner)
    if len(set(roles)) == len(roles) and nested:
        return {outer.speaker: guesses}
    return speakers


def _shared_time(one: Tier, other: Tier) -> float:
    """The share of one tier's speech during which the other tier has a label."""
    ends = [each.end for each in other.intervals]
    shared = total = 0.0
    for start, end, label in one.intervals:
        if not is_pause(label, timed=True):
            total += end - start
            at = bisect_left(ends, start)
            while at < len(ends) and (each := other.intervals[at]).start < end:
                if not is_pause(each.label, timed=True):
                    shared += min(end, each.end) - max(start, each.start)
                at += 1
    return shared / total if total else 0


def _are_layers(one: Tier, other: Tier, channels: int) -> bool:
    """Speakers take turns or have a channel each. A translation has the times of its text."""
    one, other = sorted((one, other), key=lambda tier: len(tier.intervals))
    shared = _shared_time(one, other)
    starts = {round(each.start / _SAME_BOUNDARY_SECONDS) for each in other.intervals}
    alike = sum(round(each.start / _SAME_BOUNDARY_SECONDS) in starts for each in one.intervals)
    return (shared > 0.5 and alike > len(one.intervals) / 2) or (shared > 0.9 and channels == 1)
