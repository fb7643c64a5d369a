"""Frames of 25 ms every 10 ms, counted as Kaldi counts them: none is padded."""

import numpy as np

from asrdnn.arrays import Floats

SAMPLE_RATE = 16_000
WINDOW = 400
SHIFT = 160
FRAMES_PER_SECOND = SAMPLE_RATE // SHIFT


def frame_count(samples: int) -> int:
    return max(0, 1 + (samples - WINDOW) // SHIFT)


def centre_times(frames: int) -> Floats:
    return (np.arange(frames) * SHIFT + WINDOW / 2) / SAMPLE_RATE


def boundary_time(frame: int) -> float:
    """Midway between this frame's centre and the one before. The first frame starts at 0."""
    return (frame * SHIFT + (WINDOW - SHIFT) / 2) / SAMPLE_RATE if frame else 0.0
