"""Log-mel filterbanks and their deltas, from 16 kHz samples on the 16-bit scale."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asrdnn.arrays import Floats
from asrdnn.features.framing import SAMPLE_RATE, STANDARD_FRAMING
from asrdnn.settings import FeatureSettings

SHIFT, WINDOW = STANDARD_FRAMING.shift, STANDARD_FRAMING.window
FFT_SIZE = 512
PREEMPHASIS = 0.97
DELTA_REACH = 2
_BLOCK_FRAMES = 2000
_PSF_FLOOR = 1e-4  # about 16-bit rounding noise, so that digital silence is no wild outlier
_KALDI_FLOOR = np.finfo(np.float32).eps


@cache
def _psf_mel_weights(bins: int) -> Floats:
    import python_speech_features as psf  # it loads scipy, which training need not wait for

    return np.asarray(psf.get_filterbanks(bins, FFT_SIZE, SAMPLE_RATE))


def _power_spectra(frames: Floats) -> Floats:
    padded = np.zeros((len(frames), FFT_SIZE))  # numpy's own padding is slower
    np.multiply(frames, np.hamming(WINDOW), out=padded[:, :WINDOW])
    parts = np.fft.rfft(padded).view(np.float64)
    parts *= parts
    powers: Floats = parts[:, ::2] + parts[:, 1::2]
    return powers


def _psf_energies(samples: Floats, bins: int) -> Floats:
    """`psf.fbank` with a Hamming window, which would build its filters anew at every call."""
    from python_speech_features.sigproc import preemphasis

    frames = sliding_window_view(preemphasis(samples, PREEMPHASIS), WINDOW)[::SHIFT]
    energies = _power_spectra(frames) @ _psf_mel_weights(bins).T / FFT_SIZE
    floored: Floats = np.maximum(energies, _PSF_FLOOR)
    return floored


@cache
def _kaldi_mel_weights(bins: int) -> Floats:
    """(FFT bins, mel bins): triangles that are linear in mel, from 20 Hz to the Nyquist rate."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(20 / 700), mels[-1], bins + 2, retstep=True)
    weights: Floats = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / step)
    return weights


def _kaldi_energies(samples: Floats, bins: int) -> Floats:
    """`compute-fbank-feats --window-type=hamming --dither=0`."""
    frames = sliding_window_view(samples, WINDOW)[::SHIFT]
    frames = frames - frames.mean(1, keepdims=True)
    frames -= PREEMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
    floored: Floats = np.maximum(_power_spectra(frames) @ _kaldi_mel_weights(bins), _KALDI_FLOOR)
    return floored


def log_filterbanks(samples: Floats, settings: FeatureSettings) -> Floats:
    """(frames, bins)."""
    energies = {"psf": _psf_energies, "kaldi": _kaldi_energies}[settings.frontend]
    frames = STANDARD_FRAMING.count(len(samples))
    result = np.empty((frames, settings.bins), np.float32)
    for first in range(0, frames, _BLOCK_FRAMES):
        # A block starts a frame early, so that pre-emphasis sees the sample before its first.
        lead, last = min(first, 1), min(first + _BLOCK_FRAMES, frames)
        block = samples[(first - lead) * SHIFT : (last - 1) * SHIFT + WINDOW].astype(np.float64)
        result[first:last] = np.log(energies(block, settings.bins)[lead : lead + last - first])
    return result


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
