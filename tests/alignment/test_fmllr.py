"""fMLLR undoes a change of speaker, and every way to use a model applies the same transform."""

import made
import numpy as np
import pytest
import soundfile

from asrdnn import AsrdnnError, Recognizer
from asrdnn.alignment.fmllr import Adapter, identity, spliced_cepstra, train_projection
from asrdnn.experiment.config import load_config
from asrdnn.folders.data import DataDir
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.normalisation import Normalisation
from asrdnn.model.trained import TrainedModel

BINS, STATES, SILENCE = 13, 40, 0
SOUNDS = np.random.default_rng(0).normal(size=(STATES, BINS))
BOTH = (*made.CONVOLUTIONAL, "normalise.cmvn=speaker+fmllr", "features.deltas=1")


def speech(seed, frames=6000):
    random = np.random.default_rng(seed)
    states = random.integers(STATES, size=frames // 10).repeat(10)
    return (SOUNDS[states] + random.normal(0, 0.5, (frames, BINS))).astype(np.float32), states


@pytest.fixture(scope="module")
def adapter():
    return Adapter.train([[speech(n)] for n in range(3)], STATES, [SILENCE], BINS)


def test_the_projection_keeps_what_tells_the_states_apart_and_drops_the_rest():
    random = np.random.default_rng(0)
    states = random.integers(2, size=400).repeat(20)
    loud_noise = random.normal(0, 5, (len(states), 1))
    x = (loud_noise + random.normal(0, 0.1, (len(states), 2)) + np.outer(states, [1, -1])).astype(
        "f4"
    )
    (found,) = (spliced_cepstra(x) @ train_projection([(x, states)], 2, 1)).T
    assert abs(np.corrcoef(found, states)[0, 1]) > 0.98
    assert found[states == 0].std() == pytest.approx(1, abs=0.1)


def test_most_of_a_change_of_speaker_is_undone_with_no_transcript(adapter):
    (original, states), random = speech(9, 20_000), np.random.default_rng(1)
    changed = original @ (np.eye(BINS) + random.normal(0, 0.1, (BINS, BINS))) + 0.3
    changed = changed.astype(np.float32)

    def distance(transform_of):
        one, other = (adapter.apply(x, transform_of(x)) for x in (original, changed))
        return np.square(one - other).mean()

    unadapted = distance(lambda _: identity(BINS))
    assert distance(lambda x: adapter.transform([x])) < 0.1 * unadapted
    assert distance(lambda x: adapter.aligned_transform([(x, states)])) < 0.1 * unadapted


def test_no_speech_gives_no_transform_and_digital_silence_a_finite_one(adapter):
    for utterances in ([], [np.zeros((0, BINS), np.float32)], [np.tile(SOUNDS[SILENCE], (500, 1))]):
        np.testing.assert_allclose(adapter.transform(utterances), identity(BINS), atol=1e-3)
    assert np.isfinite(adapter.transform([np.zeros((500, BINS), np.float32)])).all()


@pytest.fixture(scope="module")
def two_streams(corpus, tmp_path_factory):
    return made.run_stages(corpus, tmp_path_factory.mktemp("work"), *BOTH, "finetune.max_epochs=8")


def check_that_a_recognizer_hears_as_the_recipe(e):
    assert made.per(e) < 15
    features = Normalisation.read(e.cmvn).frames(FeatureSet.open(e.feats / "test")).utterance(0)
    expected = np.exp(TrainedModel.load(e.folder).log_posteriors(features))
    audio = [soundfile.read(each.files()[0])[0] for each in DataDir(e.data / "test").audio.values()]
    recognizer = Recognizer.load(e.folder)
    adapted_to_them = recognizer.for_speaker(audio).posteriors(audio[0])
    np.testing.assert_allclose(adapted_to_them, expected, atol=1e-3)
    assert (recognizer.posteriors(audio[0]).argmax(1) == expected.argmax(1)).mean() > 0.6


def test_a_pre_trained_network_reads_the_adapted_features_alone(corpus, tmp_path):
    settings = ("normalise.cmvn=fmllr", "finetune.max_epochs=8", "finetune.stretch=0.1")
    e = made.run_stages(corpus, tmp_path, *settings)
    assert TrainedModel.load(e.folder).network.stack[0].weight.shape[1] == 5 * 40
    check_that_a_recognizer_hears_as_the_recipe(e)


def test_a_convolutional_network_reads_both(two_streams):
    check_that_a_recognizer_hears_as_the_recipe(two_streams)


def test_a_model_to_start_from_brings_its_adapter(two_streams, corpus, tmp_path):
    others = ("data.dev_speakers=FAAA0", "data.test_speakers=MFFF0", "finetune.max_epochs=2")
    e = made.run_stages(
        corpus, tmp_path, *made.CONVOLUTIONAL, *others, f"finetune.init={two_streams.folder}"
    )
    old, new = (TrainedModel.load(each.folder).adapter.arrays() for each in (two_streams, e))
    np.testing.assert_equal(new, old)


def test_other_alignments_get_another_adapter(tmp_path):
    def folder(*settings):
        return made.Experiment(tmp_path / "exp" / "e", made.config(*settings)).cmvn

    assert folder("normalise.cmvn=fmllr") != folder("normalise.cmvn=fmllr", "align.leaves=50")
    assert folder("normalise.cmvn=speaker") == folder("normalise.cmvn=speaker", "align.leaves=50")


@pytest.mark.parametrize(
    ("preset", "setting", "cause"),
    [
        ("best", {"normalise.cmvn": "fmllr"}, r"use speaker\+fmllr"),
        ("hybrid", {"finetune.warp": "0.1"}, "finetune.warp changes filterbanks"),
        ("pretrained", {"normalise.cmvn": "fmllr"}, "not an encoder's outputs"),
    ],
)
def test_what_cannot_take_adapted_features_is_refused(preset, setting, cause):
    with pytest.raises(AsrdnnError, match=cause):
        load_config(preset, setting)
