"""Cepstra from filterbanks: diagonal Gaussians need features that are roughly uncorrelated."""

import numpy as np
from scipy.fft import dct

from asrdnn.arrays import Floats
from asrdnn.features.filterbank import add_deltas

CEPSTRA = 13


def cepstra_with_deltas(filterbanks: Floats) -> Floats:
    return add_deltas(np.asarray(dct(filterbanks, norm="ortho"))[:, :CEPSTRA], 2)
