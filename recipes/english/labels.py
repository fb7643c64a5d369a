"""Phone times for clean speech, from Gaussian mixtures and a flat start.

A network learns the boundaries that it is shown. With the recipe's usual cepstra, echoes count as
speech and every sound ends late, so these cepstra leave the echoes and the faintest sounds out.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.fft import dct
from scipy.signal import lfilter

from asrdnn.alignment.flat_start import train_mixtures
from asrdnn.alignment.forced import align
from asrdnn.arrays import Floats
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.filterbank import CEPSTRA
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import SpokenText
from asrdnn.transcripts.transcription import Segment

_ECHO = ([0, 0, 0, 0.075], [1, -0.75])  # 30% of the energy, from 30 ms later and dying away
_KEPT = 0.1  # of the energy, however much is taken for echo
_RANGE = 35 * np.log(10) / 10  # 35 dB below a band's loud frames


def _slopes(features: Floats) -> Floats:
    """Over three frames and not the usual five, which would blur the boundaries."""
    return np.asarray(np.gradient(features, axis=0))


def _sharp_cepstra(filterbanks: Floats) -> Floats:
    energies = np.exp(filterbanks)
    direct = np.log(np.maximum(energies - lfilter(*_ECHO, energies, axis=0), _KEPT * energies))
    floored = np.logaddexp(direct, np.percentile(direct, 95, axis=0) - _RANGE)
    cepstra = dct(floored, norm="ortho")[:, :CEPSTRA]
    return np.hstack([cepstra, _slopes(cepstra), _slopes(_slopes(cepstra))], dtype=np.float32)


def phone_times(
    inventory: Inventory,
    transcripts: Mapping[str, SpokenText],
    filterbanks: Mapping[str, Floats],
    speakers: Mapping[str, str],
    training: list[str],
) -> dict[str, list[Segment]]:
    """Of every utterance, by mixtures that learn from those in `training`."""
    cepstra = {key: _sharp_cepstra(each) for key, each in filterbanks.items()}
    statistics = defaultdict[str, Floats](lambda: np.zeros(1))
    for key, each in cepstra.items():
        statistics[speakers[key]] = statistics[speakers[key]] + accumulate(each)
    cepstra = {key: normalise(each, statistics[speakers[key]]) for key, each in cepstra.items()}
    known = {key: transcripts[key] for key in training}
    mixtures = train_mixtures(inventory, known, cepstra.__getitem__, pauses=True)
    times = {}
    for key, each in cepstra.items():
        scores = mixtures.log_likelihoods(each)
        if found := align(inventory, transcripts[key], scores, True, STANDARD_FRAMING):
            times[key] = [segment for segment, _ in found.segments(np.zeros_like(scores))]
    return times
