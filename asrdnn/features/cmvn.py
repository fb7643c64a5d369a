"""Mean and variance normalisation, on statistics laid out as Kaldi's."""

import numpy as np

from asrdnn.arrays import Floats

VARIANCE_FLOOR = 1e-6  # a constant dimension comes out as zeros


def accumulate(features: Floats) -> Floats:
    """(2, dims + 1): sums and the frame count, over sums of squares and 0. These add up."""
    values = features.astype(np.float64)
    return np.array([[*values.sum(0), len(values)], [*(values**2).sum(0), 0]])


def mean_and_scale(statistics: Floats) -> tuple[Floats, Floats]:
    count = max(statistics[0, -1], 1)
    mean = statistics[0, :-1] / count
    variance = np.maximum(statistics[1, :-1] / count - mean**2, VARIANCE_FLOOR)
    return mean.astype(np.float32), (variance**-0.5).astype(np.float32)


def normalise(features: Floats, statistics: Floats) -> Floats:
    mean, scale = mean_and_scale(statistics)
    return (features - mean) * scale


def smoothed(statistics: Floats, training: Floats, frames: float) -> Floats:
    """`statistics` with the training set's added, as if those came from `frames` more frames."""
    mixed: Floats = statistics + training * frames / training[0, -1]
    return mixed
