"""Which tiers of a file hold speech, whose it is, and whether as utterances, words or phones."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import combinations, pairwise
from statistics import median
from typing import Literal, NamedTuple

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.text import is_blank
from asrdnn.phones import is_pause
from asrdnn.transcripts.tiers import ROUNDING_SECONDS, Document, Tier

Role = Literal["text", "words", "phones", "other"]

# Words in the names of tiers, as people, FLEx, Toolbox, MAUS and the Montreal Forced Aligner use
# them. A plural's s is ignored. The first role that fits is taken.
_ROLE_NAMES: dict[Role, str] = {
    "other": (
        "translation free ft fn fe fte gls gloss ge gn gl lit note nt comment remark ref "
        "id segnum morph morpheme mb ps pos msa cf hn punct syllable syl syll mas kan tone tobi "
        "break accent stress pitch noise event gesture gaze misc title traduction traducción "
        "übersetzung lemma error observation kommentar notiz commentaire comentario nota"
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
# These are also people's names or initials, so the tier's intervals decide.
_PERHAPS_PEOPLE = {"tobi", "kan", "mas", "syl", "lit", "free", "ge", "pos", "lemma", "nota", "gaze"}
_PERHAPS_PEOPLE |= {"gn", "gl", "fn", "fe", "nt", "mb", "ps", "msa", "cf", "hn", "tone"}
_TONE_OR_BREAK = re.compile(r"[-+*%!^?HLXp\d ]+")
_PERHAPS_PHONES = {"segment", "seg", "phon", "ph", "phonetic", "phonemic", "ipa"}
_WORD = re.compile(r"[^\W\d_]+")
_PHONE_SECONDS = 0.16  # the median phone is shorter, and the median word longer
_SLOW_PHONE_SECONDS = 0.3
_WORD_SECONDS = 1.0
_SAME_BOUNDARY_SECONDS = 0.02
_COARSE_TO_FINE = ("text", "words", "phones")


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


class Guess(NamedTuple):
    tier: Tier
    role: Role
    speaker: str  # empty if nothing names one
    named: Role | None  # the role that the tier's name gives, which its intervals may overrule


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _role_word(word: str, people: Collection[str]) -> str | None:
    if len(word) == 2 and word.isupper() and word != "TX":  # more likely somebody's initials
        return None
    word = plain(word)
    forms = (word, word.removesuffix("s"))
    return next((form for form in forms if form in _ANY_ROLE and word not in people), None)


def _guess_role(tier: Tier, people: Collection[str] = ()) -> Guess:
    layer, at, owner = tier.name.partition("@")  # Toolbox's tx@Ann
    if dashed := re.fullmatch(r"(.+) - (words|phones)( \d+)?", tier.name):
        owner, layer, _ = dashed.groups()
    words = {_role_word(word, people) for word in _WORD.findall(layer.lower() if at else layer)}
    named = next((role for role, names in _ROLES.items() if words & names), None)
    if named is None:
        return Guess(tier, role_by_content(tier), tier.participant or owner or tier.name, None)
    rest = _WORD.sub(lambda word: "" if _role_word(word[0], people) else word[0], layer)
    role = named
    if named == "text" and words & _PERHAPS_PHONES:
        role = role_by_content(tier, _SLOW_PHONE_SECONDS)
    elif named == "text":
        role = role_by_content(tier) if words <= {None, "default", "tier"} else "text"
    elif named != "other" and _has_phrases(tier):
        role = "text"
    return Guess(tier, role, tier.participant or owner or rest.strip(" _-.:()[]"), named)


def _guess_roles(tiers: Sequence[Tier]) -> list[Guess]:
    """`Tobi` is a speaker, unless the tier holds tones or divides up what another tier labels."""
    guesses = list(map(_guess_role, tiers))
    speech = [each.tier for each in guesses if each.role != "other"]

    def annotates(tier: Tier) -> bool:
        tones = sum(bool(_TONE_OR_BREAK.fullmatch(each.label)) for each in tier.intervals)
        if tier.parent or "@" in tier.name or 2 * tones > len(tier.intervals):
            return True
        return any(_share_boundaries(tier, other) for other in speech)

    return [
        _guess_role(each.tier, _PERHAPS_PEOPLE)
        if each.role == "other" and not annotates(each.tier)
        else each
        for each in guesses
    ]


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


def find_speech(
    document: Document,
    names: Sequence[str] = (),
    phone_names: Sequence[str] = (),
    channels: int = 1,
    setting: str = "data.tiers",
) -> list[Speech]:
    """`names` and `phone_names` are the user's choice, and may hold `*`."""
    if document.lines:
        speakers = [Speech(name, tier) for name, tier in document.lines_by_speaker().items()]
        return [each for each in speakers if _matches(each.tiers[0], names)] or speakers
    path, tiers = document.source.path, [tier for tier in document.tiers if not tier.points]

    def refusal(why: str) -> AsrdnnError:
        listed = ", ".join(map(_described, tiers)) or "none"
        return AsrdnnError(f"{path}: {why}; choose with {setting}. Its interval tiers: {listed}")

    guesses = _guess_roles(_with_namesakes_joined(tiers, channels))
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
            each._replace(role=role_by_content(each.tier)) if each.role == "other" else each
            for each in others
            if _matches(each.tier, names)
        ]
    else:
        others = _evident(others)
    if not (guesses := others + phones):
        raise refusal("no tier with labels has that name" if names else "no tier holds speech")
    by_speaker = _by_speaker(guesses)
    for own in by_speaker.values():
        for one, other in combinations(own, 2):
            if one.role == other.role and one.tier.name == other.tier.name:
                raise AsrdnnError(f'{path}: two tiers are called "{one.tier.name}"; rename one')
            if one.role == other.role:
                raise refusal(f'either "{one.tier.name}" or "{other.tier.name}" may be the speech')
    found = [
        Speech(speaker, **{each.role: each.tier for each in own})
        for speaker, own in by_speaker.items()
    ]
    if not names:
        named = {any(e.named or e.tier.participant for e in own) for own in by_speaker.values()}
        if len(found) > 1 and ("" in by_speaker or len(named) > 1):
            raise refusal("some of its tiers may be speakers, or may not be speech")
        for first, second in combinations((each.tiers[0] for each in found), 2):
            if _are_layers(first, second, channels):
                raise refusal(f'"{first.name}" and "{second.name}" label the same speech')
    return found


