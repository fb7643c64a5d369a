"""The labels that the multilingual model learns from."""

import numpy as np
import pytest

from asrdnn.transcripts.transcription import Segment
from recipes.multilingual.drawl import drawled
from recipes.multilingual.landmarks import at_landmarks, with_closures

RATE = 16_000


def segments(*ends):
    """From labels and their ends, in turn."""
    times = [0, *ends[1::2]]
    return [Segment(*each) for each in zip(ends[::2], times[:-1], times[1:], strict=True)]


@pytest.fixture
def saw():
    """A hiss from 0.2 to 0.35 s, a vowel until 0.6 s, and then silence until 0.8 s."""
    time = np.arange(int(0.8 * RATE)) / RATE
    noise = np.random.default_rng(0).normal(size=len(time) + 2)
    vowel = sum(1000 * np.sin(2 * np.pi * 150 * n * time + n * n) for n in range(1, 12))
    parts = [time < 0.2, time < 0.35, time < 0.6]
    return noise[2:] + np.select(parts, [0, 200 * np.diff(noise, 2), vowel])


@pytest.mark.parametrize("miss", [-0.02, 0.02])
def test_boundaries_move_to_where_the_sound_changes(saw, miss):
    rough = segments("sil", 0.2 + miss, "s", 0.35 - miss, "aa", 0.6 + miss, "t", 0.8)
    ends = [each.end for each in at_landmarks(rough, saw)]
    # The window and the smoothing spread so sudden a change by up to a frame to its quiet side.
    assert ends == pytest.approx([0.2, 0.35, 0.6, 0.8], abs=0.01)


def test_only_a_short_pause_beside_a_stop_is_its_closure():
    rough = segments("aa", 1, "sil", 1.05, "t", 2, "sil", 2.05, "s", 3, "sil", 3.05, "aa", 4)
    rough += [Segment("sil", 4, 4.5), Segment("k", 4.5, 5)]
    kept = segments("aa", 1, "t", 2.05, "s", 3, "sil", 3.05, "aa", 4, "sil", 4.5, "k", 5)
    assert with_closures(rough) == kept


def test_drawled_speech_is_longer_and_keeps_its_pitch_and_its_labels(saw):
    exact = segments("sil", 0.2, "s", 0.35, "aa", 0.6, "sil", 0.8)
    slow, (_, hiss, vowel, pause) = drawled(saw, exact, np.random.default_rng(1))
    assert vowel.end - vowel.start > 0.3
    assert pause.end == len(slow) / RATE
    loud = np.flatnonzero(np.abs(slow) > 30) / RATE
    assert (loud[0], loud[-1]) == pytest.approx((hiss.start, vowel.end), abs=0.012)
    spectrum = np.abs(np.fft.rfft(slow[int(vowel.start * RATE) : int(vowel.end * RATE)], RATE))
    assert spectrum[:220].argmax() == pytest.approx(150, abs=2)
