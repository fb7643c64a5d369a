"""Kaldi archives of matrices and integer vectors, and the `feats.scp` that points into them.

kaldiio believes any header and unpickles `PKL` entries, so it is handed only entries that have
been checked here.
"""

import io
import mmap
import re
import struct
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, cast

import kaldiio
import numpy as np
from kaldiio.compression_header import kTwoByteAuto
from kaldiio.matio import read_matrix_or_vector

from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.fingerprints import write_hashed
from asrdnn.kaldi.tables import existing, match_ids, read_table, resolve
from asrdnn.textfiles import read_bytes

MAX_MATRIX_VALUES = 100_000_000
MATRIX_HEADER_BYTES = 15  # of a float32 matrix
TWO_BYTE_HEADER = struct.Struct("<6xff8x")  # gives the lowest value, and the range
_BINARY = b"\0B"
_KEY = re.compile(rb"\s*([^\s\0]+)(?:[ \t]|(?=\r?\n)|\Z)")
_ONLY_SPACE = re.compile(rb"\s*\Z")
_SIZED_INT = np.dtype([("size", "i1"), ("value", "<i4")])
# The header's layout, and the bytes of each value and of each column's own header.
_MATRIX_TYPES = {
    b"FM ": ("<xixi", 4, 0),
    b"DM ": ("<xixi", 8, 0),
    b"CM ": ("<8xii", 1, 8),
    b"CM2 ": ("<8xii", 2, 0),
    b"CM3 ": ("<8xii", 1, 0),
}
_RANGE = r"(?:([0-9]{1,9}):([0-9]{1,9})|:)"
_ENTRY = re.compile(rf"(.+?)(?::([0-9]{{1,18}}))?(?:\[{_RANGE}(?:,{_RANGE})?\]|(?<!\]))")
_SPARE_ROWS = 3  # Kaldi lets a range pass the last row by so many, since segment times are rounded

Range = tuple[int, int] | None  # the first and the last, or all


def write_archive(
    path: Path, entries: Iterable[tuple[str, Floats | Ints]], two_byte: bool = False
) -> dict[str, int]:
    """Write a binary archive, and return each entry's offset as an scp file gives it.

    With `two_byte`, a matrix is compressed to Kaldi's CM2: 16-bit steps over its own range.
    """
    offsets = {}

    def pieces() -> Iterator[bytes | memoryview]:
        end = 0
        for key, array in entries:
            name, (header, values) = f"{key} ".encode(), _binary(array, two_byte)
            offsets[key] = end + len(name)
            end = offsets[key] + len(header) + values.nbytes
            yield from (name + header, values)

    write_hashed(path, pieces())
    return offsets


def _binary(array: Floats | Ints, two_byte: bool) -> tuple[bytes, memoryview]:
    """An entry, in two pieces. kaldiio would write integers one at a time, and copy a matrix."""
    if array.dtype.kind in "iu":
        items = np.empty(len(array) + 1, _SIZED_INT)
        items["size"], items["value"][0], items["value"][1:] = 4, len(array), array
        return _BINARY, items.view(np.uint8).data
    if array.dtype == np.float32 and array.ndim == 2 and not two_byte:
        shape = struct.pack("<bibi", 4, array.shape[0], 4, array.shape[1])
        return _BINARY + b"FM " + shape, array.ravel().data
    stream = io.BytesIO()
    kaldiio.save_mat(
        stream, array, compression_method=kTwoByteAuto if two_byte and array.size else None
    )
    return b"", stream.getbuffer()


def _refuse_pickle(start: bytes, where: str) -> None:
    if start.startswith(b"PKL"):
        raise AsrdnnError(f"{where}: a PKL entry could run code; write it as a Kaldi archive")


def read_matrix(stream: BinaryIO, where: str) -> Floats:
    """The matrix at the stream's position: binary, compressed or text."""
    start = stream.tell()
    head = stream.read(32)
    _refuse_pickle(head, where)
    stream.seek(start)
    if head.lstrip(b" ").startswith(b"["):
        return _read_text_matrix(stream, where)
    kind = next((kind for kind in _MATRIX_TYPES if head.startswith(_BINARY + kind)), None)
    if kind is None:
        raise AsrdnnError(f"{where}: not a Kaldi matrix; is the archive truncated, or the scp old?")
    layout, value_bytes, column_bytes = _MATRIX_TYPES[kind]
    header_bytes = len(_BINARY + kind) + struct.calcsize(layout)
    rows, columns = struct.unpack_from(layout, head.ljust(32, b"\0"), len(_BINARY + kind))
    if not (0 <= rows * columns <= MAX_MATRIX_VALUES and min(rows, columns) >= 0):
        raise AsrdnnError(
            f"{where}: claims {rows} x {columns} values, past the limit of {MAX_MATRIX_VALUES:,}"
        )
    size = header_bytes + rows * columns * value_bytes + columns * column_bytes
    if stream.seek(0, io.SEEK_END) < start + size:
        raise AsrdnnError(f"{where}: the archive is truncated; copy or write it again")
    stream.seek(start)
    try:
        with np.errstate(all="ignore"):
            return np.asarray(read_matrix_or_vector(stream))
    except (AssertionError, ValueError) as error:
        raise AsrdnnError(f"{where}: the matrix is damaged; copy or write it again") from error


def _read_text_matrix(stream: BinaryIO, where: str) -> Floats:
    rows = []
    while line := stream.readline():
        if values := line.replace(b"[", b" ").replace(b"]", b" ").split():
            rows.append(values)
        if b"]" in line:
            try:
                return np.array(rows, dtype=np.float64, ndmin=2)
            except ValueError as error:
                raise AsrdnnError(f"{where}: the rows are not numbers of one count") from error
    raise AsrdnnError(f"{where}: the archive is truncated; copy or write it again")


