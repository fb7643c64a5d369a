"""Train, dev and test: a corpus's own sets, and what is held out where it has none."""

import difflib
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from asrdnn.corpus.listing import SUBSETS, Faults, Listing, Utterance, part_named, recording_name
from asrdnn.errors import raise_together
from asrdnn.lexicon.text import folded
from asrdnn.progress import counted
from asrdnn.settings import DataSettings

Source = tuple[str, Callable[[], Listing]]  # a set's name, and how to list it if it is wanted
Member = TypeVar("Member", bound=Utterance)

_speaker, _utterance = attrgetter("speaker"), attrgetter("id")

HELD_OUT_SHARE = 0.1
_ENOUGH_RECORDINGS = 10  # of fewer, a whole one is too much to hold out
_HELD_OUT_OF_TRAINING = re.compile(r"(?<!no)(?<!without)[_-](dev|val|valid|cv)\d*(?![a-z])")


def gather_sets(kind: str, sources: Sequence[Source]) -> Listing:
    """One listing from the sets that are wanted. The source named "" lies outside any set."""
    parts = _choose([name for name, _ in sources if name]) | {"": None}
    listing = Listing(kind)
    read = [(name, reader()) for name, reader in sources if name in parts]
    kept = _without_repeats(read, parts, listing.remarks)
    for name, own in kept:
        part = parts[name] if len(kept) > 1 else None
        listing.utterances += [replace(each, part=part) for each in own.utterances]
        listing.tables += own.tables
        listing.remarks += own.remarks
        listing.faults.extend(own.faults)
    whole_test = [name for name, _ in kept if parts[name] == "test" or len(kept) == 1]
    unused, listed = [], dict(read)
    for name, reader in sources:
        if part_named(name) == "test" and name.lower() != "test" and [name] != whole_test:
            further = listing.further[further_set_name(name)] = Listing(kind)
            with further.faults.noting("sets that cannot be read"):
                listing.further[further_set_name(name)] = listed.get(name) or reader()
        elif name not in parts:
            unused.append(name)
    if unused:
        listing.remarks.append(
            f"not used, since they are not train, dev or test: {' '.join(sorted(set(unused)))}"
        )
    return listing


def further_set_name(name: str) -> str:
    """Safe in a path and a script, and starting with `test`."""
    name = re.sub(r"[^\w.-]+", "_", name)
    return f"test{name[4:]}" if name.lower().startswith("test") else f"test_{name}"


def _choose(names: Collection[str]) -> dict[str, str | None]:
    """`test` wins over `test_noisy`, and `train` over a name like `all`."""
    taken = {name.lower() for name in names} & set(SUBSETS)
    parts = {
        name: part_named(name)
        for name in names
        if name.lower() in taken or part_named(name) not in taken
    }
    # ESPnet's train_dev and Kaldi's train_cv10 are dev sets.
    for name, part in list(parts.items()):
        if part == "train" and _HELD_OUT_OF_TRAINING.search(name.lower()):
            parts[name] = "dev"
            if "dev" in taken:
                del parts[name]
    if "train" in parts.values():
        return {name: part for name, part in parts.items() if part}
    return parts


def _without_repeats(
    read: list[tuple[str, Listing]], parts: dict[str, str | None], remarks: list[str]
) -> list[tuple[str, Listing]]:
    """A Kaldi recipe keeps subsets and altered copies beside a set, with the same ids."""
    ids = [{each.id for each in own.utterances} for _, own in read]
    names = [name for name, _ in read]

    def repeats(one: int, other: int) -> bool:
        if names[one] == names[other] or parts[names[one]] != parts[names[other]]:
            return False
        if names[one].startswith(f"{names[other]}_"):
            return not ids[one].isdisjoint(ids[other])
        if names[other].startswith(f"{names[one]}_") or not ids[one]:
            return False
        return ids[one] < ids[other] or (ids[one] == ids[other] and other < one)

    kept = []
    for one, name in enumerate(names):
        whole = next((names[other] for other in range(len(read)) if repeats(one, other)), None)
        if whole is None:
            kept.append(read[one])
        elif parts[name] != "test":
            remarks.append(f"not used, since it repeats utterances of {whole}: {name}")
    return kept


def with_distinct_ids(utterances: Sequence[Member]) -> list[Member]:
    """`train/ann/1.wav` and `test/ann/1.wav` are two utterances, so the second is `ann-1-test`."""
    first: dict[str, str | None] = {}
    for each in sorted(utterances, key=lambda each: each.part != "train"):
        first.setdefault(each.id, each.part)
    return [
        each if first[each.id] == each.part else replace(each, id=f"{each.id}-{each.part or 2}")
        for each in utterances
    ]


