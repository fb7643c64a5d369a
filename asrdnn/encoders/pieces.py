"""A recording of any length, through an encoder in overlapping pieces."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.features.framing import Framing

STEPS = Framing(shift=320, window=400)  # of every encoder's outputs
LONGEST = 1000  # steps; attention's cost grows with the square of this
CONTEXT = 50  # steps that are heard on each side of a cut, and then dropped


def in_pieces(encode: Callable[[Floats], Floats], samples: Floats) -> Floats:
    """(steps, dims), for at least one step. `encode` gives that for a short piece."""
    steps = STEPS.count(len(samples))
    if steps <= LONGEST:
        return encode(samples)
    cuts = np.linspace(0, steps, 1 - (-steps // (LONGEST - 2 * CONTEXT))).astype(int)
    parts = []
    for start, end in pairwise(cuts):
        first, last = max(start - CONTEXT, 0), min(end + CONTEXT, steps)
        piece = samples[first * STEPS.shift : (last - 1) * STEPS.shift + STEPS.window]
        parts.append(encode(piece)[start - first : end - first])
    return np.concatenate(parts)
