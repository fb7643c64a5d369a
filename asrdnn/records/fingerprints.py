"""The content of files, read only if they were touched since a record described them."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

Stat = tuple[int, ...]

_known: dict[tuple[str, Stat], str] = {}


class Fingerprint(NamedTuple):
    path: str
    stat: Stat = ()
    sha256: str | None = None  # None for a file that is not there

    def remember(self) -> None:
        if self.sha256:
            _known[self.path, self.stat] = self.sha256

    def changed(self) -> bool:
        return fingerprint(self.path).sha256 != self.sha256


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path | str) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(file: Path | str) -> Fingerprint:
    path = os.fspath(file)
    try:
        status = os.stat(path)
        stat = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (path, stat) not in _known:
            _known[path, stat] = file_digest(path)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return Fingerprint(path)
    return Fingerprint(path, stat, _known[path, stat])
