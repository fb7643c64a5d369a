"""Beam search for the phones under an n-gram whose graph is too large to search exactly.

The graph is never built. It has one HMM for each history, that of the history's last phone. Where
the n-gram has no silence, each history has a second HMM, for a pause that keeps the history.
"""

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled, compiled_inner
from asrdnn.hmm.frame_labels import Token
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram, tabulate
from asrdnn.search.graphs import PAUSE_LOG_PROBABILITY

# A path pays the n-gram at once on entering a phone, so the beam must widen with its weight.
BEAM = 8.0
BEAM_PER_LM_WEIGHT = 7.0
MAX_ACTIVE = 500
_BINS = 64
_PHONE, _END, _BEFORE = range(3)  # the columns of the trail, which lists the phones that ended


class NGramBeamSearch:
    def __init__(
        self,
        inventory: Inventory,
        lm: NGram,
        lm_weight: float,
        insertion_penalty: float,
        beam: float | None = None,
        max_active: int = MAX_ACTIVE,
    ) -> None:
        phones = tuple(phone for phone in inventory.phones if phone in lm)
        self._histories = tabulate(lm, phones)
        self.tokens = [Token(phone) for phone in (*phones, inventory.silence)]
        own = [inventory.states[token.phone] for token in self.tokens]
        self._lengths = np.array([len(states) for states in own])
        longest = self._lengths.max()
        self._states = np.array([np.pad(states, (0, longest - len(states))) for states in own])
        pause = lm_weight * PAUSE_LOG_PROBABILITY - insertion_penalty
        self._weights = (
            float(lm_weight),
            float(insertion_penalty),
            -np.inf if inventory.silence in lm else float(pause),
        )
        self._beam = BEAM + BEAM_PER_LM_WEIGHT * lm_weight if beam is None else beam
        self._max_active = max_active

    def labels(self, emissions: Floats) -> Ints | None:
        """The token that begins at each frame, or -1. None when no path fits the frames."""
        table = self._histories
        labels = np.full(len(emissions), -1)
        found = _search(
            np.ascontiguousarray(emissions, dtype=np.float32),
            (self._states, self._lengths),
            (table.start, table.log_probability, table.following, table.final),
            self._weights,
            float(self._beam),
            self._max_active,
            labels,
        )
        return labels if found else None


