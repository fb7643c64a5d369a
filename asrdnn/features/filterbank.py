"""Log-mel filterbanks, from 16 kHz samples on the 16-bit scale, and their deltas and cepstra."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.features.spectrum import FFT_SIZE, Bank, band_energies
from asrdnn.settings import FeatureSettings

CEPSTRA = 13
_DELTA_REACH = 2
_PSF_FLOOR = 1e-4  # about 16-bit rounding noise, so that digital silence is no wild outlier
_KALDI_FLOOR = np.finfo(np.float32).eps


def _psf_mel_weights(bins: int) -> Floats:
    """(FFT bins, mel bins), for a power spectrum that is not yet divided by its size."""
    from python_speech_features import get_filterbanks  # it loads scipy

    return np.asarray(get_filterbanks(bins, FFT_SIZE, SAMPLE_RATE).T / FFT_SIZE)


def _kaldi_mel_weights(bins: int) -> Floats:
    """(FFT bins, mel bins): triangles that are linear in mel, from 20 Hz to the Nyquist rate."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(20 / 700), mels[-1], bins + 2, retstep=True)
    weights: Floats = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / step)
    return weights


@cache
def _mel_bank(frontend: str, bins: int) -> Bank:
    return Bank.of(_psf_mel_weights(bins) if frontend == "psf" else _kaldi_mel_weights(bins))


def log_filterbanks(samples: Floats, settings: FeatureSettings) -> Floats:
    """(frames, bins): those of `psf.fbank`, or of `compute-fbank-feats --dither=0`."""
    as_kaldi = settings.frontend == "kaldi"
    energies = band_energies(samples, _mel_bank(settings.frontend, settings.bins), as_kaldi)
    np.maximum(energies, _KALDI_FLOOR if as_kaldi else _PSF_FLOOR, out=energies)
    return np.log(energies, out=energies)


def _deltas(x: Floats) -> Floats:
    """`psf.delta` without its loop over frames. The result is shorter by the reach at each end."""
    return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10


def add_deltas(static: Floats, order: int) -> Floats:
    """(frames, dims x (order + 1)), with the edges treated as Kaldi's `add-deltas` does."""
    frames, dims = static.shape
    if not frames:
        return np.zeros((0, dims * (order + 1)), np.float32)
    margin = _DELTA_REACH * order
    parts = [static.take(np.arange(-margin, frames + margin), 0, mode="clip")]
    for _ in range(order):
        parts.append(_deltas(parts[-1]))
    return np.hstack([part[(len(part) - frames) // 2 :][:frames] for part in parts], dtype="f4")


def compute_features(samples: Floats, settings: FeatureSettings) -> Floats:
    return add_deltas(log_filterbanks(samples, settings), settings.deltas)


@dataclass(frozen=True)
class Filterbanks:
    """The usual front end."""

    settings: FeatureSettings
    framing: Framing = STANDARD_FRAMING

    def compute(self, samples: Floats) -> Floats:
        return compute_features(samples, self.settings)


def cepstra_with_deltas(filterbanks: Floats) -> Floats:
    """Diagonal Gaussians need features that are roughly uncorrelated."""
    from scipy.fft import dct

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
