"""One state a frame: from and to timed labels, and from one inventory's states to another's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.transcripts.transcription import Segment

_UNCOVERED = ""


class Token(NamedTuple):
    """What a label in a graph stands for. `word` indexes the transcript, or is None."""

    phone: str
    word: int | None = None


def states_from_segments(
    segments: Sequence[Segment],
    frames: int,
    inventory: Inventory,
    framing: Framing = STANDARD_FRAMING,
) -> Ints:
    """A frame takes the phone at its centre, or silence where no label covers that.

    A search gives every state a frame at least. So a phone that is too short for that takes frames
    from its neighbours, by the least moves that make room, if the utterance has enough.
    """
    centres = framing.centre_time(0) + np.arange(frames) / framing.rate
    phones, ends = list[str](), [0]
    for segment in segments:
        first, last = np.searchsorted(centres, [segment.start - 1e-9, segment.end - 1e-9]).tolist()
        if first > ends[-1]:
            phones.append(_UNCOVERED)
            ends.append(first)
        elif len(ends) > 1:
            ends[-1] = max(first, ends[-2])  # where labels overlap, the later one wins
        phones.append(segment.label)
        ends.append(max(last, ends[-1]))
    if ends[-1] < frames:
        phones.append(_UNCOVERED)
        ends.append(frames)
    fewest = [len(inventory.states.get(phone, ())) for phone in phones]
    if (np.diff(ends) < fewest).any() and sum(fewest) <= frames:
        ends = _spaced(ends, fewest)
    owner = np.repeat(np.arange(len(phones)), np.diff(ends))
    return share_among_states(owner, [phone or inventory.silence for phone in phones], inventory)


def _spaced(boundaries: list[int], fewest: list[int]) -> list[int]:
    """The nearest boundaries that lie so far apart. The first and the last stay."""
    from scipy.optimize import isotonic_regression

    needed = np.cumsum([0, *fewest])
    spare = np.subtract(boundaries, needed)
    inner = np.rint(isotonic_regression(spare[1:-1]).x).astype(int).clip(0, spare[-1])
    return list(np.r_[0, inner, spare[-1]] + needed)


def share_among_states(owner: Ints, phones: Sequence[str], inventory: Inventory) -> Ints:
    """`owner` has each frame's place in `phones`. A run of one owner passes through its states."""
    parts = []
    for run in np.split(owner, np.flatnonzero(np.diff(owner)) + 1) if len(owner) else []:
        states = np.array(inventory.states[phones[run[0]]])
        parts.append(states[(2 * np.arange(len(run)) + 1) * len(states) // (2 * len(run))])
    return np.concatenate([np.zeros(0, np.int32), *parts]).astype(np.int32)


def segments_from_labels(
    labels: Ints,
    tokens: Sequence[Token],
    inventory: Inventory,
    log_posteriors: Floats,
    framing: Framing,
) -> list[Segment]:
    """`labels` holds the token that begins at each frame, or -1."""
    starts = np.flatnonzero(labels >= 0).tolist()
    segments = []
    for start, end in zip(starts, [*starts[1:], len(labels)], strict=True):
        phone = tokens[labels[start]].phone
        posterior = np.exp(log_posteriors[start:end, inventory.outputs(phone)]).sum(1)
        confidence = round(min(float(posterior.mean()), 1.0), 3)
        times = framing.boundary_time(start), framing.boundary_time(end)
        segments.append(Segment(phone, *times, confidence))
    return segments


def phones_from_states(states: Ints, inventory: Inventory) -> list[str]:
    """A phone begins where the phone changes, or returns to its first state."""
    place = {
        state: (phone, position)
        for phone, positions in inventory.choices.items()
        for position, own in enumerate(positions)
        for state in own
    }
    phones: list[str] = []
    for state in states[np.diff(states, prepend=-1) != 0]:
        phone, position = place[int(state)]
        if position == 0 or phones[-1:] != [phone]:
            phones.append(phone)
    return phones


def states_at_speed(states: Ints, speed: float, frames: int, framing: Framing) -> Ints:
    """Each of the copy's frames takes the state of the original's frame that is nearest."""
    first = framing.window / 2 / framing.shift
    nearest = np.rint((np.arange(frames) + first) * speed - first).astype(int)
    return np.asarray(states.take(nearest, mode="clip"))


class Triphones(NamedTuple):
    """For each frame. Phones are places in the inventory's list."""

    left: Ints
    phone: Ints
    right: Ints
    position: Ints


def triphones(states: Ints, inventory: Inventory) -> Triphones:
    """A phone begins where the phone changes, or goes back to an earlier state."""
    owners = np.zeros((inventory.size, 2), np.int64)
    for number, phone in enumerate(inventory.phones):
        for position, own in enumerate(inventory.choices[phone]):
            owners[own] = number, position
    phones, positions = owners[states].T
    begins = (np.diff(phones, prepend=-1) != 0) | (np.diff(positions, prepend=0) < 0)
    silence = inventory.phones.index(inventory.silence)
    spoken, place = np.r_[silence, phones[begins], silence], begins.cumsum()
    return Triphones(spoken[place - 1], phones, spoken[place + 1], positions)


def relabelled(states: Ints, source: Inventory, target: Inventory) -> Ints:
    """The same alignment in the states of `target`, which has all the phones of `source`."""
    if source is target:
        return states
    names = [target.silence if phone == source.silence else phone for phone in source.phones]
    rows = np.column_stack(triphones(states, source))
    changes = np.diff(rows, axis=0, prepend=-1).any(1)
    found = []
    for left, phone, right, position in rows[changes].tolist():
        own = target.states_in(names[left], names[phone], names[right])
        length = len(source.choices[source.phones[phone]])
        found.append(own[(2 * position + 1) * len(own) // (2 * length)])
    return np.asarray(np.take(found, changes.cumsum() - 1), np.int32)


def untied_scores(inventory: Inventory, scores: Floats) -> Floats:
    """(frames, states of `inventory.untied`): each has the best score of its contexts."""
    if not inventory.tied:
        return scores
    choices = [own for phone in inventory.phones for own in inventory.choices[phone]]
    return np.column_stack([scores[:, own].max(1) for own in choices])
