"""fMLLR undoes a change of speaker, and every way to use a model applies the same transform."""

import made
import numpy as np
import pytest
import soundfile

from asrdnn import Recognizer
from asrdnn.features.fmllr import Background, adapted, speaker_cepstra
from asrdnn.folders.data import DataDir
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.model import TrainedModel
from asrdnn.folders.normalisation import Normalisation

BINS = 13
SOUNDS = np.random.default_rng(0).normal(size=(12, BINS))


def speech(seed, frames=3000):
    random = np.random.default_rng(seed)
    means = np.repeat(SOUNDS[random.integers(len(SOUNDS), size=frames // 10)], 10, 0)
    return (means + random.normal(0, 0.2, means.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def background():
    return Background.train((speaker_cepstra([speech(n)], BINS) for n in range(2)), 2)


def test_most_of_a_change_of_speaker_is_undone(background):
    def normalised(frames):
        return adapted(frames, background.adaptation(speaker_cepstra([frames], BINS), BINS))

    original, random = speech(9, 9000), np.random.default_rng(1)
    changed = original @ (np.eye(BINS) + random.normal(0, 0.06, (BINS, BINS))) + 0.2
    changed = changed.astype(np.float32)
    left = np.square(normalised(changed) - normalised(original)).mean()
    assert left < 0.25 * np.square(changed - original).mean()


def test_no_speech_gives_no_transform_and_silence_a_finite_one(background):
    unchanged = background.adaptation(speaker_cepstra([], BINS), BINS)
    np.testing.assert_allclose(unchanged, np.eye(BINS, BINS + 1), atol=1e-3)
    silence = speaker_cepstra([np.zeros((500, BINS), np.float32)], BINS)
    assert np.isfinite(background.adaptation(silence, BINS)).all()


def test_a_recognizer_hears_a_speaker_as_the_recipe_does(corpus, tmp_path):
    settings = ("normalise.cmvn=fmllr", "pretrain.method=none", "finetune.max_epochs=8")
    e = made.run_stages(corpus, tmp_path, *settings, "finetune.stretch=0.1", "finetune.warp=0.02")
    assert made.per(e) < 15
    features = Normalisation.read(e.cmvn).frames(FeatureSet.open(e.feats / "test")).utterance(0)
    expected = np.exp(TrainedModel.load(e.folder).log_posteriors(features))
    audio = [soundfile.read(each.files()[0])[0] for each in DataDir(e.data / "test").audio.values()]
    recognizer = Recognizer.load(e.folder)
    adapted_to_them = recognizer.for_speaker(audio).posteriors(audio[0])
    np.testing.assert_allclose(adapted_to_them, expected, atol=1e-3)
    assert (recognizer.posteriors(audio[0]).argmax(1) == expected.argmax(1)).mean() > 0.6