def unused_tiers(document: Document, speeches: Sequence[Speech]) -> list[str]:
    """The names of the interval tiers with labels that were passed over."""
    used = {tier.name for speech in speeches for tier in speech.tiers}
    tiers = document.tiers or document.lines_by_speaker().values()
    return [
        tier.name for tier in tiers if tier.intervals and not tier.points and tier.name not in used
    ]


def _with_namesakes_joined(tiers: Sequence[Tier], channels: int) -> list[Tier]:
    """The tiers that have labels. One speaker's utterances may lie on two of one name."""
    joined: list[Tier] = []
    for tier in (tier for tier in tiers if tier.intervals):
        for at, other in enumerate(joined):
            same = (other.name, other.participant) == (tier.name, tier.participant)
            if same and not _are_layers(tier, other, channels):
                joined[at] = replace(other, intervals=sorted([*other.intervals, *tier.intervals]))
                break
        else:
            joined.append(tier)
    return joined


def _described(tier: Tier) -> str:
    example = f', such as "{tier.intervals[0].label[:20]}"' if tier.intervals else ""
    return f'"{tier.name}" ({len(tier.intervals)} labelled{example})'


def _matches(tier: Tier, patterns: Sequence[str]) -> bool:
    name = plain(tier.name)
    return any(name == plain(each) or fnmatchcase(name, plain(each)) for each in patterns)


def _evident(guesses: list[Guess]) -> list[Guess]:
    """Without notes and translations, or a tier for which the file has a better one."""
    guesses = [each for each in guesses if each.role != "other"]

    def gives_way(one: Guess, other: Guess) -> bool:
        if one is other or (one.named and not other.named):
            return False
        if one.tier.parent == other.tier.name and (one.role == other.role or not one.named):
            return True
        if not other.named or other.speaker not in ("", one.speaker):
            return False
        if one.named:  # ELAN's words that have no times of their own
            return one.role == other.role == other.named != one.named
        if max(_shared_time(one.tier, other.tier), _shared_time(other.tier, one.tier)) <= 0.5:
            return False
        if one.role == other.role:
            return _shared_time(one.tier, other.tier) > 0.5
        return not _may_transcribe(one, other)

    return [one for one in guesses if not any(gives_way(one, other) for other in guesses)]


def _may_transcribe(one: Guess, finer: Guess) -> bool:
    """A tier of remarks is no transcript of the words or phones that lie under it."""
    if one.named or one.role != "text" or finer.role == "text":
        return True
    text = plain(" ".join(each.label for each in one.tier.intervals))
    labels = [plain(each.label) for each in finer.tier.intervals if _is_spoken(each.label)]
    if finer.role == "phones":
        return len(text) > len(labels) / 4
    return sum(label in text for label in labels) >= 0.7 * len(labels)


def _is_spoken(label: str) -> bool:
    return not is_pause(label, timed=True) and not is_blank(label)


def _by_speaker(guesses: list[Guess]) -> dict[str, list[Guess]]:
    """A tier that names nobody belongs to the only speaker, or to the speaker of its parent."""
    owners = {each.tier.name: each.speaker for each in guesses}
    speakers = defaultdict(list)
    for each in guesses:
        speakers[each.tier.participant or owners.get(each.tier.parent, each.speaker)].append(each)
    roles = [each.role for each in guesses]
    outer, *inner = sorted(guesses, key=lambda each: _COARSE_TO_FINE.index(each.role))
    nested = all(
        _shared_time(e.tier, outer.tier) > 0.5 and _may_transcribe(outer, e) for e in inner
    )
    if len(set(roles)) == len(roles) and nested:
        return {outer.speaker: guesses}
    return speakers


def _shared_time(one: Tier, other: Tier) -> float:
    """The share of one tier's speech during which the other tier has a label."""
    ends = [each.end for each in other.intervals]
    shared = total = 0.0
    for start, end, label in one.intervals:
        if _is_spoken(label):
            total += end - start
            at = bisect_left(ends, start)
            while at < len(ends) and (each := other.intervals[at]).start < end:
                if _is_spoken(each.label):
                    shared += min(end, each.end) - max(start, each.start)
                at += 1
    return shared / total if total else 0


def _are_layers(one: Tier, other: Tier, channels: int) -> bool:
    """Speakers take turns or have a channel each. A translation has the times of its text."""
    one, other = sorted((one, other), key=lambda tier: len(tier.intervals))
    return _share_boundaries(one, other) or (_shared_time(one, other) > 0.9 and channels == 1)


def _share_boundaries(one: Tier, other: Tier) -> bool:
    one, other = sorted((one, other), key=lambda tier: len(tier.intervals))
    starts = {round(each.start / _SAME_BOUNDARY_SECONDS) for each in other.intervals}
    alike = sum(round(each.start / _SAME_BOUNDARY_SECONDS) in starts for each in one.intervals)
    return alike > len(one.intervals) / 2 and _shared_time(one, other) > 0.5
