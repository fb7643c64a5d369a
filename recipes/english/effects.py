"""What a room, a microphone or a telephone does to speech. None of them moves it in time."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy.signal import butter, fftconvolve, sosfiltfilt

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from recipes.english.non_speech import any_sound, burst, coloured, power

_MU = 255  # of G.711's companding


def in_room(samples: Floats, random: Generator) -> Floats:
    """The echoes last 0.15 to 0.8 s, and are 0 to 15 dB weaker than the direct sound."""
    response = coloured(burst(random.uniform(0.15, 0.8), random), random, 2, -1)
    response[: int(random.uniform(0.002, 0.015) * SAMPLE_RATE)] = 0
    response *= 10 ** (-random.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(fftconvolve(samples, response)[: len(samples)])


def with_noise(samples: Floats, random: Generator) -> Floats:
    """Noise or music, 5 to 35 dB below the speech."""
    level = np.sqrt(power(samples)) * 10 ** (-random.uniform(5, 35) / 20)
    return np.asarray(samples + level * any_sound(len(samples), random))


def by_telephone(samples: Floats, random: Generator) -> Floats:
    """A band of about 300 to 3,400 Hz, at 8 kHz and eight bits a sample."""
    band = random.uniform(100, 350), random.uniform(3200, 3900)
    narrow = sosfiltfilt(butter(3, band, "bandpass", fs=SAMPLE_RATE, output="sos"), samples)
    narrow = soxr.resample(narrow, SAMPLE_RATE, SAMPLE_RATE // 2)
    peak = np.abs(narrow).max() + 1e-20
    codes = np.round(127 * np.log1p(_MU * np.abs(narrow) / peak) / np.log1p(_MU))
    narrow = np.sign(narrow) * np.expm1(codes / 127 * np.log1p(_MU)) * peak / _MU
    wide = soxr.resample(narrow, SAMPLE_RATE // 2, SAMPLE_RATE)
    return np.asarray(np.pad(wide, (0, 1))[: len(samples)])


def at_any_level(samples: Floats, random: Generator) -> Floats:
    """16-bit samples, from 40 dB below full scale to 10 dB above it, where they are clipped."""
    gain = 32_767 * 10 ** (random.uniform(-40, 10) / 20) / (np.abs(samples).max() + 1e-20)
    return np.asarray(np.round(samples * gain).clip(-32_767, 32_767))


def recorded_anywhere(samples: Floats, random: Generator) -> Floats:
    """A random choice of the effects above, on the 16-bit scale."""
    if random.random() < 0.3:
        samples = in_room(samples, random)
    if random.random() < 0.4:
        samples = with_noise(samples, random)
    if random.random() < 0.5:
        samples = coloured(samples, random, 4)
    if random.random() < 0.15:
        samples = by_telephone(samples, random)
    return at_any_level(samples, random)
