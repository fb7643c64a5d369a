"""Cepstra from filterbanks: diagonal Gaussians need features that are roughly uncorrelated."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, reduce

import numpy as np
from scipy.fft import dct

from asrdnn.arrays import Floats
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.filterbank import add_deltas

CEPSTRA = 13


def cepstra_with_deltas(filterbanks: Floats) -> Floats:
    return add_deltas(np.asarray(dct(filterbanks, norm="ortho"))[:, :CEPSTRA], 2)


def speaker_cepstra(
    speakers: Mapping[str, str], filterbanks: Callable[[str], Floats]
) -> Callable[[str], Floats]:
    """Gives an utterance's cepstra, normalised by its speaker's. They are not all held at once."""
    utterances = defaultdict(list)
    for key, speaker in speakers.items():
        utterances[speaker].append(key)

    @cache
    def statistics(speaker: str) -> Floats:
        each = (accumulate(cepstra_with_deltas(filterbanks(key))) for key in utterances[speaker])
        return reduce(np.add, each)

    @lru_cache(maxsize=1)
    def cepstra(key: str) -> Floats:
        return normalise(cepstra_with_deltas(filterbanks(key)), statistics(speakers[key]))

    return cepstra
