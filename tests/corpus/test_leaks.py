"""Audio that is also in dev or test is left out of training, and nothing else is."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr
from annotated import Prepared, recordings, three_sets, write
from scipy import signal

from asrdnn.errors import AsrdnnError

RATE = 16000
TEXT = "sh iy hh ae d y er d aa r k s uw t ih n g r iy s iy w aa sh w ao t er ao l y ih r"
TELEPHONE = signal.butter(4, [300, 3400], "band", fs=RATE)


def voice(seed):
    """A take of one sentence: the same course of pitch and formant, with a little jitter."""
    random, time = np.random.default_rng(seed), np.arange(3 * RATE) / RATE
    pitch = 120 + 30 * np.sin(2 * time) + random.normal(0, 2, 60).repeat(RATE // 20)
    formant, phase = 1500 + 900 * np.sin(9 * time), 2 * np.pi * np.cumsum(pitch) / RATE
    harmonics = [np.sin(n * phase) / (1 + ((n * pitch - formant) / 200) ** 2) for n in range(1, 30)]
    return 0.05 * sum(harmonics) * (1.1 + np.sin(20 * time)) + random.normal(0, 0.001, len(time))


TAKES = [voice(seed) for seed in range(4)]
TEST = TAKES[3]
COPIES = {
    "same.wav": (TEST, RATE, TEXT),
    "under another text.wav": (TEST, RATE, "m aa m"),
    "sphere.nist": (TEST, RATE, TEXT),
    "trimmed.wav": (TEST[803:-400], RATE, TEXT),
    "quiet.flac": (TEST / 20, RATE, TEXT),
    "stereo.mp3": (soxr.resample(np.c_[TEST, TEST], RATE, 44100), 44100, TEXT),
    "telephone.wav": (signal.lfilter(*TELEPHONE, TEST)[::2], 8000, TEXT),
    "excerpt.wav": (TEST[9001:25000], RATE, "y er d aa r k s uw t"),
    "within.wav": (np.r_[voice(9), TEST, voice(10)], RATE, f"m aa m {TEXT} m iy"),
}


@pytest.fixture
def takes(tmp_path):
    names = ("train/ann/a", "train/ann/b", "dev/bob/a", "test/cy/a")
    files = recordings(dict.fromkeys(names, TEXT))
    return write(tmp_path / "takes", files | {f"{n}.wav": TAKES[i] for i, n in enumerate(names)})


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_left_out_and_another_take_is_not(takes, name):
    samples, rate, text = COPIES[name]
    soundfile.write(takes / "train/ann" / name, samples, rate)
    (takes / "train/ann" / name).with_suffix(".txt").write_text(text)
    data = Prepared(takes)
    assert list(data.table("train")) == ["ann-a", "ann-b"]
    assert data.read("copies_left_out.txt").split()[1:] == ["test's", "cy-a"]
    for scored in ("dev", "test"):
        assert len(data.table(scored)) == 1
        assert "1 of 3 training utterances left out" in data.read(f"{scored}/caveats.txt")


def test_dev_and_further_test_sets_count_too(takes):
    write(takes, {"test_more/di/a.wav": TAKES[0][500:], "test_more/di/a.txt": TEXT})
    write(takes, {"train/ann/c.wav": TAKES[2][500:], "train/ann/c.txt": TEXT})
    assert list(Prepared(takes).table("train")) == ["ann-b"]


def test_a_training_set_of_nothing_but_copies_is_refused(prepare):
    with pytest.raises(AsrdnnError, match=r"nothing is left to train on: .*u0.wav is test's cy-u"):
        prepare(three_sets(TEXT) | {"train/ann/u0.wav": TEST, "test/cy/u.wav": TEST})


def test_real_speakers_of_one_sentence_stay_in(sample, tmp_path):
    for number, path in enumerate(sorted(sample.rglob("sa1.wav"))):
        part = ("train", "train", "dev", "test")[number % 4]
        folder = write(tmp_path / "c" / part / path.parent.name, {"sa1.txt": TEXT})
        shutil.copy(path, folder)
    assert len(Prepared(tmp_path / "c").table("train")) == 8


def test_clips_that_are_padded_to_one_length_are_not_copies(prepare):
    names = ("train/ann/a", "dev/bob/a", "test/cy/a")
    clips = {f"{n}.wav": np.r_[TAKES[i][:RATE], np.zeros(3 * RATE)] for i, n in enumerate(names)}
    assert list(prepare(recordings(dict.fromkeys(names, TEXT)) | clips).table("train")) == ["ann-a"]
