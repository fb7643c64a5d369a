"""A run with nothing to do must not repeat the work of looking at a large corpus."""

import hashlib
import os
import shutil
from collections import Counter

import made
import numpy as np
import pytest

from asrdnn import fingerprints
from asrdnn.experiment import corpus_survey, record
from asrdnn.kaldi.archives import write_archive


def test_an_untouched_corpus_is_not_listed_again(trained, monkeypatch):
    monkeypatch.setattr(corpus_survey, "list_corpus", lambda *_: pytest.fail("it was listed"))
    written = trained.data / "records" / "prepare_data.json"
    before = written.stat().st_mtime_ns
    made.run_step("prepare-data", "--config", trained.folder / "config.yaml", trained.data)
    assert made.due(trained.work) is None
    assert written.stat().st_mtime_ns == before


def test_a_copy_is_hashed_once_and_never_again(trained, tmp_path, monkeypatch):
    hashed, digest = Counter(), fingerprints.file_digest

    def counted(path):
        hashed[os.path.basename(path)] += 1
        return digest(path)

    monkeypatch.setattr(fingerprints, "file_digest", counted)
    work = shutil.copytree(trained.work, tmp_path / "copy")
    for _ in range(2):
        fingerprints._known.clear()  # as in a new process
        record._load.cache_clear()
        made.run_stages(
            trained.config.corpus, work, "normalise.cmvn=speaker", "decode.loglikes=true"
        )
        assert hashed["feats.ark"] == 3  # of train, dev and test


def test_a_large_archive_is_hashed_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_LARGE", 0)
    write_archive(tmp_path / "partial", [("a", np.eye(3, dtype="f4")), ("b", np.arange(4))])
    path = (tmp_path / "partial").rename(tmp_path / "feats.ark")
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert fingerprints.file_digest(path) == hashlib.sha256(path.read_bytes()).hexdigest()
    with path.open("ab") as stream:  # as when the archives of several jobs are merged
        stream.write(b"more")
    assert fingerprints.file_digest(path) == hashlib.sha256(path.read_bytes()).hexdigest()
