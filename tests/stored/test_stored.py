"""Work directories as releases left them. Never remake an archive: add one for a new format."""

import os
import shutil
import tarfile
from pathlib import Path

import made
import numpy as np
import pytest

from asrdnn import Recognizer
from asrdnn.experiment.choice import with_shared_folders
from asrdnn.experiment.directory import SHARED, Experiment
from asrdnn.kaldi.tables import read_token_table
from asrdnn.layout import copy_recipe
from asrdnn.migrations import upgrade
from asrdnn.migrations.adoption import Adoption
from asrdnn.migrations.format1 import OldExperiment
from asrdnn.results.status import collect_results

pytestmark = pytest.mark.usefixtures("warm")


def unpacked(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def _as_released(monkeypatch):
    """In a clone, changes that are not committed would count as a user's edits."""
    monkeypatch.setenv("GIT_DIR", os.devnull)
    made.forget_the_release()


@pytest.fixture
def stored_work(tmp_path):
    return unpacked("format1", tmp_path)


@pytest.fixture
def copies(stored_work):
    """With what `asrdnn init` and `asrdnn export` wrote beside it."""
    return unpacked("format1-copies", stored_work)


@pytest.fixture
def format2(tmp_path):
    """Three experiments, an export of `words`, and the `init` copy that ran them."""
    return unpacked("format2", tmp_path)


@pytest.fixture(params=["feedforward", "convolutional"])
def stored(request, stored_work):
    return Experiment.open(stored_work / "exp" / request.param)


def untouched(work):
    return {path: path.read_bytes() for path in work.glob("exp/*/model.*")}


def test_it_is_current_with_no_training_and_decodes_as_it_did(stored_work):
    models = untouched(stored_work)
    pers = {path: path.read_text() for path in stored_work.glob("exp/*/decode_*/per")}
    upgrade(stored_work)
    said = made.asrdnn("run", "--work", stored_work, "--exp", "feedforward").stderr
    assert said.count("up to date") == 14
    for name in ("feedforward", "convolutional"):
        assert made.due(stored_work, name=name) is None
        made.decode_again(stored_work / "exp" / name)
    assert {path: path.read_text() for path in pers} == pers
    assert untouched(stored_work) == models
    assert not list(stored_work.rglob("*~"))


def test_an_upgrade_that_is_killed_starts_again(stored_work, monkeypatch):
    def kill(self, job):
        raise KeyboardInterrupt

    for step in ("align", "tune", "score"):
        with monkeypatch.context() as patch:
            patch.setattr(Adoption, step, kill)
            with pytest.raises(KeyboardInterrupt):
                upgrade(stored_work)
    upgrade(stored_work)
    assert [result.why_no_per for result in collect_results(stored_work)] == [None, None]


def test_features_that_were_deleted_are_made_again_and_the_model_is_kept(stored_work):
    models, folder = untouched(stored_work), stored_work / "exp/feedforward"
    shutil.rmtree(OldExperiment(Experiment.open(folder)).folders["features"])
    upgrade(stored_work)
    upgrade(stored_work, folder)
    assert made.due(stored_work, name="feedforward") is None
    assert untouched(stored_work) == models


def test_what_was_out_of_date_stays_so(stored_work):
    config = stored_work / "exp/feedforward/config.yaml"
    config.write_text(config.read_text().replace("dropout: 0.2", "dropout: 0.1"))
    upgrade(stored_work)
    assert made.due(stored_work, name="feedforward") == 5
    assert made.due(stored_work, name="convolutional") is None


def test_its_exported_model_has_the_same_per(copies):
    (data,) = copies.glob("data/*/test")
    made.run_step("decode", copies / "exported", data, copies / "out")
    made.run_step("score", data, copies / "out")
    old, new = (copies / folder / "per" for folder in ("exp/feedforward/decode_test", "out"))
    assert new.read_text().splitlines()[:4] == old.read_text().splitlines()[:4]


def test_its_init_copy_says_how_to_go_on(copies):
    done = made.run([copies / "recipe/run.sh", "--work", copies, "--exp", "feedforward"], status=1)
    assert "asrdnn init" in done.stderr


def test_its_model_hears_what_it_heard(stored):
    recordings = sorted((stored.work / "corpora/demo/TEST").rglob("*.WAV"))
    recognizer = Recognizer.load(stored.folder).for_speaker(recordings)
    heard = [recognizer.transcribe(each).text.split() for each in recordings]
    assert heard == list(read_token_table(stored.folder / "decode_test/phones.txt").values())
    every_tenth = Recognizer.load(stored.folder).posteriors(recordings[0])[::10]
    np.testing.assert_allclose(every_tenth, np.load(stored.work / f"{stored.name}.npy"), rtol=1e-2)


def test_it_stays_current_when_asrdnn_is_installed_elsewhere(stored, tmp_path, monkeypatch):
    copy_recipe(tmp_path / "elsewhere")
    monkeypatch.setenv("ASRDNN_ROOT", str(tmp_path / "elsewhere"))
    upgrade(stored.work)
    assert made.due(stored.work, name=stored.name) is None
    (tmp_path / "elsewhere/recipes/timit/phones.tsv").write_text("edited")
    assert made.due(stored.work, name=stored.name) == 0


@pytest.mark.parametrize("name", ["feedforward", "convolutional", "words"])
def test_an_experiment_of_format_2_is_current_and_hears_what_it_heard(format2, name):
    assert made.due(format2, name=name) is None
    recording = min((format2 / "corpora/tones/TEST").rglob("*.WAV"))
    every_tenth = Recognizer.load(format2 / "exp" / name).posteriors(recording)[::10]
    np.testing.assert_allclose(every_tenth, np.load(format2 / f"{name}.npy"), 1e-2, 1e-6)


def test_an_init_copy_of_format_2_trains_nothing_and_decodes_as_it_did(format2):
    models, wer = untouched(format2), format2 / "exp/words/decode_test/wer"
    command, before = (
        [format2 / "recipe/run.sh", "--work", format2, "--exp", "words"],
        wer.read_text(),
    )
    assert made.run(command).stderr.count("up to date") == 16
    assert "%WER" in made.run([*command, "--stage", "7"]).stdout
    made.decode_again(format2 / "exp/words")
    assert wer.read_text().splitlines()[0] == before.splitlines()[0]
    assert untouched(format2) == models


def test_an_export_of_format_2_hears_words_and_aligns_them(format2):
    recognizer, recording = (
        Recognizer.load(format2 / "exported"),
        next(format2.rglob("take 24.wav")),
    )
    words = made.speak(24)[0]
    assert recognizer.transcribe(recording, words=True).text.lower().split() == words
    assert [each.label for each in recognizer.align(recording, " ".join(words)).words] == words


def test_a_new_experiment_leaves_the_stored_folders_alone(format2):
    old = Experiment.open(format2 / "exp/feedforward")
    new = with_shared_folders(Experiment(format2 / "exp/new", old.config))
    assert [kind for kind in SHARED if new.shared(kind).exists()] == []
    assert all(with_shared_folders(old).shared(kind).exists() for kind in SHARED)
