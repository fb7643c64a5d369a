"""Speed perturbation, of audio and of its labels."""

import numpy as np
import soxr

from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import SAMPLE_RATE, Framing


def at_speed(samples: Floats, speed: float) -> Floats:
    """Played faster or slower, which moves the pitch too. A time t becomes t / speed."""
    if speed == 1:
        return samples
    return np.asarray(soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE))


def states_at_speed(states: Ints, speed: float, frames: int, framing: Framing) -> Ints:
    """Each of the copy's frames takes the state of the original's frame that is nearest."""
    first = framing.window / 2 / framing.shift
    nearest = np.rint((np.arange(frames) + first) * speed - first).astype(int)
    return np.asarray(states.take(nearest, mode="clip"))
