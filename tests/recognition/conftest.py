import shutil

import made
import pytest
from click.testing import CliRunner

from asrdnn import Recognizer, atomic
from asrdnn.cli.main import cli


@pytest.fixture(scope="session")
def model(trained, tmp_path_factory):
    """The trained model, with a lexicon of its own."""
    folder = shutil.copytree(trained.folder, tmp_path_factory.mktemp("model") / "m")
    (folder / "lexicon.txt").write_text("".join(f"{w} {p}\n" for w, p in made.WORDS.items()))
    return folder


@pytest.fixture(scope="session")
def aligner(model):
    return Recognizer.load(model)


@pytest.fixture
def command(model, tmp_path_factory, monkeypatch):
    """`asrdnn NAME MODEL ...` in this process. Returns what it printed."""

    monkeypatch.setattr(atomic, "cache_folder", tmp_path_factory.mktemp("cache").joinpath)

    def run(name, *arguments, status=0, stdin=None):
        words = [name, *map(str, (model, *arguments))]
        done = CliRunner().invoke(cli, words, stdin, standalone_mode=False, catch_exceptions=False)
        assert (done.return_value or 0) == status
        return done.stdout

    return run
