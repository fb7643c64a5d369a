"""Which of a corpus's own folders or tables are train, dev, test and further test sets."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from asrdnn.corpus.faults import Faults
from asrdnn.corpus.listing import SUBSETS, Listing, Utterance, part_named

Source = tuple[str, Callable[[], Listing]]  # a set's name, and how to list it if it is wanted
Member = TypeVar("Member", bound=Utterance)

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
    whole = replace(listing, faults=Faults(), further={})
    whole.faults.extend(listing.faults)
    utterances = list(listing.utterances)
    seen = {each.audio for each in utterances}
    for name, own in listing.further.items():
        utterances += [replace(e, part=name) for e in own.utterances if e.audio not in seen]
        seen.update(each.audio for each in own.utterances)
        whole.faults.extend(own.faults)
    whole.utterances = with_distinct_ids(utterances)
    return whole
