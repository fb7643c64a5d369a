"""From a signal to the energies in bands of each frame's spectrum, in one loop in float32.

Frames lie side by side in the last axis, so each operation of the FFT is one vector instruction
for many frames. The FFT is Pease's, of radix 4: all its passes read and write at the same fixed
distances, which is what lets the compiler use those instructions.
"""

from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import lanes, rows, side_by_side
from asrdnn.features.framing import STANDARD_FRAMING

_PASSES = 4
_POINTS = 4**_PASSES  # each is complex, and holds an even sample and an odd one
_QUARTER = _POINTS // 4
FFT_SIZE = 2 * _POINTS
_FRAMES = 64  # side by side
_PREEMPHASIS = np.float32(0.97)

# Halved, because parting the even samples from the odd ones doubles the spectrum.
_HAMMING = (np.hamming(STANDARD_FRAMING.window) / 2).astype(np.float32)
assert len(_HAMMING) <= FFT_SIZE
_ROOTS = np.exp(-2j * np.pi * np.arange(FFT_SIZE) / FFT_SIZE)
_COS, _SIN = _ROOTS.real.astype(np.float32), _ROOTS.imag.astype(np.float32)
# The FFT takes each point at its number with the digits reversed, and the odd samples apart.
_PLACES = np.arange(FFT_SIZE).reshape(2, *[4] * _PASSES).T.ravel()


class Bank(NamedTuple):
    weights: Floats  # (FFT bins, bands)
    spans: Ints  # (bands, 2): outside these bins, a band's weights are 0

    @classmethod
    def of(cls, weights: Floats) -> "Bank":
        used = [np.flatnonzero(band) for band in weights.T]
        spans = [(own[0], own[-1] + 1) if len(own) else (0, 0) for own in used]
        return cls(np.ascontiguousarray(weights, np.float32), np.array(spans))


def band_energies(samples: Floats, bank: Bank, as_kaldi: bool) -> Floats:
    """(frames, bands), after pre-emphasis and a Hamming window.

    python_speech_features emphasises the whole signal. Kaldi takes away each frame's mean, and
    then emphasises the frame by itself.
    """
    frames = STANDARD_FRAMING.count(len(samples))
    energies = np.empty((frames + -frames % _FRAMES, len(bank.spans)), np.float32)
    samples = np.require(
        samples, np.float32, ["C", "A", "W"]
    )  # each other kind would be compiled anew
    # The framing is given, since numba's cache would not notice an edit to another file.
    _fill_energies(samples, STANDARD_FRAMING.shift, _HAMMING, as_kaldi, *bank, energies)
    return energies[:frames]


@side_by_side
def _fill_energies(
    samples: Floats,
    shift: int,
    window: Floats,
    as_kaldi: bool,
    weights: Floats,
    spans: Ints,
    out: Floats,
) -> None:
    width = _FRAMES + len(window) // shift
    # A column for each shift, under the sample that comes before it.
    columns = np.empty((1 + shift, width), np.float32)
    x = np.empty((FFT_SIZE, _FRAMES), np.float32)  # the real parts, and then the imaginary ones
    y = np.empty((FFT_SIZE, _FRAMES), np.float32)
    mean, energy = np.zeros(_FRAMES, np.float32), np.empty(_FRAMES, np.float32)
    for start in range(0, len(out), _FRAMES):
        piece = samples[start * shift : (start + width) * shift]
        if len(piece) < width * shift:
            rest, piece = piece, np.zeros(width * shift, np.float32)
            for n in lanes(len(rest)):
                piece[n] = rest[n]
        for n in rows(shift):
            for t in lanes(width):
                columns[1 + n, t] = piece[t * shift + n]
        columns[0, 0] = samples[start * shift - 1] if start else 0
        for t in lanes(width - 1):
            columns[0, 1 + t] = columns[shift, t]

        if as_kaldi:
            total = np.zeros(_FRAMES)  # in float64, so that a constant signal leaves nothing
            for n in range(len(window)):
                for t in lanes(_FRAMES):
                    total[t] += columns[1 + n % shift, n // shift + t]
            for t in lanes(_FRAMES):
                mean[t] = total[t] / len(window)
        for n in rows(FFT_SIZE - len(window)):
            place = _PLACES[len(window) + n]
            for t in lanes(_FRAMES):
                x[place, t] = 0
        for n in rows(len(window)):
            place, row, later, weight = _PLACES[n], n % shift, n // shift, window[n]
            before = row + (as_kaldi & (n == 0))  # Kaldi's first sample comes before itself
            for t in lanes(_FRAMES):
                now, last = columns[1 + row, later + t], columns[before, later + t]
                x[place, t] = (now - mean[t] - _PREEMPHASIS * (last - mean[t])) * weight

        for left in range(_PASSES - 1, -1, -1):
            old, new = x.reshape(2, _QUARTER, 4, _FRAMES), y.reshape(2, 4, _QUARTER, _FRAMES)
            for j in rows(_QUARTER):
                k = 2 * (j - j % 4**left)
                cos1, cos2, cos3 = _COS[k], _COS[2 * k], _COS[3 * k]
                sin1, sin2, sin3 = _SIN[k], _SIN[2 * k], _SIN[3 * k]
                for t in lanes(_FRAMES):
                    a_re, a_im = old[0, j, 0, t], old[1, j, 0, t]
                    re, im = old[0, j, 1, t], old[1, j, 1, t]
                    b_re, b_im = re * cos1 - im * sin1, re * sin1 + im * cos1
                    re, im = old[0, j, 2, t], old[1, j, 2, t]
                    c_re, c_im = re * cos2 - im * sin2, re * sin2 + im * cos2
                    re, im = old[0, j, 3, t], old[1, j, 3, t]
                    d_re, d_im = re * cos3 - im * sin3, re * sin3 + im * cos3
                    p_re, p_im, q_re, q_im = a_re + c_re, a_im + c_im, a_re - c_re, a_im - c_im
                    r_re, r_im, s_re, s_im = b_re + d_re, b_im + d_im, b_re - d_re, b_im - d_im
                    new[0, 0, j, t], new[1, 0, j, t] = p_re + r_re, p_im + r_im
                    new[0, 1, j, t], new[1, 1, j, t] = q_re + s_im, q_im - s_re
                    new[0, 2, j, t], new[1, 2, j, t] = p_re - r_re, p_im - r_im
                    new[0, 3, j, t], new[1, 3, j, t] = q_re - s_im, q_im + s_re
            x, y = y, x

        # Two mirrored points give the spectra of the even and the odd samples, and these the power.
        real, imaginary = x[:_POINTS], x[_POINTS:]
        for k in rows(_POINTS + 1):
            a, b, cos, sin = k % _POINTS, -k % _POINTS, _COS[k], _SIN[k]
            for t in lanes(_FRAMES):
                odd_re, odd_im = imaginary[a, t] + imaginary[b, t], real[b, t] - real[a, t]
                re = real[a, t] + real[b, t] + (odd_re * cos - odd_im * sin)
                im = imaginary[a, t] - imaginary[b, t] + (odd_re * sin + odd_im * cos)
                y[k, t] = re * re + im * im
        for band in range(len(spans)):
            energy[:] = 0
            for k in range(spans[band, 0], spans[band, 1]):
                weight = weights[k, band]
                for t in lanes(_FRAMES):
                    energy[t] += weight * y[k, t]
            for t in lanes(_FRAMES):
                out[start + t, band] = energy[t]
