"""Writes that leave either the old file or the whole new one."""

import csv
import filecmp
import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from asrdnn.errors import AsrdnnError
from asrdnn.layout import cache_folder
from asrdnn.progress import log
from asrdnn.textfiles import read_text

FORMAT_VERSION = 1


def move_into_place(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as stream:
        os.fsync(stream.fileno())
    source.replace(target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        move_into_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def set_aside(path: Path, advice: str = "") -> None:
    """Keep a file that may be the user's work, under the name that `cp --backup` would give."""
    names = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
    free = (name for name in names if not name.exists() or filecmp.cmp(name, path, shallow=False))
    kept = path.replace(next(free))
    log.warning(f"warning: the {path.name} that was there is now {kept}{advice}")


def write_bytes(path: Path, content: bytes) -> bool:
    """Write unless the file holds just this already. Returns whether it wrote."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return False
    with replacing(path) as partial:
        partial.write_bytes(content)
    return True


def write_among_users_files(path: Path, content: bytes, origin: str) -> None:
    """A different file is set aside, unless it is just as we last wrote it from the same `origin`.

    What was written is noted in the cache. Without that note, every file counts as the user's.
    """

    def signed(data: bytes) -> bytes:
        return hashlib.sha256(os.fsencode(origin) + data).digest()

    note = cache_folder("written") / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    noted = note.read_bytes() if os.access(note, os.R_OK) else b""
    if path.is_file() and (there := path.read_bytes()) != content and signed(there) != noted:
        set_aside(path)
    write_bytes(path, content)
    with suppress(OSError):
        write_bytes(note, signed(content))


def write_text(path: Path, text: str) -> bool:
    return write_bytes(path, text.encode("utf-8"))


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1) + "\n")


def check_version(path: Path, version: object) -> None:
    if str(version) != str(FORMAT_VERSION):
        raise AsrdnnError(
            f"{path}: format version {version}, but this asrdnn reads version {FORMAT_VERSION}; "
            "upgrade asrdnn"
        )


class DamagedFile(AsrdnnError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: missing or damaged; restore it, or run the recipe again")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(read_text(path)))
        version = content.pop("format_version")
    except (AsrdnnError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise DamagedFile(path) from error
    check_version(path, version)
    return content


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())
