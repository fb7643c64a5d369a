"""The bytes of a recording: a file, an entry of an archive, a command's output or a stream."""

import os
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Self, TypeVar, cast

from asrdnn.audio.containers import Bytes, has_true_header
from asrdnn.errors import AsrdnnError

# Commands and FFmpeg write temporary files, which are kept for a recording's other segments.
# Each is closed when its last reader lets go.
_KEPT_BYTES = 1 << 30
_KEPT_FILES = 64
_kept: dict[Hashable, Bytes | None] = {}  # None for a file that is read where it lies
_keeping = threading.Lock()
_Made = TypeVar("_Made", bound=Bytes | None)


class Streamed(str):
    """A source that is no file: a name for messages, which carries what a stream held."""

    data: Bytes

    def __new__(cls, stream: IO[bytes], name: str) -> Self:
        source, file = super().__new__(cls, name), TemporaryFile()  # noqa: SIM115
        shutil.copyfileobj(stream, file)
        source.data = Bytes(file)
        return source


class _Decoded(Bytes):
    notes: list[str]


def split_offset(source: str) -> tuple[str, str]:
    """`wav.ark:4` is `wav.ark` and `:4`, unless a file has that very name."""
    entry = re.fullmatch(r"(.+)(:[0-9]{1,18})", source) if ":" in source else None
    return (entry[1], entry[2]) if entry and not os.path.exists(source) else (source, "")


def source_names(source: str) -> list[str]:
    """Of a command, those that it names by absolute paths."""
    if not source.endswith("|"):
        return [split_offset(source)[0]]
    try:
        words = shlex.split(source[:-1])
    except ValueError:
        return []  # running it will say what is wrong
    return [word for word in words if os.path.isabs(word) and os.path.isfile(word)]


def version(source: str) -> Hashable:
    """It changes when a file of the source does."""
    if isinstance(source, Streamed):
        return source.data
    states = map(os.stat, source_names(source))
    return source, os.getcwd(), *((each.st_ino, each.st_size, each.st_mtime_ns) for each in states)


@contextmanager
def opened(source: str, allow_pipe: bool) -> Iterator[tuple[str | Bytes, list[str]]]:
    """A path or a stream that libsndfile reads to its end, and FFmpeg's notes on it."""
    name, offset = split_offset(source)
    if isinstance(source, Streamed):
        yield _readable(source, source.data)
    elif allow_pipe and source.endswith("|"):
        yield _readable(source, _made_once((version(source), "output"), lambda: _run(source)))
    elif not os.path.isfile(name):
        raise AsrdnnError(f"{name}: no such audio file")
    else:
        with open(name, "rb", buffering=0) as file:
            if offset:
                yield _readable(source, _entry(file, int(offset[1:]), source))
            else:
                yield _readable(source, Bytes(file), name)


def _readable(source: str, data: Bytes, path: str = "") -> tuple[str | Bytes, list[str]]:
    def make() -> _Decoded | None:
        if has_true_header(data, source):
            return None
        from asrdnn.audio.ffmpeg import decode  # av is slow to import

        notes = decode(data, source, file := TemporaryFile())  # noqa: SIM115
        decoded = _Decoded(file)
        decoded.notes = notes
        return decoded

    decoded = _made_once(version(source), make)
    return (decoded.part(), decoded.notes) if decoded else (path or data.part(), [])


def _made_once(key: Hashable, make: Callable[[], _Made]) -> _Made:
    with _keeping:
        if key in _kept:
            _kept[key] = _kept.pop(key)
            return cast(_Made, _kept[key])
    made = make()
    with _keeping:
        while len(_kept) >= _KEPT_FILES or sum(e.size for e in _kept.values() if e) > _KEPT_BYTES:
            del _kept[next(iter(_kept))]
        _kept[key] = made
    return made


def _run(source: str) -> Bytes:
    command = ["bash", "-o", "pipefail", "-c", source[:-1]]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise AsrdnnError(f"`{source}` failed with status {done.returncode}: {said}")
    (file := TemporaryFile()).write(done.stdout)  # noqa: SIM115
    return Bytes(file)


def _entry(archive: IO[bytes], offset: int, source: str) -> Bytes:
    """A WAV file as Kaldi's `wav-copy` stores it, or any audio as ESPnet does through kaldiio."""
    head = os.pread(archive.fileno(), 16, offset)
    if head.startswith(b"RIFF"):
        size = 8 + int.from_bytes(head[4:8], "little")
    elif head.startswith(b"AUDIO") and len(head) > 5:
        offset, size = offset + 6 + head[5], int.from_bytes(head[6 : 6 + head[5]], "little")
    else:
        raise AsrdnnError(f"{source}: no audio starts there; write wav.scp and its archive again")
    if offset + size > os.fstat(archive.fileno()).st_size:
        raise AsrdnnError(f"{source}: the archive is cut off; copy it again")
    return Bytes(archive, offset, size)
