"""The content of files, read only if they were touched since a record described them."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

Stat = tuple[int, ...]

_LARGE = 1 << 25  # bytes; a smaller file could be written twice within one tick of the clock

_just_written: dict[Stat, str] = {}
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
        known = _just_written.get(_identity(stream))
        return known or hashlib.file_digest(stream, "sha256").hexdigest()


def _identity(stream: IO[bytes]) -> Stat:
    """It outlasts a renaming, but no change of the content."""
    status = os.fstat(stream.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def write_hashed(path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    """A large file is hashed while it is made, so that its record need not read it again."""
    total = hashlib.sha256()
    with path.open("wb") as stream:
        for piece in pieces:
            total.update(piece)
            stream.write(piece)
        stream.flush()
        if stream.tell() > _LARGE:
            _just_written[_identity(stream)] = total.hexdigest()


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