def _entries(path: Path, content: bytes | mmap.mmap, stream: BinaryIO) -> Iterator[tuple[str, str]]:
    """Each key, with the stream left at its value, which the caller must read."""
    seen = set()
    if content[:3] == b"\xef\xbb\xbf":
        stream.seek(3)
    while not _ONLY_SPACE.match(content, stream.tell()):
        if not (match := _KEY.match(content, stream.tell())):
            raise AsrdnnError(f"{path}: not a Kaldi archive at byte {stream.tell()}")
        key = match[1].decode("utf-8", "replace")
        if key in seen:
            raise AsrdnnError(f"{path}: duplicate key {key}; keep one entry for each utterance")
        seen.add(key)
        stream.seek(match.end())
        yield key, f"{path}, entry {key[:80]}"


def read_matrices(path: Path) -> dict[str, Floats]:
    content = read_bytes(path)
    stream = io.BytesIO(content)
    return {key: read_matrix(stream, where) for key, where in _entries(path, content, stream)}


def read_int_vectors(path: Path) -> dict[str, Ints]:
    """Text or binary, and gzip if the name ends in `.gz`.

    Binary vectors in a plain file stay on disk, so such a file may have any size.
    """
    content: bytes | mmap.mmap
    if path.suffix != ".gz" and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        stream = cast(BinaryIO, content)
    else:
        stream = io.BytesIO(content := read_bytes(path))
    vectors = {}
    for key, where in _entries(path, content, stream):
        start = stream.tell()
        _refuse_pickle(content[start : start + 3], where)
        try:
            if content[start : start + len(_BINARY)] == _BINARY:
                vectors[key] = _binary_ints(content, start + len(_BINARY))
                stream.seek(start + len(_BINARY) + _SIZED_INT.itemsize * (len(vectors[key]) + 1))
            else:
                vectors[key] = np.array(stream.readline().strip(b"[] \t\r\n").split(), np.int32)
        except (ValueError, OverflowError) as error:
            raise AsrdnnError(f"{where}: truncated, or not a vector of integers") from error
    return vectors


def _binary_ints(content: bytes | mmap.mmap, start: int) -> Ints:
    count = int(np.frombuffer(content, _SIZED_INT, 1, start)["value"][0])
    items = np.frombuffer(content, _SIZED_INT, max(count, 0) + 1, start)
    if count < 0 or (items["size"] != 4).any():
        raise ValueError
    return items["value"][1:]


@dataclass(frozen=True)
class FeatureEntry:
    """`feats.ark:13[0:99,0:12]` is an archive, an offset, and ranges of rows and of columns."""

    archive: Path
    offset: int
    rows: Range
    columns: Range


def _tables(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if tables := sorted([*source.glob("feats.scp"), *source.glob("*/feats.scp")]):
        return tables
    raise AsrdnnError(f"features.scp: no feats.scp in {source} or its subfolders")


def _index(source: Path) -> dict[str, FeatureEntry]:
    index: dict[str, FeatureEntry] = {}
    find = cache(resolve)
    for table in _tables(source):
        for key, value in read_table(table).items():
            if value.endswith("|") or value.startswith("|"):
                raise AsrdnnError(f"{table}: {key} is a command; write an archive with copy-feats")
            if not (match := _ENTRY.fullmatch(value)):
                raise AsrdnnError(
                    f"{table}: expected `{key} archive:offset`, and perhaps rows such as [0:99]"
                )
            rows, columns = (
                (int(match[n]), int(match[n + 1])) if match[n] else None for n in (3, 5)
            )
            entry = FeatureEntry(find(match[1], table), int(match[2] or 0), rows, columns)
            if index.setdefault(key, entry) != entry:
                raise AsrdnnError(f"{table}: duplicate key {key}, which another feats.scp has too")
    return index


def feature_files(source: Path) -> list[Path]:
    archives = {entry.archive for entry in _index(source).values()}
    return existing([*_tables(source), *sorted(archives)], "features.scp")


def find_features(source: Path, keys: Collection[str]) -> dict[str, FeatureEntry]:
    """An entry for each of `keys`, from a `feats.scp` or a folder of data directories."""
    index = _index(source)
    found = {ours: index[theirs] for theirs, ours in match_ids(index, set(keys)).items()}
    example = f", such as {next(iter(index))}," if index else ""
    raise_together(
        f"features.scp: the ids in {source}{example} must be those of stage 0",
        [f"{key} is not there" for key in keys if key not in found],
    )
    return found


def read_feature(key: str, entry: FeatureEntry) -> Floats:
    where = f"{entry.archive}, entry {key}"
    with existing([entry.archive], "features.scp")[0].open("rb") as stream:
        stream.seek(entry.offset)
        matrix = read_matrix(stream, where)
    for axis, (span, spare) in enumerate([(entry.rows, _SPARE_ROWS), (entry.columns, 0)]):
        if span:
            (first, last), size = span, matrix.shape[axis]
            if not first <= last < size + spare:
                raise AsrdnnError(
                    f"{where}: the range {first}:{last} does not lie in its {size} "
                    f"{('rows', 'columns')[axis]}; correct feats.scp"
                )
            matrix = matrix.take(range(first, min(last + 1, size)), axis)
    if not matrix.size or not np.isfinite(matrix).all():
        raise AsrdnnError(f"{entry.archive}: {key} is empty, NaN or infinite; compute it again")
    return matrix
