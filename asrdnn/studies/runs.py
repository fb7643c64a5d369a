"""One run of a study, and the record of them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.config.loading import save_config
from asrdnn.config.portable import portable_settings
from asrdnn.errors import DIVERGED_EXIT_STATUS, AsrdnnError
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.records import digest_of
from asrdnn.experiment.supervisor import run_script
from asrdnn.layout import recipe_root
from asrdnn.settings import Config
from asrdnn.studies.definition import Cell, Study


@dataclass(frozen=True)
class Run:
    experiment: Experiment

    @classmethod
    def of(cls, config: Config, folder: Path, seed: int, rate: float | None) -> "Run":
        """Named by its settings, so that a cell which two tables have is run once."""
        finetune = config.finetune.model_copy(update={"rate": rate and float(f"{rate:.3g}")})
        config = config.model_copy(update={"seed": seed, "finetune": finetune})
        key = digest_of(portable_settings(config.flat(omit_defaults=True), folder))[:10]
        name = f"{config.model.activation}-{config.finetune.cost}-seed{seed}-{key}"
        return cls(Experiment(folder / "exp" / name, config))

    @property
    def log(self) -> Path:
        return self.experiment.work / "log" / f"{self.experiment.name}.log"

    def _inputs(self) -> str:
        return digest_of([job.identity for job in self.experiment.jobs.values()])

    def status(self, known: dict[Path, str | None]) -> str | None:
        """Either "done" or "diverged", or None if it has to run."""
        stale = self.experiment.stale_stages(known)
        marker = self.experiment.folder / "diverged"
        if not stale:
            return "done"
        unchanged = (
            "prepare" not in stale and marker.exists() and marker.read_text() == self._inputs()
        )
        return "diverged" if unchanged else None

    def per(self, subset: str) -> float:
        return self.experiment.figures(subset)["per"]

    def execute(self, threads: int) -> str:
        experiment, config = self.experiment, self.log.with_suffix(".yaml")
        save_config(config, experiment.config)
        arguments = [f"--config={config}", f"--exp={experiment.name}", f"--work={experiment.work}"]
        variables = {"ASRDNN_IN_STUDY": "1", "ASRDNN_STUDY_THREADS": str(threads)}
        status = run_script(
            recipe_root() / "steps" / "study_run.sh", [str(self.log), *arguments], variables
        )
        if status == DIVERGED_EXIT_STATUS:
            write_text(experiment.folder / "diverged", self._inputs())
            return "diverged"
        if status:
            said = self.log.read_text("utf-8", "replace").rpartition("error: ")[2].strip()[-2000:]
            raise AsrdnnError(
                f"{said}\nThe study stopped at {experiment.name}; its log is {self.log}"
            )
        return "done"


@dataclass(frozen=True)
class Outcome:
    """A study with all its runs."""

    study: Study
    trials: dict[Config, list[Run]]
    chosen: dict[Config, Run]
    runs: list[tuple[Cell, list[Run]]]
    diverged: set[str]

    def finished(self, runs: Iterable[Run]) -> list[Run]:
        return [run for run in runs if run.experiment.name not in self.diverged]
