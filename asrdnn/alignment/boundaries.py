"""Boundaries between frames: their means over all the paths that lie near the best one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrdnn.alignment.forced import Alignment
from asrdnn.arrays import Floats, Ints
from asrdnn.transcripts.transcription import Segment

REACH = 10  # frames that a boundary may move either way


def refined(segments: Sequence[Segment], alignment: Alignment, scores: Floats) -> list[Segment]:
    """The alignment's own `segments`, with times that are not tied to the frames."""
    begins = np.flatnonzero(alignment.labels >= 0)
    moves = (expected_starts(alignment.states, begins, scores) - begins) / alignment.framing.rate
    starts = [
        round(each.start + move, 4) for each, move in zip(segments, moves.tolist(), strict=True)
    ]
    times = zip(segments, starts, [*starts[1:], segments[-1].end], strict=True)
    return [replace(each, start=start, end=end) for each, start, end in times]


def expected_starts(states: Ints, begins: Ints, scores: Floats) -> Floats:
    """For each frame in `begins`, where a phone begins on the best path, the mean of that frame.

    `states` is the best path, and `scores` is (frames, states). Every path has the same states in
    the same order, so it is a choice of one place for each change of state. The places must rise,
    and apart from that each adds its own gain, so the forward-backward algorithm runs over changes.
    """
    changes = np.union1d(np.flatnonzero(np.diff(states)) + 1, begins[begins > 0])
    if not len(changes):
        return begins.astype(np.float64)
    places = changes[:, None] + np.arange(-REACH, REACH + 1)
    passed = (places - 1).clip(0, len(states) - 1)
    lead = scores[passed, states[changes - 1, None]] - scores[passed, states[changes, None]]
    gains = np.where((places > 0) & (places < len(states)), lead.cumsum(1, np.float64), -np.inf)
    gaps = np.diff(changes)
    before = _summed_over_earlier(gains, gaps)
    after = _summed_over_earlier(gains[::-1, ::-1], gaps[::-1])[::-1, ::-1]
    total = before + gains + after
    weights = np.exp(total - total.max(1, keepdims=True))
    means = (weights * places).sum(1) / weights.sum(1)
    return np.where(begins > 0, means[np.searchsorted(changes, begins)], 0.0)


def _summed_over_earlier(gains: Floats, gaps: Ints) -> Floats:
    """For each place of each change, the log weight of all the ways to place the earlier ones."""
    sums, offsets = np.zeros_like(gains), np.arange(gains.shape[1])
    for change, gap in enumerate(gaps):
        up_to = np.logaddexp.accumulate(sums[change] + gains[change])
        sums[change + 1] = up_to.take(offsets + gap - 1, mode="clip") - up_to[-1]
    return sums
