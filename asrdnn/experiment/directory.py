"""An experiment in a work directory: its name, its folders and which stages are out of date."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from asrdnn.atomic import read_json
from asrdnn.config.loading import load_config
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import applied_config
from asrdnn.experiment.records import digest_of
from asrdnn.experiment.stages import STAGES
from asrdnn.settings import Config

CONFIG_FILE = "config.yaml"
SCORED_SETS = ("dev", "test")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Experiment:
    folder: Path
    config: Config

    @classmethod
    def open(cls, folder: Path) -> "Experiment":
        if not (folder / CONFIG_FILE).is_file():
            raise AsrdnnError(f"{folder}: not an experiment; give a folder under exp/")
        given, folder = Path(os.path.abspath(folder)), folder.resolve()
        # A link out of `exp` is to another disk, and the work directory is above the link.
        borrowed = given.is_symlink() and folder.parent.name == "exp"
        if given.parent.name == "exp" and not borrowed:
            folder = given.parents[1].resolve() / "exp" / given.name
        return cls(folder, load_config(folder / CONFIG_FILE))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def work(self) -> Path:
        return self.folder.parents[1]

    @property
    def data(self) -> Path:
        return self.jobs["prepare"].folder

    @property
    def feats(self) -> Path:
        return self.jobs["features"].folder

    @property
    def ali(self) -> Path:
        return self.jobs["align"].folder

    def per_file(self, subset: str) -> Path:
        return self.folder / f"decode_{subset}" / "per"

    def figures(self, subset: str) -> dict[str, float]:
        """The `per`, and the `low` and `high` ends of its interval."""
        return read_json(self.per_file(subset).with_suffix(".json"))

    @property
    def applied_config(self) -> Config:
        """The settings that fine-tuning uses. Stage 1 must have run."""
        return applied_config(self.jobs["finetune"])

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """A shared stage lies in a folder named for its settings and those of its inputs."""
        jobs: dict[str, Job] = {}
        for stage in STAGES.values():
            inputs = {name: jobs[name].folder for name in stage.inputs}
            settings = stage.settings(self.config, self.work)
            key = digest_of([settings, [path.name for path in inputs.values()]])
            if not stage.shared:
                folder = self.folder
            elif stage.name == "prepare":
                corpus = _plain(Path(self.config.corpus).name)[:40]
                folder = self.work / "data" / f"{corpus}-{key[:10]}"
            else:
                folder = self.work / "store" / f"{stage.name}-{key[:10]}"
            jobs[stage.name] = Job(stage, self.config, inputs, folder)
        return jobs

    def stale_stages(self, known: dict[Path, str | None] | None = None) -> dict[str, str]:
        """The reason for each stale stage. `known` spares checking a shared one twice."""
        known = {} if known is None else known
        stale: dict[str, str] = {}
        for name, job in self.jobs.items():
            if earlier := [STAGES[other] for other in job.inputs if other in stale]:
                stale[name] = f"{earlier[0]} is out of date"
                continue
            if job.folder / name not in known:
                known[job.folder / name] = job.why_stale()
            if reason := known[job.folder / name]:
                stale[name] = reason
        return stale

    def withdraw_pers(self) -> None:
        """Keep the old PER files, under a name that nothing takes for a result."""
        for path in map(self.per_file, SCORED_SETS):
            if path.exists():
                path.replace(path.with_name("stale_per"))


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text).replace("..", "_").strip("._-") or "_"


def check_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\][^/\\]*", name) or ".." in name or not name.isprintable():
        raise AsrdnnError(f"{name!r} cannot be a name: use no `/`, no `..` and no leading dot")
    return name


def default_name(corpus: str, config: str, overrides: Mapping[str, Any]) -> str:
    """Readable where it can be. What had to be left out of the name is hashed into it."""
    settings = [f"{key}-{value}" for key, value in sorted(overrides.items())]
    name = "_".join([Path(corpus).name, config, *settings])
    if _plain(name) == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{_plain(name)[:_LONGEST_NAME]}_{digest_of(name)[:6]}"
