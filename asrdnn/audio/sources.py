"""The bytes behind a line of `wav.scp`: a file, an entry of an archive, or a command's output."""

import io
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from asrdnn.audio import decoding as containers
from asrdnn.errors import AsrdnnError

# Commands and decoders write temporary files, which are kept for a recording's other segments.
_KEPT_BYTES = 1 << 30
_KEPT_FILES = 64
_kept: dict[Hashable, "_Part"] = {}


class _Part(io.RawIOBase):
    """Some bytes of a file, as a file with a position of its own."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self.file, self._start, self.size, self._at = file, start, size, 0

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self.size - self._at))
        read = os.pread(self.file.fileno(), wanted, self._start + self._at)
        buffer[: len(read)] = read
        self._at += len(read)
        return len(read)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, (0, self._at, self.size)[whence] + offset)
        return self._at


def split_offset(source: str) -> tuple[str, str]:
    """`wav.ark:4` is `wav.ark` and `:4`, unless a file has that very name."""
    entry = re.fullmatch(r"(.+)(:[0-9]{1,18})", source) if ":" in source else None
    return (entry[1], entry[2]) if entry and not os.path.exists(source) else (source, "")


def source_files(source: str) -> list[Path]:
    return list(map(Path, source_names(source)))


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
    states = [path.stat() for path in source_files(source)]
    return source, os.getcwd(), *((each.st_ino, each.st_size, each.st_mtime_ns) for each in states)


@contextmanager
def opened(source: str, allow_pipe: bool) -> Iterator[str | io.RawIOBase]:
    """A path or a stream, in a format that soundfile reads."""
    name, offset = split_offset(source)
    if allow_pipe and source.endswith("|"):
        yield _made_once(source, lambda out: _run(source, out))
    elif not os.path.isfile(name):
        raise AsrdnnError(f"{name}: no such audio file")
    elif offset:
        with open(name, "rb") as archive:
            yield _entry(archive, int(offset[1:]), source)
    elif containers.is_container(Path(name)):
        yield _made_once(source, lambda out: containers.decode(Path(name), out))
    else:
        yield name


def _made_once(source: str, write: Callable[[IO[bytes]], None]) -> _Part:
    key = version(source)
    if (made := _kept.pop(key, None)) is None:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed when the last reader lets go)
        write(file)
        made = _Part(file, 0, file.seek(0, os.SEEK_END))
    while len(_kept) >= _KEPT_FILES or sum(each.size for each in _kept.values()) > _KEPT_BYTES:
        del _kept[next(iter(_kept))]
    _kept[key] = made
    return _Part(made.file, 0, made.size)


def _run(source: str, out: IO[bytes]) -> None:
    command = ["bash", "-o", "pipefail", "-c", source[:-1]]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise AsrdnnError(f"`{source}` failed with status {done.returncode}: {said}")
    out.write(done.stdout)


def _entry(archive: IO[bytes], offset: int, source: str) -> _Part:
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
    return _Part(archive, offset, size)
