"""Reading the text files that users bring."""

import gzip
import math
import zlib
from collections.abc import Iterator
from pathlib import Path

from asrdnn.errors import AsrdnnError

MAX_TEXT_BYTES = 1 << 30


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """The file's content, decompressed if its name ends in `.gz`."""
    try:
        if path.stat().st_size <= limit:
            with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
                if path.suffix != ".gz":
                    return bytes(stream.read())
                # Seeking measures what a small file would unpack to without holding it.
                if stream.seek(limit + 1) <= limit:
                    stream.seek(0)
                    return bytes(stream.read())
    except (OSError, EOFError, zlib.error) as error:
        raise AsrdnnError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    raise AsrdnnError(f"{path}: past the limit of {limit >> 20} MiB for such a file; split it")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        text = read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise AsrdnnError(f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8") from error
    if "\0" in text:
        raise AsrdnnError(f"{path}: holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    return text


def numbered_lines(path: Path, limit: int = MAX_TEXT_BYTES) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(read_text(path, limit).splitlines(), 1):
        if line.strip():
            yield number, line.strip()


def finite(text: str) -> float:
    """`float`, but "nan" and "inf" raise ValueError too."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value
