"""Reading the text files that users bring."""

import csv
import gzip
import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import webencodings

from asrdnn.errors import AsrdnnError

MAX_TEXT_BYTES = 1 << 30
SEPARATORS = "\t;|,"  # the comma is last, since it also stands in sentences and in numbers
CLOCK = r"(?:[0-9]{1,4}:)?[0-9]{1,3}:[0-9]{1,2}(?:[.,][0-9]{1,7})?"

_LONGEST_LINE = 100_000  # the csv module refuses a longer cell
_AS_TEXT = "and not plain text; save it as UTF-8 text"
_DOCUMENTS = {
    b"{\\rtf": f"an RTF document, {_AS_TEXT}",
    b"%PDF-": f"a PDF document, {_AS_TEXT}",
    b"PK\x03\x04": f"a Word, Excel, OpenDocument or ZIP file, {_AS_TEXT}",
    b"\xd0\xcf\x11\xe0": f"a Word or Excel document, {_AS_TEXT}",
    b"ooBinaryFile": 'a binary file of Praat\'s; open it there and choose "Save as text file"',
}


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
    return decoded(read_bytes(path, limit), path)


def decoded(content: bytes, path: Path) -> str:
    """UTF-8, or UTF-16 with a byte-order mark, as Praat and Excel save it."""
    for signature, refusal in _DOCUMENTS.items():
        if content.startswith(signature):
            raise AsrdnnError(f"{path}: {refusal}")
    try:
        text: str = webencodings.decode(content, "utf-8", "strict")[0]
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


def streamed_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The same of UTF-8 that may be too large for memory."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as text:
            yield from ((n, line) for n, line in enumerate(map(str.strip, text), 1) if line)
    except UnicodeDecodeError as error:
        raise AsrdnnError(f"{path}: not UTF-8 text; save it as that") from error
    except (OSError, EOFError, zlib.error) as error:
        raise AsrdnnError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line of a table, without a spreadsheet's quotes."""
    return next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True))


def guess_separator(lines: Sequence[str], separators: str = SEPARATORS) -> str | None:
    """The mark that parts most of the lines into cells, if there is one.

    Of several, it is the one that gives the most lines the same number of cells, or else the first.
    """
    evenness = {}
    for mark in separators:
        widths = Counter(len(cells_of(line, mark)) for line in lines if mark in line)
        del widths[1]  # the mark stood between quotes
        if 2 * widths.total() > len(lines):
            evenness[mark] = max(widths.values())
    return max(evenness, key=evenness.__getitem__, default=None)


def finite(text: str) -> float:
    """`float`, but "nan" and "inf" raise ValueError too."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def seconds_of(time: str) -> float:
    """`83.5`, `83,5` or `1:23.5`."""
    fields = reversed(time.replace(",", ".").split(":"))
    return sum(finite(field) * 60.0**place for place, field in enumerate(fields))


def as_id(name: str) -> str:
    """As a table's first column must have it, with no space."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name))
