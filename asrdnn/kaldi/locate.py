"""Finding the files that Kaldi's tables and experiment folders point to."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from asrdnn.errors import AsrdnnError
from asrdnn.settings import AlignSettings


def resolve(name: str, table: Path) -> Path:
    """Kaldi reads a relative path from the recipe's folder, somewhere above the table."""
    folders = [*table.parents, Path.cwd()]
    return next(
        (folder / name for folder in folders if (folder / name).exists()), folders[0] / name
    )


def existing(paths: list[Path], setting: str) -> list[Path]:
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

    @property
    def tree(self) -> Path | None:
        path = self.model and self.model.with_name("tree")
        return path if path and path.is_file() else None

    def all(self) -> list[Path]:
        beside = filter(None, [self.model, self.phones, self.tree])
        return existing([*self.alignments, *beside], "align.source")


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
