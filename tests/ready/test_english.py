from pathlib import Path

import made
import numpy as np
import pytest
import soundfile
import soxr

from asrdnn import Recognizer
from asrdnn.model.description import Description
from asrdnn.model.ready import model_folder
from asrdnn.phones import fold_to_39
from asrdnn.scoring.rates import count_errors
from asrdnn.steps.evaluate import evaluate_corpus


@pytest.fixture(scope="module")
def english(downloaded):
    for name in ("english", "multilingual"):  # it aligns with the second
        downloaded(Description.read(model_folder(name)).encoder.source.name)
    return Recognizer.load("english")


def test_it_is_small_and_a_folder_of_its_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sum(path.stat().st_size for path in model_folder("english").iterdir()) < 5_000_000
    assert Description.read(model_folder("english")).encoder.source.revision
    (tmp_path / "english").mkdir()
    assert model_folder("english") == Path("english")


def test_phones_and_word_times_of_real_speech(english, sample):
    pairs, misses = [], []
    for path in sorted((sample / "dr4-falr0").glob("sx*.wav"))[:3]:
        words = np.loadtxt(path.with_suffix(".wrd"), str)
        found = english.align(path, " ".join(words[:, 2]))
        assert not found.warnings
        misses += [[(w.start, w.end) for w in found.words] - words[:, :2].astype(int) / 16000]
        # Quiet, and at a telephone's rate.
        heard = english.transcribe(
            soxr.resample(soundfile.read(path)[0], 16000, 8000) / 100, rate=8000
        )
        both = path.with_suffix(".phn").read_text().split()[2::3], heard.text.split()
        pairs.append(
            [[p for p in map(fold_to_39, each) if p not in (None, "sil")] for each in both]
        )
    assert np.abs(np.concatenate(misses)).mean() < 0.025
    assert count_errors(pairs).per < 30


@pytest.mark.parametrize("level", [0.5, 4])
def test_a_word_under_a_noise_is_still_placed(english, sample, level):
    for path in sorted((sample / "dr4-falr0").glob("sx*.wav")):
        rows, samples = np.loadtxt(path.with_suffix(".wrd"), str), soundfile.read(path)[0]
        place = 1 + np.diff(rows[1:-1, :2].astype(int)).argmax()
        start, end = rows[place, :2].astype(int)
        samples[start:end] = np.random.default_rng(0).normal(0, level * samples.std(), end - start)
        words = english.align(samples, " ".join(rows[:, 2])).words
        assert [word.label for word in words] == rows[:, 2].tolist()
        assert start < 16000 * (words[place].start + words[place].end) / 2 < end


def test_no_phones_where_no_one_speaks(english):
    time = np.arange(3 * 16000) / 16000
    pitch = 220 * 2 ** (np.floor(3 * time) * 7 % 12 / 12)
    tune = sum(np.sin(2 * np.pi * n * pitch * time) / n for n in range(1, 7)) / 4
    for sound in (0 * time, np.random.default_rng(0).normal(0, 0.1, len(time)), tune):
        assert english.transcribe(sound).text == "sil"


@pytest.mark.usefixtures("english")
def test_it_aligns_a_corpus_and_starts_a_model(sample, tmp_path):
    for speaker in ("dr1-fvmh0", "dr1-mcpm0", "dr4-falr0"):
        (folder := tmp_path / "own" / speaker).mkdir(parents=True)
        for path in sorted((sample / speaker).glob("sx*.wav"))[:1]:
            soundfile.write(folder / path.name, *soundfile.read(path))
            words = path.with_suffix(".wrd").read_text().split()[2::3]
            (folder / f"{path.stem}.txt").write_text(" ".join(words))
    settings = ["align.model=english", "finetune.init=english", "finetune.batch_size=512"]
    settings += ["finetune.max_epochs=1", "finetune.epoch_frames=512", "finetune.rate=1e-4"]
    e = made.run_stages(tmp_path / "own", tmp_path, *settings)
    assert made.per(e) < 30
    assert "outside audio" in e.per_file("test").read_text()
    evaluate_corpus(
        model_folder("english"), str(tmp_path / "own"), tmp_path / "out", None, None, []
    )
    assert float((tmp_path / "out" / "per").read_text().split()[1]) < 20
