import logging
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import made
import pytest
import torch

from asrdnn.errors import AsrdnnError
from asrdnn.nnet.encoders.encoder import Source

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _log_everything(caplog):
    caplog.set_level(logging.INFO, "asrdnn")


@pytest.fixture(scope="session")
def test_data():
    if not os.environ.get("ASRDNN_TEST_DATA"):
        pytest.skip("ASRDNN_TEST_DATA does not name the TIMIT sample and Kaldi's reference files")
    return Path(os.environ["ASRDNN_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def sample(test_data):
    return test_data / "corpora" / "timit-sample"


@pytest.fixture(scope="session")
def reference(test_data):
    return test_data / "kaldi-reference"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Not to be changed: `own_corpus` is for that."""
    return made.make_timit(tmp_path_factory.mktemp("clean") / "tones")


@pytest.fixture
def own_corpus(corpus, tmp_path):
    return shutil.copytree(corpus, tmp_path / "tones")


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    return made.run_stages(corpus, tmp_path_factory.mktemp("work"), *made.OWN)


@pytest.fixture
def work(trained, tmp_path):
    """A copy of a work directory with the finished experiment `e`."""
    return shutil.copytree(trained.work, tmp_path / "work")


@pytest.fixture(scope="session")
def _warm_python():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        script, address = made.ROOT / "tests/warm.py", f"{folder}/socket"
        call = shlex.join([sys.executable, "-IS", str(script), address])
        (python := Path(folder, "python")).write_text(
            f'#!/bin/sh\ncase "$*" in "-P -m asrdnn "* | "-m asrdnn "*) exec {call} "$@" ;; esac\n'
            f'exec {shlex.quote(sys.executable)} "$@"\n'
        )
        Path(folder, "asrdnn").write_text(f'#!/bin/sh\nexec {call} -m asrdnn "$@"\n')
        for name in ("python", "asrdnn"):
            Path(folder, name).chmod(0o755)
        command, pipe = [sys.executable, "-P", script, address], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=made.environment()) as server:
            assert server.stdout.readline() == b"ready\n"
            yield str(python)


@pytest.fixture
def warm(_warm_python, monkeypatch):
    """Scripts and commands start at once: see warm.py. `made.COLD` exempts one of them."""
    monkeypatch.setattr(made, "PYTHON", _warm_python)


@pytest.fixture
def program():
    def find(name):
        return shutil.which(name) or pytest.skip(f"{name} is not on PATH")

    return find


@pytest.fixture(scope="session")
def downloaded():
    """Gives back the name of a model on the hub, and skips the test if it cannot be had."""

    def fetch(name, more=()):
        try:
            Source.find(name, more=more)
        except AsrdnnError as error:
            if "cannot be downloaded" not in str(error):
                raise
            pytest.skip(f"{name} is not cached, and there is no network")
        return name

    return fetch


@pytest.fixture(scope="session")
def timit(sample, tmp_path_factory):
    """The TIMIT sample, aligned by its own phone times."""
    return made.run_stages(sample, tmp_path_factory.mktemp("timit"), last=3)
