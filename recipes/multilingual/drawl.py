"""Read speech made slow, with a long and fading last sound, as when a word is said by itself.

A network that has heard only books takes such an end for an echo, and a long closure for a pause.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.phones import SILENCE
from asrdnn.transcripts.transcription import Segment

_HOP = 192  # samples; the pieces are twice as long
_SLACK = 96  # half of the longest pitch period
_STRETCH = (1.0, 2.5)  # of the middle half of each phone
_LAST_STRETCH = (1.5, 5.0)
_FADE_DECIBELS = (0, 25)


def drawled(
    samples: Floats, segments: list[Segment], random: Generator
) -> tuple[Floats, list[Segment]]:
    spoken = [place for place, each in enumerate(segments) if each.label != SILENCE]
    edges = np.array([0, *(each.end for each in segments)]) * SAMPLE_RATE
    stretches = np.ones((len(segments), 4))
    stretches[spoken, 1:3] = random.uniform(*_STRETCH, (len(spoken), 1))
    stretches[spoken[-1], 1:3] = random.uniform(*_LAST_STRETCH)
    quarters = np.diff(edges)[:, None] * np.full(4, 0.25)
    old, new = (np.cumsum(np.r_[0, each.ravel()]) for each in (quarters, quarters * stretches))
    places = np.arange(0, new[-1], _HOP)
    slow, sources = _overlap_added(samples, np.interp(places, new, old))
    edges = np.r_[0, np.interp(edges[1:-1], np.maximum.accumulate(sources), places), len(slow)]
    # The level comes back in the pause, or the recording's own noise would seem to end too.
    start, end = edges[spoken[-1] : spoken[-1] + 2]
    knots = (start + end) / 2, end, max(len(slow), end + 1)
    decibels = np.interp(np.arange(len(slow)), knots, [0, -random.uniform(*_FADE_DECIBELS), 0])
    times = (edges / SAMPLE_RATE).tolist()
    spans = zip(segments, times[:-1], times[1:], strict=True)
    return slow * 10 ** (decibels / 20), [replace(each, start=a, end=b) for each, a, b in spans]


def _overlap_added(samples: Floats, wanted: Floats) -> tuple[Floats, list[int]]:
    """WSOLA: a piece for each hop, from where it best carries on the last one, near `wanted`.

    It also returns the sample at the centre of each piece.
    """
    margin, window = 3 * _HOP + 2 * _SLACK, np.hanning(2 * _HOP + 1)[:-1]
    padded, out = np.pad(samples, margin), np.zeros((len(wanted) + 1) * _HOP)
    centres, centre = list[int](), margin - _HOP
    for number, near in enumerate(wanted.astype(int) + margin):
        following = padded[centre : centre + 2 * _HOP] * window
        reach = padded[near - _SLACK - _HOP : near + _SLACK + _HOP]
        fit = np.correlate(reach, following) / np.sqrt(np.correlate(reach**2, window) + 1e-9)
        centre = near - _SLACK + int(fit.argmax())
        out[number * _HOP :][: 2 * _HOP] += padded[centre - _HOP : centre + _HOP] * window
        centres.append(centre - margin)
    return out[_HOP:], centres