def with_further_sets(listing: Listing) -> Listing:
    """The utterances of every set together, each once."""
    faults, utterances = Faults(), list(listing.utterances)
    faults.extend(listing.faults)
    seen = {each.audio for each in utterances}
    for name, own in listing.further.items():
        utterances += [replace(e, part=name) for e in own.utterances if e.audio not in seen]
        seen.update(each.audio for each in own.utterances)
        faults.extend(own.faults)
    return replace(listing, utterances=with_distinct_ids(utterances), faults=faults, further={})


def stable_order(names: Iterable[str]) -> list[str]:
    """By the SHA-256 of the name: the same on every machine, and blind to how names were given."""
    return sorted(
        names, key=lambda name: hashlib.sha256(name.encode(errors="surrogateescape")).digest()
    )


def held_out(names: Iterable[str]) -> list[str]:
    ordered = stable_order(names)
    return ordered[: max(1, round(HELD_OUT_SHARE * len(ordered)))]


def split_utterances(
    utterances: Sequence[Member], settings: DataSettings, kind: str
) -> tuple[dict[str, list[Member]], list[str]]:
    """The utterances of each set, and a line for each set that was held out by rule."""
    if kind != "kaldi":  # there an id is exact, and often made by a program
        utterances = _in_one_spelling(utterances)
    parts: dict[str, set[str | None]] = defaultdict(set)
    for each in utterances:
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
        elif len(standing) < 2:
            chosen[speaker] = standing[0] if standing else "train" if own == {None} else spare
    raise_together("the speakers cannot be split", problems)
    sets: dict[str, list[Member]] = {name: [] for name in SUBSETS}
    for each in utterances:
        name = chosen.get(each.speaker) or (None if each.part in overridden else each.part)
        if name in sets:
            sets[name].append(each)
    return sets, _fill_missing_sets(sets, overridden)


def _in_one_spelling(utterances: Sequence[Member]) -> list[Member]:
    """`train/Ann` and `test/ann` are one speaker."""
    first: dict[str, str] = {}
    return [
        each
        if (speaker := first.setdefault(folded(each.speaker), each.speaker)) == each.speaker
        else replace(each, speaker=speaker)
        for each in utterances
    ]


def _listed_speakers(
    settings: DataSettings, speakers: set[str], problems: list[str]
) -> dict[str, str]:
    def plain(name: str) -> str:
        return folded("_".join(name.split())).strip("'")

    spelled = {plain(speaker): speaker for speaker in sorted(speakers)}
    chosen: dict[str, str] = {}
    for subset, names in (("dev", settings.dev_speakers), ("test", settings.test_speakers)):
        for name in names:
            speaker = name if name in speakers else spelled.get(plain(name))
            if speaker is None:
                nearest = " ".join(difflib.get_close_matches(name, speakers, 3, 0))
                problems.append(
                    f"data.{subset}_speakers: {name} is not in the corpus; correct the id "
                    f"(the nearest: {nearest})"
                )
            elif chosen.setdefault(speaker, subset) != subset:
                problems.append(
                    f"{name} is in data.dev_speakers and data.test_speakers; remove one"
                )
    return chosen


def _recording(each: Utterance) -> str:
    """Its name alone, so that the choice stays when folders are renamed."""
    return each.id if each.audio.is_pipe else recording_name(Path(each.audio.source))


def _fill_missing_sets(sets: dict[str, list[Member]], overridden: set[str]) -> list[str]:
    def names(subset: str, name_of: Callable[[Utterance], str] = _speaker) -> set[str]:
        return set(map(name_of, sets[subset]))

    def move(
        source: str, target: str, name_of: Callable[[Utterance], str], which: set[str]
    ) -> None:
        sets[target] = [each for each in sets[source] if name_of(each) in which]
        sets[source] = [each for each in sets[source] if name_of(each) not in which]

    missing = [subset for subset in ("test", "dev") if not sets[subset]]
    # Holding speakers out shows something only if they are known, and are in one set each.
    by_speaker = not any(each.anonymous for own in sets.values() for each in own)
    by_speaker &= names("train").isdisjoint(names("dev") | names("test"))
    enough_speakers = len(names("train")) > len(missing)
    unit = _recording if len(names("train", _recording)) >= _ENOUGH_RECORDINGS else _utterance
    notes = []
    for subset in missing:
        other = "dev" if subset == "test" else "test"
        if by_speaker and len(names(other)) > 1 and other not in (*overridden, *missing):
            move(other, subset, _speaker, set(stable_order(names(other))[::2]))
        elif by_speaker and enough_speakers:
            move("train", subset, _speaker, set(held_out(names("train"))))
        else:
            if len(names("train", unit)) > 1:
                move("train", subset, unit, set(held_out(names("train", unit))))
            what = counted(
                len(names(subset, unit)), "recording" if unit is _recording else "utterance"
            )
            notes.append(f"held out for {subset}, by the hash of their names: {what}")
            continue
        speakers = " ".join(sorted(names(subset)))
        notes.append(f"held out for {subset}, by the hash of their ids: {speakers}")
    return notes
