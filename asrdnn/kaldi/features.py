"""Features made elsewhere: the entries of a `feats.scp`, and their matrices."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.kaldi.archives import read_matrix
from asrdnn.kaldi.tables import existing, match_ids, read_table, resolve

Range = tuple[int, int] | None  # the first and the last, or all

_RANGE = r"(?:([0-9]{1,9}):([0-9]{1,9})|:)"
_ENTRY = re.compile(rf"(.+?)(?::([0-9]{{1,18}}))?(?:\[{_RANGE}(?:,{_RANGE})?\]|(?<!\]))")
_SPARE_ROWS = 3  # Kaldi lets a range pass the last row by so many, since segment times are rounded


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
