"""The user's cache, for what takes long to work out and is the same each time."""

import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from filelock import FileLock

from asrdnn.fingerprints import digest_of, fingerprint
from asrdnn.layout import cache_folder
from asrdnn.progress import log
from asrdnn.reachability import code_of

_KEPT = 4  # of each kind; a large graph takes 200 MB
_LOCK, _CHECKSUM = ".lock", ".checksum"


def cached(kind: str, key: object, write: Callable[[Path], object]) -> Path:
    """A folder that `write` filled, now or earlier. `key` holds all the data that it depends on.

    After an edit to code that the module of `write` can reach, it is another folder. A damaged one
    is written again, and those that were used longest ago are deleted.
    """
    root = _writable(cache_folder(kind))
    folder = root / digest_of([key, code_of(write.__module__)])
    checksum = folder / _CHECKSUM
    with FileLock(root / _LOCK):
        if not checksum.exists() or checksum.read_bytes() != _checksum(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                write(folder)
            except BaseException:
                shutil.rmtree(folder)
                raise
            checksum.write_bytes(_checksum(folder))
        os.utime(folder)
        for old in sorted(root.glob("[!.]*"), key=os.path.getmtime)[:-_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def _checksum(folder: Path) -> bytes:
    return digest_of(
        {each.name: fingerprint(each).sha256 for each in folder.glob("[!.]*")}
    ).encode()


def _writable(root: Path) -> Path:
    try:
        root.mkdir(parents=True, exist_ok=True)
        (root / _LOCK).touch()
    except OSError as error:
        return Path(_stand_in(root, error.strerror).name)
    return root


@cache
def _stand_in(root: Path, cause: str) -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as the process."""
    log.info(f"{root}: {cause}, so this work is not kept. To keep it, set XDG_CACHE_HOME")
    return tempfile.TemporaryDirectory()
