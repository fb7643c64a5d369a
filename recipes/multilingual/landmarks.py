"""Boundaries moved to where a phonetician would draw them: the steepest change in the spectrogram.

Gaussian mixtures find the right neighbourhood, but each pair of phones settles on its own place in
it. They also take the closures of stops for pauses.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.hmm.ipa_states import VOWELS
from asrdnn.phones import SILENCE
from asrdnn.transcripts.transcription import Segment

_VOWELS = set(VOWELS.split())
_SONORANTS = {"l", "r", "w", "y", "m", "n", "ng"}
_VOICELESS_STOPS = {"p", "t", "k"}
_VOICED_STOPS = {"b", "d", "g"}
_STOPS = _VOICELESS_STOPS | _VOICED_STOPS | {"ch", "jh"}
_SIBILANTS = {"s", "z", "sh", "zh"}
_FRICATIVES = _SIBILANTS | {"f", "v", "th", "dh"}
_SPEECH = _VOWELS | _SONORANTS | _STOPS | _FRICATIVES | {"hh"}

_VOICING, _FORMANTS, _HISS, _ALL = (100, 1200), (500, 3500), (3500, 8000), (100, 8000)  # Hz
_RISES, _FALLS = 1, -1
# The phones before and after a boundary, and what happens there. The first row that fits is used.
_LANDMARKS = (
    ({SILENCE}, _SPEECH, _ALL, _RISES),
    (_VOWELS | _SONORANTS, _SIBILANTS, _VOICING, _FALLS),
    (_VOWELS, _SPEECH - _VOWELS, _FORMANTS, _FALLS),
    (_SONORANTS, _STOPS, _FORMANTS, _FALLS),
    (_SONORANTS | _VOICED_STOPS | {"hh"}, _VOWELS, _FORMANTS, _RISES),
    (_FRICATIVES | {"ch", "jh"}, _VOWELS | _SONORANTS, _VOICING, _RISES),
    (_SIBILANTS, _STOPS | {SILENCE}, _HISS, _FALLS),
)

_WINDOW, _SHIFT = 160, 40  # samples, as in a wide-band spectrogram
_SMOOTHING = 1.2, 1.5  # shifts; before and after compression, so that pitch pulses do not count
_COMPRESSION = 0.15  # a logarithm would make too much of changes among faint sounds
_USUAL_MOVE, _LONGEST_MOVE = 0.02, 0.05  # seconds
_LONGEST_CLOSURE = 0.1


def with_closures(segments: list[Segment]) -> list[Segment]:
    """A short pause beside a stop becomes part of it."""
    kept = list(segments)
    for place in range(len(kept) - 2, 0, -1):
        before, pause, after = kept[place - 1 : place + 2]
        if pause.label == SILENCE and pause.end - pause.start < _LONGEST_CLOSURE:
            if after.label in _STOPS:
                kept[place : place + 2] = [replace(after, start=pause.start)]
            elif before.label in _STOPS:
                kept[place - 1 : place + 1] = [replace(before, end=pause.end)]
    return kept


def at_landmarks(segments: list[Segment], samples: Floats) -> list[Segment]:
    """No boundary passes the middle of a phone."""
    slopes = _slopes(samples)
    times = [segments[0].start]
    for before, after in pairwise(segments):
        time = after.start
        for lefts, rights, band, direction in _LANDMARKS:
            if before.label in lefts and after.label in rights:
                earliest = max((before.start + time) / 2, time - _LONGEST_MOVE)
                latest = min((time + after.end) / 2, time + _LONGEST_MOVE)
                time = _steepest(direction * slopes[band], time, earliest, latest)
                break
        times.append(time)
    spans = zip(segments, pairwise([*times, segments[-1].end]), strict=True)
    return [replace(each, start=start, end=end) for each, (start, end) in spans]


def _slopes(samples: Floats) -> dict[tuple[int, int], Floats]:
    """Of each band's compressed energy, at every shift."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_SHIFT]
    energies = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW))) ** 2
    hertz, slopes = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE), {}
    for low, high in (_VOICING, _FORMANTS, _HISS, _ALL):
        energy = energies[:, (low <= hertz) & (hertz <= high)].sum(1)
        level = gaussian_filter1d(energy, _SMOOTHING[0]) ** _COMPRESSION
        slopes[low, high] = gaussian_filter1d(level, _SMOOTHING[1], order=1)
    return slopes


def _steepest(slopes: Floats, time: float, earliest: float, latest: float) -> float:
    """A mean that favours the steepest rises, and those near `time`."""
    rate = SAMPLE_RATE / _SHIFT
    places = np.arange(int(np.ceil(earliest * rate)), min(int(latest * rate) + 1, len(slopes)))
    nearness = np.exp(-0.5 * ((places / rate - time) / _USUAL_MOVE) ** 2)
    weights = (np.maximum(slopes[places], 0) * nearness) ** 4
    return float(weights @ places / weights.sum() / rate) if weights.any() else time
