"""Which speakers are for training, for dev and for test."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from asrdnn.corpus.listing import SUBSETS, Listing, Utterance
from asrdnn.errors import raise_together
from asrdnn.settings.data import DataSettings

HELD_OUT_SHARE = 0.1


def stable_order(speakers: Iterable[str]) -> list[str]:
    """By the SHA-256 of the id: the same on every machine, and blind to how ids were given."""
    return sorted(
        speakers,
        key=lambda speaker: hashlib.sha256(speaker.encode(errors="surrogateescape")).digest(),
    )


def held_out(speakers: Iterable[str]) -> list[str]:
    ordered = stable_order(speakers)
    return ordered[: max(1, round(HELD_OUT_SHARE * len(ordered)))]


def _listed_speakers(
    settings: DataSettings, speakers: set[str], problems: list[str]
) -> dict[str, str]:
    spelled = {speaker.lower(): speaker for speaker in speakers} | {s: s for s in speakers}
    chosen: dict[str, str] = {}
    for subset, names in (("dev", settings.dev_speakers), ("test", settings.test_speakers)):
        for name in names:
            speaker = spelled.get(name) or spelled.get(name.lower())
            if speaker is None:
                problems.append(
                    f"data.{subset}_speakers: {name} is not in the corpus; correct the id"
                )
            elif chosen.setdefault(speaker, subset) != subset:
                problems.append(
                    f"{name} is in data.dev_speakers and data.test_speakers; remove one"
                )
    return chosen


def split_corpus(
    listing: Listing, settings: DataSettings
) -> tuple[dict[str, list[Utterance]], list[str]]:
    """The utterances of each set, and the sets whose speakers were held out by rule."""
    parts: dict[str, set[str | None]] = defaultdict(set)
    for each in listing.utterances:
        parts[each.speaker].add(each.part)
    problems: list[str] = []
    chosen = _listed_speakers(settings, set(parts), problems)
    overridden = set(chosen.values())
    # Where the corpus names its training set, no other speaker ever joins it.
    named = {part for own in parts.values() for part in own}
    spare, fully_split = "unused" if "train" in named else "train", {"dev", "test"} <= named
    for speaker, own in parts.items():
        standing = [part for part in SUBSETS if part in own and part not in overridden]
        if speaker in chosen:
            if fully_split and (taken := [part for part in standing if part != "train"]):
                problems.append(
                    f"{speaker} is in data.{chosen[speaker]}_speakers and in the corpus's "
                    f"{taken[0]} set; give data.{taken[0]}_speakers too"
                )
        elif len(standing) > 1:
            problems.append(f"speaker {speaker} is in {' and '.join(standing)}; keep it in one set")
        else:
            chosen[speaker] = standing[0] if standing else "train" if own == {None} else spare
    raise_together("the speakers cannot be split", problems + _namesakes(parts))
    by_rule = _fill_missing_sets(chosen, overridden)
    sets = {name: [e for e in listing.utterances if chosen[e.speaker] == name] for name in SUBSETS}
    return sets, by_rule


def _namesakes(parts: dict[str, set[str | None]]) -> list[str]:
    first: dict[str, str] = {}
    return [
        f"speakers {other} and {speaker} differ in case alone, and are in different sets; "
        "keep them in one, or rename one"
        for speaker, own in parts.items()
        if parts[other := first.setdefault(speaker.lower(), speaker)] != own
    ]


def _fill_missing_sets(chosen: dict[str, str], overridden: set[str]) -> list[str]:
    def members(subset: str) -> list[str]:
        return [speaker for speaker, own in chosen.items() if own == subset]

    filled: list[str] = []
    for subset, other in (("test", "dev"), ("dev", "test")):
        if not members(subset):
            halve = len(members(other)) > 1 and other not in (*overridden, *filled)
            moved = stable_order(members(other))[::2] if halve else held_out(members("train"))
            chosen |= dict.fromkeys(moved, subset)
            filled.append(subset)
    return filled
