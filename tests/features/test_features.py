import made
import numpy as np
import pytest
import python_speech_features as psf

from asrdnn.audio.reading import Audio, read_audio
from asrdnn.compiled import load_compiler
from asrdnn.features import cmvn, spectrum
from asrdnn.features.filterbank import add_deltas, compute_features, log_filterbanks
from asrdnn.features.splicing import Frames
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.normalisation import Normalisation
from asrdnn.kaldi.archives import read_matrices, write_archive

NOISE = np.random.default_rng(0).normal(0, 1000, 400_000)


@pytest.mark.parametrize("key", ["faem0_si2022", "marc0_sx108"])
def test_both_front_ends_against_kaldi(sample, reference, key):
    samples = read_audio(Audio(str(sample / f"dr2-{key.replace('_', '/')}.wav")))
    kaldi = read_matrices(reference / "feats" / "fbank.ark")[key]
    ours = log_filterbanks(samples, made.config("features.frontend=kaldi").features)
    np.testing.assert_allclose(ours, kaldi, atol=1e-3)
    assert compute_features(samples, made.config().features).shape == (len(kaldi), 120)


def test_cmvn_statistics_equal_kaldis(reference):
    features = read_matrices(reference / "feats" / "fbank.ark")
    for key, statistics in read_matrices(reference / "feats" / "cmvn_per_utt.ark").items():
        np.testing.assert_allclose(cmvn.accumulate(features[key]), statistics, rtol=1e-5)
        normalised = cmvn.normalise(features[key], statistics)
        np.testing.assert_allclose([normalised.mean(0), normalised.std(0) - 1], 0, atol=1e-4)


def test_deltas_equal_kaldis(program, tmp_path):
    static = NOISE[:260].reshape(20, 13).astype(np.float32) / 1000
    write_archive(tmp_path / "in.ark", [("u", static)])
    made.run([program("add-deltas"), "ark:in.ark", "ark:out.ark"], cwd=tmp_path)
    np.testing.assert_allclose(
        add_deltas(static, 2), read_matrices(tmp_path / "out.ark")["u"], atol=1e-5
    )


def test_filterbanks_are_those_of_python_speech_features_for_every_count_of_bins():
    for bins in range(13, 81):
        ours = log_filterbanks(NOISE[:20_000], made.config(f"features.bins={bins}").features)
        theirs = psf.fbank(NOISE[:20_000], nfilt=bins, winfunc=np.hamming)[0][: len(ours)]
        errors = np.abs(ours - np.log(np.maximum(theirs, 1e-4)))
        assert errors.mean() < 1e-5
        assert errors.max() < 0.01  # float32 shows in a narrow band, 100 dB below the loudest


_TIMES = np.arange(21_000)
_HARD_SIGNALS = {
    "very quiet": NOISE[:21_000] / 1e5,
    "very loud": NOISE[:21_000] * 1e5,
    "with an offset": NOISE[:21_000] / 100 + 20_000,
    "with gaps": NOISE[:21_000] * (_TIMES // 3000 % 2),
    "a tone at full scale": np.round(32_767 * np.sin(0.7 * _TIMES)),
}


@pytest.mark.parametrize("name", _HARD_SIGNALS)
def test_float32_is_exact_enough(name):
    samples = _HARD_SIGNALS[name].astype(np.float32)
    ours = log_filterbanks(samples, made.config().features)
    theirs = psf.fbank(samples.astype(float), nfilt=40, winfunc=np.hamming)[0][: len(ours)]
    np.testing.assert_allclose(ours, np.log(np.maximum(theirs, 1e-4)), atol=0.01)


@pytest.mark.parametrize("frontend", ["psf", "kaldi"])
def test_a_short_command_gets_the_same_bits_without_numba(frontend, monkeypatch):
    settings = made.config(f"features.frontend={frontend}").features
    load_compiler()
    compiled = [log_filterbanks(samples, settings) for samples in _HARD_SIGNALS.values()]
    monkeypatch.setattr(spectrum, "_fill_energies", spectrum._fill_energies.__wrapped__)
    for samples, expected in zip(_HARD_SIGNALS.values(), compiled, strict=True):
        np.testing.assert_array_equal(log_filterbanks(samples, settings), expected)


def test_kaldis_front_end_hears_a_constant_as_silence():
    settings = made.config("features.frontend=kaldi").features
    silent, constant = (log_filterbanks(np.full(800, level), settings) for level in (0, 12_345.6))
    np.testing.assert_array_equal(constant, silent)


@pytest.mark.parametrize(("samples", "frames"), [(1, 0), (399, 0), (400, 1), (559, 1), (560, 2)])
def test_frames_are_counted_as_kaldi_counts_them(samples, frames):
    assert compute_features(NOISE[:samples], made.config().features).shape == (frames, 120)


@pytest.mark.parametrize("frontend", ["psf", "kaldi"])
def test_digital_silence_stays_finite(frontend):
    features = compute_features(
        np.zeros(8000), made.config(f"features.frontend={frontend}").features
    )
    np.testing.assert_allclose(cmvn.normalise(features, cmvn.accumulate(features)), 0, atol=1e-2)


def test_the_splice_never_crosses_an_utterance():
    frames = Frames.of(np.array([[1.0], [2], [3]]), np.zeros((0, 1)), np.array([[7.0], [8]]))
    assert frames.splice(np.array([3, 0, 2]), 2).tolist() == [
        [7, 7, 7, 8, 8],
        [1, 1, 1, 2, 3],
        [1, 2, 3, 3, 3],
    ]


@pytest.mark.parametrize("scope", ["global", "speaker"])
def test_stage_2_normalises_by_training_set_or_speaker(corpus, tmp_path, scope):
    experiment = made.run_stages(corpus, tmp_path, f"normalise.cmvn={scope}", last=2)
    sets = (FeatureSet.open(experiment.feats / subset) for subset in ("train", "test"))
    train, test = map(Normalisation.read(experiment.cmvn).frames, sets)
    train, test = (frames.splice(np.arange(len(frames)), 0) for frames in (train, test))
    np.testing.assert_allclose([train.mean(0), train.std(0) - 1], 0, atol=1e-3)
    assert (np.abs(test.mean(0)).max() < 1e-3) == (scope == "speaker")


def test_deltas_are_those_of_python_speech_features():
    static = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    first = psf.delta(static, 2)
    theirs = np.hstack([static, first, psf.delta(first, 2)])
    np.testing.assert_allclose(add_deltas(static, 2)[2:-2], theirs[2:-2], atol=1e-6)
