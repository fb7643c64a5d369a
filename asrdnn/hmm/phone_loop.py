"""The best phones when any may follow any: what the audio suggests with no transcript."""

from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled
from asrdnn.hmm.inventory import Inventory


@dataclass(frozen=True)
class Heard:
    phones: Ints  # (phones,) places in the inventory
    starts: Ints  # (phones,) frames


def hear(inventory: Inventory, scores: Floats, penalty: float) -> Heard:
    """Exact, at a cost that grows with the states and not with their square."""
    own = list(inventory.states.values())
    ends = np.cumsum([len(states) for states in own])
    last_phone, last_start = np.zeros((2, len(scores)), np.int64)
    scores = np.ascontiguousarray(scores, dtype=np.float32)
    _search(scores, np.concatenate(own), ends, penalty, last_phone, last_start)
    last_frames, frame = [], len(scores) - 1
    while frame >= 0:
        last_frames.append(frame)
        frame = last_start[frame] - 1
    return Heard(last_phone[last_frames[::-1]], last_start[last_frames[::-1]])


@compiled
def _search(
    scores: Floats, node_state: Ints, ends: Ints, penalty: float, last_phone: Ints, last_start: Ints
) -> None:
    """For each frame, the phone that ends the best path up to it, and where that phone starts."""
    totals, starts = np.full(len(node_state), -np.inf), np.zeros(len(node_state), np.int64)
    best = 0.0
    for frame in range(len(scores)):
        entry, best, first = best - penalty, -np.inf, 0
        for phone, end in enumerate(ends):
            for node in range(end - 1, first - 1, -1):
                before = totals[node - 1] if node > first else entry
                if before > totals[node]:
                    totals[node], starts[node] = before, starts[node - 1] if node > first else frame
                totals[node] += scores[frame, node_state[node]]
            if totals[end - 1] > best:
                best, last_phone[frame], last_start[frame] = totals[end - 1], phone, starts[end - 1]
            first = end
