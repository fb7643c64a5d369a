"""Work directories as releases left them. Never remake an archive: add one for a new format."""

import tarfile
from pathlib import Path

import made
import numpy as np
import pytest

from asrdnn import Recognizer
from asrdnn.experiment.directory import Experiment
from asrdnn.kaldi.tables import read_token_table
from asrdnn.layout import copy_recipe
from asrdnn.legacy.upgrade import upgrade


@pytest.fixture(params=["format1"])
def stored_work(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture(params=["feedforward", "convolutional"])
def stored(request, stored_work):
    return Experiment.open(stored_work / "exp" / request.param)


def test_it_is_current_and_decodes_as_it_did(stored):
    per = stored.per_file("test").read_text()
    stored.per_file("test").unlink()
    made.asrdnn("run", "--work", stored.work, "--exp", stored.name, "--stage", "6")
    assert stored.per_file("test").read_text() == per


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
