"""The audio that the ready models learn from. Each piece depends on its id alone."""

import zlib
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import at_speed
from recipes.english.effects import recorded_anywhere
from recipes.english.non_speech import any_sound, power


class Augmented(NamedTuple):
    """A time t in the original is `lead + t / speed` here."""

    samples: Floats
    speed: float
    lead: float


def random_for(key: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(key.encode()))


def _interlude(level: float, random: np.random.Generator) -> Floats:
    """Usually nothing; else digital silence, or a sound that may be as loud as the speech."""
    if random.random() < 0.8:
        return np.zeros(0)
    length = int(random.uniform(0.3, 2.5) * SAMPLE_RATE)
    gain = level * 10 ** (-random.uniform(0, 30) / 20) * (random.random() < 0.75)
    return np.asarray(gain * any_sound(length, random))


def speech(key: str, samples: Floats) -> Augmented:
    random = random_for(key)
    speed = float(random.choice([0.9, 1, 1, 1.07, 1.15]))
    before, after = (_interlude(np.sqrt(power(samples)), random) for _ in range(2))
    joined = np.concatenate([before, at_speed(samples, speed), after])
    return Augmented(recorded_anywhere(joined, random), speed, len(before) / SAMPLE_RATE)


def no_speech(key: str) -> Floats:
    random = random_for(key)
    sound = any_sound(int(random.uniform(1, 5) * SAMPLE_RATE), random)
    return recorded_anywhere(sound * (random.random() < 0.97), random)
