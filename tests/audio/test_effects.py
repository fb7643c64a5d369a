import numpy as np
import pytest
from scipy.signal import correlate

from asrdnn.audio.reading import at_speed
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.frame_labels import states_at_speed
from recipes.english import effects, non_speech

NOISE = np.random.default_rng(0).normal(0, 1000, 16001)


@pytest.mark.parametrize("effect", ["in_room", "with_noise", "by_telephone", "recorded_anywhere"])
def test_an_effect_changes_the_sound_and_moves_no_boundary(effect):
    for seed in range(5):
        changed = getattr(effects, effect)(NOISE, np.random.default_rng(seed))
        assert changed.shape == NOISE.shape
        assert not np.allclose(changed, NOISE)
        assert correlate(changed, NOISE).argmax() == len(NOISE) - 1


def test_speed_scales_time():
    click = np.eye(1, 16000, 11000)[0]
    assert at_speed(click, 1.1).argmax() == 10000
    states = np.repeat([0, 1], 110)  # the boundary is at 1.1075 s, and then at 1.0068 s
    assert states_at_speed(states, 1.1, 200, STANDARD_FRAMING).argmax() == 100


def test_a_telephone_has_no_high_frequencies():
    spectrum = np.abs(np.fft.rfft(effects.by_telephone(NOISE, np.random.default_rng(0))))
    assert spectrum[4200:].mean() < spectrum[500:3000].mean() / 100


def test_sounds_have_the_length_and_power_asked_for():
    for seed in range(30):
        sound = non_speech.any_sound(5000 + seed, np.random.default_rng(seed))
        assert len(sound) == 5000 + seed
        assert np.square(sound).mean() == pytest.approx(1, abs=1e-3)
