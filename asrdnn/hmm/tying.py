"""Tying triphone states by a decision tree (Young, Odell and Woodland, 1994).

Frames are summed as [x, x^2, 1]. A question asks whether a neighbour is in a set of phones. The
sets come from clustering the phones, so no knowledge of the language is needed.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from asrdnn.arrays import Flags, Floats, Ints
from asrdnn.hmm.frame_labels import triphones
from asrdnn.hmm.gmm import VARIANCE_FLOOR, with_squares
from asrdnn.hmm.inventory import Inventory, Leaf
from asrdnn.phones import NOISE_PHONE

FEWEST_FRAMES = 100  # in a leaf


def _log_likelihood(sums: Floats) -> Floats:
    """Of the frames under one diagonal Gaussian, but for a constant for each frame."""
    frames, dims = sums[..., -1:], sums.shape[-1] // 2
    moments = sums[..., :-1] / np.maximum(frames, 1)
    variances = np.maximum(moments[..., dims:] - moments[..., :dims] ** 2, VARIANCE_FLOOR)
    return np.asarray(-0.5 * (frames * np.log(variances)).sum(-1))


def _summed(keys: Ints, rows: Floats, size: int) -> Floats:
    sums = np.zeros((size, rows.shape[1]))
    np.add.at(sums, keys, rows)
    return sums


def _statistics(
    inventory: Inventory, aligned: Iterable[tuple[Floats, Ints]]
) -> tuple[Ints, Floats]:
    """Each (left, phone, right, position) that occurs, and the sums of its frames."""
    contexts, sums = [], []
    for frames, states in aligned:
        rows = np.column_stack(triphones(states, inventory))
        starts = np.flatnonzero(np.diff(rows, axis=0, prepend=-1).any(1))
        contexts.append(rows[starts])
        sums.append(np.add.reduceat(with_squares(frames), starts))
    seen, keys = np.unique(np.concatenate(contexts), axis=0, return_inverse=True)
    return seen, _summed(keys.ravel(), np.concatenate(sums), len(seen))


def _clusters(sums: Floats) -> Flags:
    """(sets, phones): each phone alone, then each set that joining the most alike two makes."""
    members = np.eye(len(sums), dtype=bool)
    found = list(members)
    members, sums = members[sums[:, -1] > 0], sums[sums[:, -1] > 0]
    while len(sums) > 2:
        alone = _log_likelihood(sums)
        losses = alone[:, None] + alone - _log_likelihood(sums[:, None] + sums)
        np.fill_diagonal(losses, np.inf)
        pair = list(np.unravel_index(losses.argmin(), losses.shape))
        found.append(members[pair[0]] | members[pair[1]])
        members = np.vstack([np.delete(members, pair, 0), found[-1]])
        sums = np.vstack([np.delete(sums, pair, 0), sums[pair].sum(0)])
    return np.array(found)


def _questions(contexts: Ints, sums: Floats, phones: int) -> Flags:
    """Phones that end alike are alike as left neighbours, and so on for each position."""
    positions = (contexts[:, 3] == position for position in np.unique(contexts[:, 3]))
    sets = [_clusters(_summed(contexts[own, 1], sums[own], phones)) for own in positions]
    return np.unique(np.concatenate(sets), axis=0)


@dataclass(frozen=True)
class _Node:
    phone: str
    position: int
    allowed: Flags  # (2, phones): the left neighbours, and the right ones
    neighbours: Ints  # (contexts, 2)
    sums: Floats  # (contexts, 2 dims + 1)

    def best_split(self, questions: Flags) -> tuple[float, int, Flags]:
        """The gain in log-likelihood, the side that is asked about, and the set of phones."""
        total = self.sums.sum(0)
        yes = np.array(
            [questions @ _summed(side, self.sums, questions.shape[1]) for side in self.neighbours.T]
        )
        gains = _log_likelihood(yes) + _log_likelihood(total - yes) - _log_likelihood(total)
        gains[np.minimum(yes[..., -1], total[-1] - yes[..., -1]) < FEWEST_FRAMES] = 0
        side, question = np.unravel_index(gains.argmax(), gains.shape)
        return float(gains.max()), int(side), questions[question]

    def within(self, side: int, phones: Flags) -> "_Node":
        allowed, own = self.allowed.copy(), phones[self.neighbours[:, side]]
        allowed[side] &= phones
        return replace(self, allowed=allowed, neighbours=self.neighbours[own], sums=self.sums[own])


@dataclass(order=True, frozen=True)
class _Candidate:
    loss: float
    number: int
    node: _Node = field(compare=False)
    side: int = field(compare=False)
    phones: Flags = field(compare=False)


def tie_states(
    inventory: Inventory, aligned: Iterable[tuple[Floats, Ints]], leaves: int
) -> Inventory:
    """An inventory of at most `leaves` states, if that is more than one for each position.

    `aligned` has each utterance's frames, which are roughly uncorrelated, and its states.
    Silence and noise do not depend on their neighbours.
    """
    phones, numbers = inventory.phones, count()
    contexts, sums = _statistics(inventory, aligned)
    questions = _questions(contexts, sums, len(phones))

    def candidate(node: _Node) -> _Candidate:
        gain, side, chosen = node.best_split(questions)
        fixed = node.phone in (inventory.silence, NOISE_PHONE)
        return _Candidate(0 if fixed else -gain, next(numbers), node, side, chosen)

    heap, anyone = list[_Candidate](), np.ones((2, len(phones)), bool)
    for number, phone in enumerate(phones):
        for position in range(len(inventory.choices[phone])):
            own = (contexts[:, 1] == number) & (contexts[:, 3] == position)
            root = _Node(phone, position, anyone, contexts[own][:, [0, 2]], sums[own])
            heapq.heappush(heap, candidate(root))
    while len(heap) < leaves and heap[0].loss < 0:
        best = heapq.heappop(heap)
        for answer in (best.phones, ~best.phones):
            heapq.heappush(heap, candidate(best.node.within(best.side, answer)))

    trees = {phone: [list[Leaf]() for _ in own] for phone, own in inventory.choices.items()}
    heap.sort(key=lambda each: (phones.index(each.node.phone), each.node.position, each.number))
    for state, node in enumerate(each.node for each in heap):
        left, right = (" ".join(np.array(phones)[side]) for side in node.allowed)
        trees[node.phone][node.position].append(Leaf(state, left, right))
    return Inventory.of_trees(trees, inventory.silence, len(heap))
