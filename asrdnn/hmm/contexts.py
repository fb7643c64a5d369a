"""Between states that depend on a phone's neighbours and states that do not."""

from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.inventory import Inventory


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
