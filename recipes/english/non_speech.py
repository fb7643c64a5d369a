"""Made-up sounds that hold no speech: noise, hum, knocks and music."""

import numpy as np
from numpy.random import Generator

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])  # semitones
_DECAY_TO_SILENCE = 6.9  # 60 dB, as a natural logarithm


def power(samples: Floats) -> float:
    return float(np.square(samples).mean()) + 1e-20


def coloured(samples: Floats, random: Generator, spread: float, slope: float = 0.0) -> Floats:
    """Through a random smooth filter with no delay. `spread` is in dB, `slope` in dB an octave."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE), 30) / 1000)
    knots = np.arange(-5, 4)
    gains = np.interp(octaves, knots, random.normal(slope * knots, spread))
    return np.fft.irfft(np.fft.rfft(samples) * 10 ** (gains / 20), len(samples))


def burst(seconds: float, random: Generator) -> Floats:
    """White noise that dies away within `seconds`."""
    length = int(seconds * SAMPLE_RATE)
    return random.normal(size=length) * np.exp(-np.linspace(0, _DECAY_TO_SILENCE, length))


def _add_at(track: Floats, start: int, sound: Floats) -> None:
    track[start : start + len(sound)] += sound[: max(0, len(track) - start)]


def noise(length: int, random: Generator) -> Floats:
    """From white to brown. Half of the time it swells and fades, as wind and traffic do."""
    steady: Floats = random.normal(size=length)
    if random.random() < 0.8:
        steady = coloured(steady, random, random.uniform(0, 6), random.uniform(-6, 1))
    if random.random() < 0.5:
        return steady
    knots = np.linspace(0, length, 2 + int(length / SAMPLE_RATE * random.uniform(0.5, 6)))
    swell = np.interp(np.arange(length), knots, random.normal(0, 0.7, len(knots)))
    return np.asarray(steady * np.exp(swell))


def _tone(pitch: Floats, strengths: Floats) -> Floats:
    """`pitch` is in Hz for each sample, and `strengths` has a value for each harmonic."""
    phase = (2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE).astype(np.float32)
    audible = strengths[: int(SAMPLE_RATE / 2 / pitch.max())]
    return np.asarray(audible @ np.sin(np.outer(np.arange(1, len(audible) + 1, dtype="f4"), phase)))


def _timbre(random: Generator) -> Floats:
    harmonics = np.arange(1, random.choice([1, 4, 10, 24]) + 1)
    return np.asarray(
        random.lognormal(0, 0.7, len(harmonics)) / harmonics ** random.uniform(0.5, 2)
    )


def hum(length: int, random: Generator) -> Floats:
    """Of the mains, a motor or a test tone."""
    pitch = random.choice([50, 60, 100, 120, random.uniform(80, 500), random.uniform(500, 3000)])
    return _tone(np.full(length, pitch), _timbre(random))


def knocks(length: int, random: Generator) -> Floats:
    """Clicks, steps and typing."""
    track = np.zeros(length)
    for start in random.integers(length, size=1 + int(length / SAMPLE_RATE * random.uniform(1, 6))):
        _add_at(track, start, burst(random.uniform(0.005, 0.2), random) * random.lognormal())
    return coloured(track, random, 6, random.uniform(-5, 0))


def _instrument(length: int, beat: float, key: int, random: Generator) -> Floats:
    """Random notes of a major scale, plucked or held, with or without vibrato."""
    track, timbre, lowest = np.zeros(length), _timbre(random), key + 12 * random.integers(-3, 1)
    attack, decay = random.choice([0.003, 0.02, 0.1]), random.choice([0, 1, 4, 10])
    vibrato, ring = random.choice([0, 0, 0.005, 0.015]), random.choice([0.8, 1, 1.6])
    start = 0.0
    while start * SAMPLE_RATE < length:
        seconds = beat * random.choice([0.5, 1, 1, 2, 4])
        time = np.arange(int(seconds * ring * SAMPLE_RATE)) / SAMPLE_RATE
        note = lowest + random.choice(_SCALE) + 12 * random.integers(2)
        pitch = 440 * 2 ** (note / 12) * (1 + vibrato * np.sin(2 * np.pi * 5.5 * time))
        envelope = np.minimum(time / attack, time[::-1] / 0.03).clip(0, 1) * np.exp(-decay * time)
        _add_at(track, int(start * SAMPLE_RATE), _tone(pitch, timbre) * envelope)
        start += seconds
    return np.asarray(track / np.sqrt(power(track)))


def music(length: int, random: Generator) -> Floats:
    """One to four instruments, and sometimes drums."""
    beat, key = random.uniform(0.15, 0.6), int(random.integers(12))
    voices = [_instrument(length, beat, key, random) for _ in range(random.integers(1, 5))]
    track: Floats = random.uniform(0.3, 1, len(voices)) @ np.array(voices)
    if random.random() < 0.5:
        drums = [coloured(burst(random.uniform(0.05, 0.4), random), random, 4, s) for s in (-9, 0)]
        for start in range(0, length, int(beat * SAMPLE_RATE)):
            drum = drums[random.integers(2)]
            _add_at(track, start, drum / np.sqrt(power(drum)))
    return track


def any_sound(length: int, random: Generator) -> Floats:
    """One of the sounds above, with a power of 1."""
    kinds = (noise, noise, noise, music, music, music, hum, knocks)
    sound = kinds[random.integers(len(kinds))](length, random)
    return np.asarray(sound / np.sqrt(power(sound)))
