"""Encoders by name, with a stand-in for the hub that fills its cache as the real one does."""

import hashlib
import os
from itertools import count

import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.nnet.encoders.encoder import Source

NAME, COMMIT, WEIGHTS, DAMAGED = "some/encoder", "c" * 40, b"weights", b"wei\0\0ts"
SOURCE = Source(NAME, COMMIT, hashlib.sha256(WEIGHTS).hexdigest())
# As a trained model asks for it, and as a preset does.
ASKING = pytest.mark.parametrize("ask", [SOURCE.folder, lambda: Source.find(NAME)[1]])


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Returns a function that caches weights by their commit."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    blob = tmp_path / "models--some--encoder/blobs" / SOURCE.sha256
    folder = tmp_path / "models--some--encoder/snapshots" / COMMIT
    hours = count()

    def cache(weights):
        if not folder.exists():
            folder.mkdir(parents=True)
            blob.parent.mkdir()
            (folder / "config.json").write_text("{}")
            (folder / "model.safetensors").symlink_to(blob)
        blob.write_bytes(weights)
        os.utime(blob, (0, 3600 * next(hours)))  # two writes may fall in one tick of the clock
        return folder

    return cache


@ASKING
def test_a_copy_cached_by_its_commit_is_found_and_read_only_once(offline, monkeypatch, ask):
    folder = offline(WEIGHTS)
    assert ask() == folder
    monkeypatch.delattr(hashlib, "file_digest")
    assert ask() == folder


@ASKING
def test_a_damaged_copy_is_fetched_again_or_refused(offline, monkeypatch, ask):
    def serve(weights):
        def download(*_, force_download, **__):
            return offline(weights if force_download else DAMAGED)

        monkeypatch.setattr("huggingface_hub.snapshot_download", download)

    assert offline(WEIGHTS) == ask()
    offline(DAMAGED)
    with pytest.raises(AsrdnnError, match=r"damaged.*hf download"):
        ask()
    serve(DAMAGED)
    with pytest.raises(AsrdnnError, match="checksum is wrong"):
        ask()
    serve(WEIGHTS)
    assert (ask() / "model.safetensors").read_bytes() == WEIGHTS


def test_a_home_that_cannot_be_written_in(offline, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert offline(WEIGHTS) == SOURCE.folder()


def test_no_network_and_no_copy(offline, tmp_path):
    with pytest.raises(AsrdnnError, match=r"hf download some/encoder .*encoder.name=FOLDER"):
        Source.find(NAME)
    with pytest.raises(AsrdnnError, match="neither a folder nor a hub name"):
        Source.find(str(tmp_path / "absent"))
