"""Cepstra from filterbanks: diagonal Gaussians need features that are roughly uncorrelated."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from scipy.fft import dct

from asrdnn.arrays import Floats
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.filterbank import add_deltas

CEPSTRA = 13


def cepstra_with_deltas(filterbanks: Floats) -> Floats:
    return add_deltas(np.asarray(dct(filterbanks, norm="ortho"))[:, :CEPSTRA], 2)


def speaker_cepstra(
    keys: Sequence[str], speakers: Sequence[str], filterbanks: Iterable[Floats]
) -> Callable[[str], Floats]:
    """Gives an utterance's cepstra, normalised by its speaker's. They are not all held at once."""
    matrices = dict(zip(keys, filterbanks, strict=True))
    speaker_of = dict(zip(keys, speakers, strict=True))
    statistics: dict[str, Floats] = {}
    for key, matrix in matrices.items():
        own = accumulate(cepstra_with_deltas(matrix))
        statistics[speaker_of[key]] = statistics.get(speaker_of[key], 0) + own

    @lru_cache(maxsize=1)
    def cepstra(key: str) -> Floats:
        return normalise(cepstra_with_deltas(matrices[key]), statistics[speaker_of[key]])

    return cepstra
