"""Log-mel filterbanks and their deltas, from 16 kHz samples on the 16-bit scale."""

from functools import cache

import numpy as np
import python_speech_features as psf
from numpy.lib.stride_tricks import sliding_window_view

from asrdnn.arrays import Floats
from asrdnn.features.framing import SAMPLE_RATE, SHIFT, WINDOW, frame_count
from asrdnn.settings import FeatureSettings

FFT_SIZE = 512
PREEMPHASIS = 0.97
DELTA_REACH = 2
_BLOCK_FRAMES = 2000
_PSF_FLOOR = 1e-4  # about 16-bit rounding noise, so that digital silence is no wild outlier
_KALDI_FLOOR = np.finfo(np.float32).eps


def _psf_energies(samples: Floats, bins: int) -> Floats:
    energies, _ = psf.fbank(
        samples, SAMPLE_RATE, nfilt=bins, nfft=FFT_SIZE, preemph=PREEMPHASIS, winfunc=np.hamming
    )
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
    spectrum = np.fft.rfft(frames * np.hamming(WINDOW), FFT_SIZE)
    energies = (spectrum.real**2 + spectrum.imag**2) @ _kaldi_mel_weights(bins)
    floored: Floats = np.maximum(energies, _KALDI_FLOOR)
    return floored


def log_filterbanks(samples: Floats, settings: FeatureSettings) -> Floats:
    """(frames, bins)."""
    energies = {"psf": _psf_energies, "kaldi": _kaldi_energies}[settings.frontend]
    frames = frame_count(len(samples))
    result = np.empty((frames, settings.bins), np.float32)
    for first in range(0, frames, _BLOCK_FRAMES):
        # A block starts a frame early, so that pre-emphasis sees the sample before its first.
        lead, last = min(first, 1), min(first + _BLOCK_FRAMES, frames)
        block = samples[(first - lead) * SHIFT : (last - 1) * SHIFT + WINDOW].astype(np.float64)
        result[first:last] = np.log(energies(block, settings.bins)[lead : lead + last - first])
    return result


def add_deltas(static: Floats, order: int) -> Floats:
    """(frames, dims x (order + 1)), with the edges treated as Kaldi's `add-deltas` does."""
    frames, dims = static.shape
    if not frames:
        return np.zeros((0, dims * (order + 1)), np.float32)
    margin = DELTA_REACH * order
    parts = [np.pad(static, ((margin, margin), (0, 0)), "edge")]
    for _ in range(order):
        parts.append(psf.delta(parts[-1], DELTA_REACH))
    return np.hstack(parts)[margin : margin + frames].astype(np.float32)


def compute_features(samples: Floats, settings: FeatureSettings) -> Floats:
    return add_deltas(log_filterbanks(samples, settings), settings.deltas)
