"""Log-mel filterbanks, from 16 kHz samples on the 16-bit scale, and their deltas and cepstra."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.features.cmvn import accumulate, normalise
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.settings import FeatureSettings

SHIFT, WINDOW = STANDARD_FRAMING.shift, STANDARD_FRAMING.window
FFT_SIZE = 512
PREEMPHASIS = 0.97
DELTA_REACH = 2
CEPSTRA = 13
_BLOCK_FRAMES = 96  # their spectra stay in the processor's cache
_HAMMING = np.hamming(WINDOW)
_PSF_FLOOR = 1e-4  # about 16-bit rounding noise, so that digital silence is no wild outlier
_KALDI_FLOOR = np.finfo(np.float32).eps


def _psf_mel_weights(bins: int) -> Floats:
    """(FFT bins, mel bins), for a power spectrum that is not yet divided by its size."""
    from python_speech_features import get_filterbanks  # it loads scipy

    return np.ascontiguousarray(get_filterbanks(bins, FFT_SIZE, SAMPLE_RATE).T / FFT_SIZE)


def _kaldi_mel_weights(bins: int) -> Floats:
    """(FFT bins, mel bins): triangles that are linear in mel, from 20 Hz to the Nyquist rate."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(20 / 700), mels[-1], bins + 2, retstep=True)
    weights: Floats = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / step)
    return weights


@cache
def _mel_weights(frontend: str, bins: int) -> Floats:
    """Each row twice, for the squares of a bin's real and imaginary parts."""
    weights = _psf_mel_weights(bins) if frontend == "psf" else _kaldi_mel_weights(bins)
    return weights.repeat(2, 0).astype(np.float32)


def _psf_blocks(samples: Floats) -> Iterator[Floats]:
    """The frames of `psf.fbank`, which applies pre-emphasis to the whole signal."""
    for start, block in _blocks(samples):
        block[1:] -= PREEMPHASIS * block[:-1]
        block[0] -= PREEMPHASIS * float(samples[start - 1]) if start else 0
        yield _framed(block)


def _kaldi_blocks(samples: Floats) -> Iterator[Floats]:
    """The frames of `compute-fbank-feats --dither=0`."""
    for _, block in _blocks(samples):
        frames = _framed(block) - _framed(block).mean(1, keepdims=True)
        yield frames - PREEMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])


def _blocks(samples: Floats) -> Iterator[tuple[int, Floats]]:
    """A copy of each block's samples, with the place where they start."""
    step = _BLOCK_FRAMES * SHIFT
    for start in range(0, len(samples) - WINDOW + 1, step):
        yield start, samples[start : start + step + WINDOW - SHIFT].astype(np.float64)


def _framed(block: Floats) -> Floats:
    shape, size = (STANDARD_FRAMING.count(len(block)), WINDOW), block.itemsize
    return np.ndarray(shape, block.dtype, block.data, strides=(SHIFT * size, size))


def log_filterbanks(samples: Floats, settings: FeatureSettings) -> Floats:
    """(frames, bins), with a Hamming window."""
    psf, weights = settings.frontend == "psf", _mel_weights(settings.frontend, settings.bins)
    energies = np.empty((STANDARD_FRAMING.count(len(samples)), settings.bins), np.float32)
    if not len(energies):
        return energies
    padded = np.zeros((_BLOCK_FRAMES, FFT_SIZE))  # numpy's own padding is slower
    spectra = np.empty((_BLOCK_FRAMES, FFT_SIZE // 2 + 1), np.complex128)
    for index, frames in enumerate((_psf_blocks if psf else _kaldi_blocks)(samples)):
        count = len(frames)
        np.multiply(frames, _HAMMING, out=padded[:count, :WINDOW])
        parts = np.fft.rfft(padded[:count], out=spectra[:count]).view(np.float64).astype(np.float32)
        np.matmul(
            np.square(parts, out=parts), weights, out=energies[index * _BLOCK_FRAMES :][:count]
        )
    logs: Floats = np.log(np.maximum(energies, np.float32(_PSF_FLOOR if psf else _KALDI_FLOOR)))
    return logs


def _deltas(features: Floats) -> Floats:
    """`psf.delta` without its loop over frames. The result is shorter by the reach at each end."""
    offsets = np.arange(-DELTA_REACH, DELTA_REACH + 1.0)
    windows = sliding_window_view(features.astype(np.float64), len(offsets), axis=0)
    deltas: Floats = (windows @ offsets / (offsets @ offsets)).astype(np.float32)
    return deltas


def add_deltas(static: Floats, order: int) -> Floats:
    """(frames, dims x (order + 1)), with the edges treated as Kaldi's `add-deltas` does."""
    frames, dims = static.shape
    if not frames:
        return np.zeros((0, dims * (order + 1)), np.float32)
    parts = [np.pad(static, ((DELTA_REACH * order,) * 2, (0, 0)), "edge")]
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
