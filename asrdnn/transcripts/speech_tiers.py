"""Which tiers of a file hold speech, whose it is, and whether as utterances, words or phones."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.phones import is_pause
from asrdnn.transcripts.tier_roles import Guess, guess_role, plain, role_by_content
from asrdnn.transcripts.tiers import Tier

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

    guesses = [guess_role(tier) for tier in tiers if tier.intervals]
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
        named = {any(e.named or e.tier.participant for e in own) for own in speakers.values()}
        if len(found) > 1 and ("" in speakers or len(named) > 1):
            raise refusal("some of its tiers may be speakers, or may not be speech")
        for first, second in combinations((each.tiers[0] for each in found), 2):
            if _are_layers(first, second, channels):
                raise refusal(f'"{first.name}" and "{second.name}" label the same speech')
    return found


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
        # Beside a tier of words, one with fewer words is not their transcript.
        sparse = other.role == "words" and _tokens(one.tier) < 0.8 * _tokens(other.tier)
        return (one.role == other.role or sparse) and _shared_time(one.tier, other.tier) > 0.5

    return [one for one in guesses if not any(gives_way(one, other) for other in guesses)]


def _tokens(tier: Tier) -> int:
    return sum(len(each.label.split()) for each in tier.intervals)


def _by_speaker(guesses: list[Guess]) -> dict[str, list[Guess]]:
    """A tier that names nobody belongs to the only speaker, or to the speaker of its parent."""
    owners = {each.tier.name: each.speaker for each in guesses}
    speakers = defaultdict(list)
    for each in guesses:
        speakers[each.tier.participant or owners.get(each.tier.parent, each.speaker)].append(each)
    roles = [each.role for each in guesses]
    outer, *inner = sorted(guesses, key=lambda each: _COARSE_TO_FINE.index(each.role))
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
