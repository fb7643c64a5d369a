"""The content of files, read only if they were touched since a record described them."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

Stat = tuple[int, ...]

_known: dict[tuple[str, Stat], str] = {}
only_touched: dict["Fingerprint", "Fingerprint"] = {}  # as each was recorded, and as it is now


class Fingerprint(NamedTuple):
    path: str
    stat: Stat = ()
    sha256: str | None = None  # None for a file that is not there

    def remember(self) -> None:
        if self.sha256:
            _known[self.path, self.stat] = self.sha256

    def changed(self) -> bool:
        if self.stat and stat_of(self.path) == self.stat:
            return False
        now = fingerprint(self.path)
        if now.sha256 and now.sha256 == self.sha256:
            only_touched[self] = now
        return now.sha256 != self.sha256


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path | str) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def stat_of(path: str) -> Stat:
    """Empty for a file that is not there."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def fingerprint(file: Path | str) -> Fingerprint:
    path = os.fspath(file)
    key = path, stat_of(path)
    try:
        if key[1] and key not in _known:
            _known[key] = file_digest(path)
    except (FileNotFoundError, IsADirectoryError):
        return Fingerprint(path)
    return Fingerprint(*key, _known.get(key))
