"""Recordings that are quiet, clipped, narrow or cut off, and what Python callers pass."""

from pathlib import Path

import made
import numpy as np
import pytest
import soundfile
import soxr
import torch

from asrdnn import AsrdnnError, Recognizer

WORDS, LABELS, SAMPLES = made.speak(77)
FLOATS = SAMPLES / 32768
SAID = " ".join(phone for *_, phone in LABELS)


@pytest.fixture(scope="module")
def global_cmvn(corpus, tmp_path_factory):
    work = tmp_path_factory.mktemp("global")
    return Recognizer.load(made.run_stages(corpus, work, last=6).folder)


def test_level_makes_no_difference(aligner, global_cmvn):
    for recognizer in (aligner, global_cmvn, aligner.for_speaker([FLOATS, FLOATS, FLOATS / 100])):
        found = [recognizer.transcribe(FLOATS * gain) for gain in (1, 0.1, 0.01, 1e-5, 30)]
        assert {(each.text, each.warnings) for each in found} == {(SAID, ())}
        quiet, faint = (recognizer.posteriors(FLOATS * gain) for gain in (0.01, 1e-5))
        np.testing.assert_allclose(quiet, faint, atol=1e-3)


def test_faint_steady_noise_is_not_made_loud(global_cmvn):
    assert global_cmvn.transcribe(np.random.default_rng(0).normal(0, 0.003, 32000)).text == "h#"


@pytest.mark.parametrize(
    ("samples", "rate", "note"),
    [
        (np.clip(FLOATS, -0.1, 0.1), 16000, "clipped"),
        (soxr.resample(FLOATS, 16000, 8000), 8000, "telephone"),
        (soxr.resample(soxr.resample(FLOATS, 16000, 8000), 8000, 44100), 44100, "telephone"),
        (SAMPLES // 200, 16000, "so quiet"),
        (SAMPLES * 0, 16000, "no sound in it"),
    ],
)
def test_what_may_cause_errors_is_named(aligner, caplog, samples, rate, note):
    (warning,) = aligner.transcribe(samples, rate=rate).warnings
    assert note in warning
    assert warning in caplog.text


def test_a_model_of_telephones_names_wide_band_audio(own_corpus, tmp_path):
    def hissing(samples):
        return samples + np.random.default_rng(len(samples)).normal(0, 0.12, len(samples))

    for path in own_corpus.rglob("*.WAV"):
        wide = hissing(soundfile.read(path)[0])
        narrow = soxr.resample(soxr.resample(wide, 16000, 8000), 8000, 16000)
        soundfile.write(path, np.r_[narrow, 0], 16000, format="WAV")
    e = made.run_stages(own_corpus, tmp_path, "pretrain.method=none", "finetune.max_epochs=3")
    assert "telephone" not in e.per_file("test").read_text()
    (warning,) = Recognizer.load(e.folder).transcribe(hissing(FLOATS)).warnings
    assert "resample it to 8 kHz" in warning


def test_real_speech_gets_no_warning(aligner, test_data, sample):
    books = sorted((test_data / "corpora/librispeech-3h").rglob("*.opus"))[::300]
    for path in [*sorted(sample.glob("*/*.wav"))[::16], *books]:
        assert aligner.transcribe(path).warnings == ()


@pytest.mark.parametrize("length", [1, 399, 400, 600])
def test_audio_too_short_for_a_phone_has_none(aligner, length):
    assert aligner.transcribe(SAMPLES[3000 : 3000 + length]).phones == ()
    with pytest.raises(AsrdnnError, match="too short"):
        aligner.align(SAMPLES[3000 : 3000 + length], "key")


def test_a_wav_cut_short_is_heard_with_a_warning(aligner, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SAMPLES, 16000)
    path.write_bytes(path.read_bytes()[: 44 + 2 * LABELS[4][1]])
    found = aligner.transcribe(path)
    assert found.text.split() == SAID.split()[:5]
    assert "cut off" in found.warnings[0]


@pytest.mark.parametrize(
    "audio",
    [
        FLOATS.tolist(),
        SAMPLES.tolist(),
        SAMPLES.astype(np.int32) << 16,
        torch.tensor(FLOATS, requires_grad=True),
        torch.tensor(np.stack([SAMPLES, -SAMPLES])),
    ],
    ids=["floats", "integers", "32 bits", "tensor", "channels first"],
)
def test_lists_and_tensors_are_arrays(aligner, audio):
    assert aligner.transcribe(audio, rate=16000.0) == aligner.transcribe(SAMPLES)


def test_paths_for_a_transcript_and_for_a_speaker(aligner, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SAMPLES, 16000)
    (tmp_path / "a.txt").write_text(" ".join(WORDS))
    assert aligner.align(path, tmp_path / "a.txt") == aligner.align(path, " ".join(WORDS))
    with pytest.raises(AsrdnnError, match=r"pathlib\.Path"):
        aligner.align(path, str(tmp_path / "a.txt"))
    expected = aligner.for_speaker([path]).posteriors(path)
    for one in (path, str(path), SAMPLES, FLOATS.tolist(), SAMPLES[:, None]):
        np.testing.assert_array_equal(aligner.for_speaker(one).posteriors(path), expected)


@pytest.mark.parametrize(
    ("audio", "text", "rate"),
    [
        (None, SAID, 16000),
        (b"RIFF", SAID, 16000),
        ([[0.1], [0.1, 0.2]], SAID, 16000),
        (SAMPLES, SAID, 16000.5),
        (SAMPLES, SAID, "16000"),
        (SAMPLES, SAID, float("nan")),
        (SAMPLES, SAID.split(), 16000),
        (SAMPLES, Path("no such file"), 16000),
    ],
)
def test_any_other_argument_is_an_asrdnn_error(aligner, audio, text, rate):
    with pytest.raises(AsrdnnError):
        aligner.align(audio, text, rate=rate)