@compiled
def _search(
    emissions: Floats,
    hmms: tuple[Ints, Ints],
    histories: tuple[int, Floats, Ints, Floats],
    weights: tuple[float, float, float],
    beam: float,
    max_active: int,
    labels: Ints,
) -> bool:
    """HMM 2h is history h's phone, and 2h + 1 its pause. The active ones fill the first slots."""
    states, lengths = hmms
    start, log_probability, following, final = histories
    lm_weight, penalty, pause_weight = weights
    size, pause, longest = 2 * len(final), len(states) - 1, states.shape[1]
    slot_of = np.full(size, -1)
    hmm_in, phone_in, peak = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    scores, origins = np.empty((size, longest)), np.empty((size, longest), np.int64)
    # The paths that ended a phone on the frame before: HMM, score, and place in the trail.
    ended, end_scores, end_origins = hmm_in.copy(), peak.copy(), hmm_in.copy()
    ended[0], end_scores[0], end_origins[0] = 2 * start, 0.0, -1
    trail: Ints = np.empty((1 << 14, 3), np.int64)
    active, ends, used, width = 0, 1, 0, beam
    entering = np.empty(pause + 1)
    for frame in range(len(emissions)):
        emission, best = emissions[frame], -np.inf
        for slot in range(active):
            phone, top = phone_in[slot], -np.inf
            for n in range(lengths[phone] - 1, -1, -1):
                if n and scores[slot, n - 1] > scores[slot, n]:
                    scores[slot, n], origins[slot, n] = scores[slot, n - 1], origins[slot, n - 1]
                scores[slot, n] += emission[states[phone, n]]
                top = max(top, scores[slot, n])
            peak[slot], best = top, max(best, top)

        for phone in range(pause + 1):
            entering[phone] = emission[states[phone, 0]] - (penalty if phone < pause else 0.0)
        for end in range(ends):
            history = ended[end] // 2
            for phone in range(pause + 1 - ended[end] % 2):
                weight = pause_weight
                if phone < pause:
                    weight = lm_weight * log_probability[history, phone]
                score = end_scores[end] + weight + entering[phone]
                if not score > best - width:
                    continue
                hmm = 2 * np.int64(following[history, phone]) if phone < pause else 2 * history + 1
                slot = slot_of[hmm]
                if slot < 0:
                    slot, active = active, active + 1
                    slot_of[hmm], hmm_in[slot], phone_in[slot] = slot, hmm, phone
                    scores[slot], origins[slot], peak[slot] = -np.inf, -1, -np.inf
                if score > scores[slot, 0]:
                    scores[slot, 0], origins[slot, 0] = score, end_origins[end]
                    peak[slot], best = max(peak[slot], score), max(best, score)

        width = _narrowed(peak[:active], best, beam, max_active)
        # Near the end nothing is dropped, so that some path is sure to finish its phone.
        floor = best - width if frame < len(emissions) - longest else -np.inf
        if used + active > len(trail):
            trail, used = _compacted(trail[:used], origins[:active])
        kept = ends = 0
        for slot in range(active):
            hmm, phone = hmm_in[slot], phone_in[slot]
            if not peak[slot] > floor:
                slot_of[hmm] = -1
                continue
            slot_of[hmm], hmm_in[kept], phone_in[kept] = kept, hmm, phone
            for n in range(longest):
                scores[kept, n], origins[kept, n] = scores[slot, n], origins[slot, n]
            last = lengths[phone] - 1
            if scores[kept, last] > floor:
                trail[used, _PHONE], trail[used, _END] = phone, frame + 1
                trail[used, _BEFORE] = origins[kept, last]
                ended[ends], end_scores[ends], end_origins[ends] = hmm, scores[kept, last], used
                ends, used = ends + 1, used + 1
            kept += 1
        active = kept

    best, at = -np.inf, -1
    for end in range(ends):
        score = end_scores[end] + lm_weight * final[ended[end] // 2]
        if score > best:
            best, at = score, end_origins[end]
    found = at >= 0
    while at >= 0:
        before = trail[at, _BEFORE]
        labels[trail[before, _END] if before >= 0 else 0] = trail[at, _PHONE]
        at = before
    return found


@compiled_inner
def _narrowed(peaks: Floats, best: float, beam: float, max_active: int) -> float:
    """The beam, or a narrower one that holds about `max_active` HMMs (histogram pruning)."""
    if len(peaks) <= max_active:
        return beam
    counts = np.zeros(_BINS, np.int64)
    for peak in peaks:
        if best - peak < beam:
            counts[min(int((best - peak) / beam * _BINS), _BINS - 1)] += 1
    total = 0
    for index in range(_BINS):
        total += counts[index]
        if total >= max_active:
            return beam * (index + 1) / _BINS
    return beam


@compiled_inner
def _compacted(trail: Ints, origins: Ints) -> tuple[Ints, int]:
    """A new trail with only what the active paths lead back to, and how much of it is used.

    Without this, memory would grow with the frames times the active HMMs.
    """
    needed = np.zeros(len(trail) + 1, np.bool_)  # the spare place is where -1 points
    for origin in origins.flat:
        needed[origin] = True
    count = 0
    for at in range(len(trail) - 1, -1, -1):
        if needed[at]:
            needed[trail[at, _BEFORE]] = True
            count += 1
    fresh = np.empty((4 * (count + len(origins)) + (1 << 14), 3), np.int64)
    moved, used = np.full(len(needed), -1), 0
    for at in range(len(trail)):
        if needed[at]:
            fresh[used, _PHONE], fresh[used, _END] = trail[at, _PHONE], trail[at, _END]
            fresh[used, _BEFORE] = moved[trail[at, _BEFORE]]
            moved[at], used = used, used + 1
    for slot in range(len(origins)):
        for n in range(origins.shape[1]):
            origins[slot, n] = moved[origins[slot, n]]
    return fresh, used
