"""Finding the files that Kaldi's tables and experiment folders point to."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.tables import read_table
from asrdnn.settings import AlignSettings


def resolve(name: str, table: Path) -> Path:
    """Kaldi reads a relative path from the recipe's folder, somewhere above the table."""
    folders = [*table.parents, Path.cwd()]
    return next(
        (folder / name for folder in folders if (folder / name).exists()), folders[0] / name
    )


def _feature_tables(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if tables := sorted([*source.glob("feats.scp"), *source.glob("*/feats.scp")]):
        return tables
    raise AsrdnnError(f"features.scp: no feats.scp in {source} or its subfolders")


def read_feature_index(source: Path) -> dict[str, tuple[Path, int]]:
    """Each utterance's archive and offset, from a `feats.scp` or a folder of data directories."""
    index: dict[str, tuple[Path, int]] = {}
    find = cache(resolve)
    for table in _feature_tables(source):
        for key, value in read_table(table).items():
            if value.endswith("|") or value.startswith("|"):
                raise AsrdnnError(f"{table}: {key} is a command; write an archive with copy-feats")
            if not (match := re.fullmatch(r"(.+):([0-9]{1,18})", value)):
                raise AsrdnnError(f"{table}: expected `{key} archive:offset`")
            entry = find(match[1], table), int(match[2])
            if index.setdefault(key, entry) != entry:
                raise AsrdnnError(f"{table}: duplicate key {key}, which another feats.scp has too")
    return index


def feature_files(source: Path) -> list[Path]:
    archives = {archive for archive, _ in read_feature_index(source).values()}
    return _existing([*_feature_tables(source), *sorted(archives)], "features.scp")


def _existing(paths: list[Path], setting: str) -> list[Path]:
    for path in paths:
        if not path.is_file():
            raise AsrdnnError(f"{setting}: {path} is needed, and is not there")
    return paths


@dataclass(frozen=True)
class AlignmentFiles:
    kind: Literal["ctm", "transition_ids", "states"]
    alignments: list[Path]
    model: Path | None

    @property
    def phones(self) -> Path | None:
        return self.model and self.model.with_name("phones.txt")

    def all(self) -> list[Path]:
        return _existing(
            [*self.alignments, *filter(None, [self.model, self.phones])], "align.source"
        )


def alignment_files(settings: AlignSettings) -> AlignmentFiles:
    source = Path(settings.source or "")
    if ".ctm" in map(str.lower, source.suffixes) or source.name == "ctm":
        return AlignmentFiles("ctm", [source], None)
    model = (source if source.is_dir() else source.parent) / "final.mdl"
    if settings.kaldi_model:
        model = Path(settings.kaldi_model)
    if source.is_dir():
        archives = sorted(source.glob("ali.*.gz")) or [source / "ali.1.gz"]
        return AlignmentFiles("transition_ids", archives, model)
    if not (settings.kaldi_model or model.exists()):
        return AlignmentFiles("states", [source], None)
    numbered = re.fullmatch(r"ali\.\d+\.gz", source.name)
    return AlignmentFiles("transition_ids" if numbered else "states", [source], model)
