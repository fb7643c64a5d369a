"""A study file: a base preset, tables of cells that differ along axes, and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import (
    DEFAULT_PRESET,
    describe_invalid,
    dotted,
    find_yaml,
    load_config,
    parse_overrides,
    read_yaml,
)
from asrdnn.experiment.directory import check_name
from asrdnn.layout import recipe_root
from asrdnn.progress import log
from asrdnn.settings import Config
from asrdnn.settings.fields import Grid, Listed, Positive, Section

MAX_CELLS = 10_000
OWN_RATE_AXES = ("model.activation", "finetune.cost")
Measure = Literal["per", "epochs", "reconstruction", "gradients"]


class Table(Section):
    title: str = ""
    set: dict[str, Any] = Field(default_factory=dict)
    axes: dict[str, Grid[str]] = Field(min_length=1)
    show: Listed[Measure] = ("per",)
    rate_from: dict[str, str] | None = None  # every cell takes the rate that this one chose
    published: dict[Measure, dict[str, str]] = Field(default_factory=dict)


class StudyFile(Section):
    title: str = ""
    base: str = DEFAULT_PRESET
    seeds: int = Field(3, ge=1, le=1000)
    set: dict[str, Any] = Field(default_factory=dict)
    rate_factors: Grid[Positive] = (0.4, 1.0, 2.5)
    axes: dict[str, Grid[str]] = Field(default_factory=dict)
    tables: dict[str, Table] = Field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    table: str
    place: dict[str, str]  # its value on each axis
    config: Config
    tuner: Config | None  # the cell whose runs on dev choose this one's rate
    shares_rate: bool  # takes the tuner's very rate, not its factor on the cell's own default

    @property
    def label(self) -> str:
        return " ".join(self.place.values())


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    tables: dict[str, Table]
    cells: list[Cell]
    seeds: list[int]
    rate_factors: tuple[float, ...]


def load_study(name: str, corpus: str | None, seeds: int | None, overrides: Sequence[str]) -> Study:
    """Every cell's settings are checked here, before any is run."""
    path = find_yaml(name, recipe_root() / "conf" / "studies")
    try:
        file = StudyFile.model_validate(read_yaml(path))
    except ValidationError as error:
        raise AsrdnnError(f"{path}: {describe_invalid(error)}") from error
    tables = ({"main": Table(axes=file.axes)} if file.axes else {}) | file.tables
    if not tables:
        raise AsrdnnError(f"{path}: a study needs `axes` or `tables`")
    base = find_yaml(file.base, recipe_root() / "conf", path.parent)
    given = parse_overrides(overrides)
    common = dotted(file.set, path.parent, path) | given
    if corpus is not None:
        common |= dotted({"corpus": corpus}, Path(), "--corpus")

    def settings_of(fixed: dict[str, Any], place: dict[str, str]) -> Config:
        return load_config(base, fixed | dotted(place, path.parent, path))

    cells: list[Cell] = []
    for key, table in tables.items():
        if "seed" in table.axes:
            raise AsrdnnError(f"{path}: `seed` cannot be an axis; give the number of `seeds`")
        own = dotted(table.set, path.parent, path)
        if kept := sorted(given.keys() & {*own, *table.axes}):
            log.warning(f"warning: the table {key} keeps its own {', '.join(kept)}")
        fixed = common | own
        for values in product(*table.axes.values()):
            place = dict(zip(table.axes, values, strict=True))
            config = settings_of(fixed, place)
            tuned = table.rate_from or {k: place[k] for k in OWN_RATE_AXES if k in place}
            tuner = None if config.finetune.rate else settings_of(fixed, tuned)
            cells.append(Cell(key, place, config, tuner, table.rate_from is not None))
            if len(cells) > MAX_CELLS:
                raise AsrdnnError(f"{path}: past the limit of {MAX_CELLS:,} cells")
    first = cells[0].config.seed
    numbers = list(range(first, first + (seeds or file.seeds)))
    return Study(
        check_name(path.stem), file.title or path.stem, tables, cells, numbers, file.rate_factors
    )
