"""The settings that a step was given, and the experiment that they belong to."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import DEFAULT_PRESET, load_config, parse_overrides
from asrdnn.experiment.directory import CONFIG_FILE, Experiment
from asrdnn.experiment.script import Stale
from asrdnn.model.description import with_init
from asrdnn.settings import Config


class MissingInputs(AsrdnnError):
    def __init__(self, missing: list[Stale]) -> None:
        super().__init__(f"{missing[0].reason}; {missing[0].step}.sh writes it")
        self.missing = missing


def require(files: Mapping[Path, str]) -> None:
    """Each file must be there. Its value is the step that writes such files."""
    lacking = {path: step for path, step in files.items() if not path.exists()}
    if lacking:
        raise MissingInputs(
            [Stale(step, path.parent, f"{path} is missing") for path, step in lacking.items()]
        )


@dataclass(frozen=True)
class Context:
    config: Config
    experiment: Experiment | None = None  # whose `config.yaml` it is
    given: bool = True  # False for the defaults, where a model's own settings win
    jobs: int = 1
    command: tuple[str, ...] = ()  # that started the step, if it can be given again for each job

    @classmethod
    def of(cls, experiment: Experiment) -> "Context":
        return cls(experiment.resolved, experiment)

    @classmethod
    def load(cls, source: str | None, overrides: Sequence[str] = ()) -> "Context":
        path = Path(os.path.abspath(source or DEFAULT_PRESET))
        if path.name == CONFIG_FILE and path.parent.parent.name == "exp" and not overrides:
            return cls.of(Experiment.open(path.parent))
        config = load_config(source or DEFAULT_PRESET, parse_overrides(overrides))
        return cls(with_init(config), given=bool(source or overrides))

    def work_directory(self, out: Path) -> Path:
        """The folder that moves with `out`, so that paths inside it are stored relative."""
        if self.experiment and out.is_relative_to(self.experiment.work):
            return self.experiment.work
        found = (each for each in out.parents[:-1] if any(each.glob(f"exp/*/{CONFIG_FILE}")))
        return next(found, Path.cwd() if out.is_relative_to(Path.cwd()) else out)

    def governs(self, out: Path) -> bool:
        """Whether a change to the experiment's config outdates what is written in `out`."""
        if self.experiment is None:
            return False
        own = self.experiment.folder
        return out.is_relative_to(own) or not out.is_relative_to(own.parent)
