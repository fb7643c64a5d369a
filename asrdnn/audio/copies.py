"""Finding copies of recordings, even converted, filtered, trimmed or at another level.

Hashes of the spectrum, after Haitsma and Kalker (2002), propose a recording and a place in it.
The phases then decide: those of a copy follow the original's, and those of a second take do not.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import soxr
from numpy.typing import NDArray

from asrdnn.arrays import Floats, Ints
from asrdnn.audio import SAMPLE_RATE

_RATE, _WINDOW, _SHIFT = 8000, 512, 80
_TELEPHONE_BINS = slice(19, 219)  # 300 to 3400 Hz
_BAND_STARTS = np.geomspace(50, 250, 21, endpoint=False).astype(int) - 50  # widening with frequency
_LAG = 8  # frames between the two spectra that a hash compares
_COMMONEST = 32  # places tried for one hash, since a hum gives the same one all the time
_PROPOSALS = 3
_LEAST_FRAMES = 20
_LEAST_COHERENCE = 0.35  # above chance; even a copy at a low bit rate has more

Spectra = NDArray[np.complex64]


def _spectra(samples: Floats) -> Spectra:
    """(frames, bins)"""
    narrow = soxr.resample(samples, SAMPLE_RATE, _RATE, "LQ")
    padded = np.pad(narrow, (0, max(_WINDOW - len(narrow), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_SHIFT]
    spectra: Spectra = np.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))
    return spectra[:, _TELEPHONE_BINS]


def _hashes(spectra: Spectra) -> Ints:
    """For each frame, a bit for each two adjacent bands: whether their difference grows."""
    energies = np.add.reduceat(np.abs(spectra) ** 2, _BAND_STARTS, 1)
    slopes = np.diff(np.log(energies + 1e-3))
    bits = slopes[_LAG:] > slopes[:-_LAG]
    hashes: Ints = bits @ (1 << np.arange(bits.shape[1]))
    return hashes


def _are_coherent(first: Spectra, second: Spectra) -> bool:
    """Whether their difference of phase is steady in each bin, as it is through any filter."""
    products = first[: len(second)] * second[: len(first)].conj()
    loudness = np.abs(products).sum(1)
    loud = products[loudness > 1e-3 * loudness.max()]
    if len(loud) < _LEAST_FRAMES:
        return False
    coherence = np.abs((loud / (np.abs(loud) + 1e-9)).mean(0)).mean()
    return bool(coherence > _LEAST_COHERENCE + len(loud) ** -0.5)


class Originals:
    """An index of recordings, so that the time of a search does not grow with their number."""

    def __init__(self, recordings: Sequence[Callable[[], Floats]]) -> None:
        self._spectra = lru_cache(_PROPOSALS)(lambda number: _spectra(recordings[number]()))
        own = [_hashes(self._spectra(number)) for number in range(len(recordings))]
        lengths = list(map(len, own))
        hashes = np.concatenate(own)
        order = np.argsort(hashes)
        self._hashes = hashes[order]
        self._owners = np.repeat(np.arange(len(own)), lengths)[order]
        self._frames = np.concatenate([np.arange(length) for length in lengths])[order]

    def find(self, samples: Floats) -> int | None:
        """The number of the recording that these samples copy, in whole or in part."""
        spectra = _spectra(samples)
        for number, offset in self._proposals(_hashes(spectra)):
            original = self._spectra(number)[max(offset, 0) :]
            if _are_coherent(original, spectra[max(-offset, 0) :]):
                return number
        return None

    def _proposals(self, hashes: Ints) -> list[list[int]]:
        """The recordings and offsets, in frames, on which the most hashes agree."""
        first = np.searchsorted(self._hashes, hashes)
        counts = np.searchsorted(self._hashes, hashes, "right") - first
        frames, ranks = np.nonzero(np.arange(_COMMONEST) < counts[:, None])
        hits = first[frames] + ranks
        places = np.column_stack([self._owners[hits], self._frames[hits] - frames])
        places, votes = np.unique(places, axis=0, return_counts=True)
        proposals: list[list[int]] = places[np.argsort(-votes)[:_PROPOSALS]].tolist()
        return proposals
