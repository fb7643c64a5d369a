"""One run of a study, and the outcome of them all."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.errors import DIVERGED_EXIT_STATUS, AsrdnnError
from asrdnn.experiment.chain import stale_behind
from asrdnn.experiment.code import Code
from asrdnn.experiment.config import save_config
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.record import contents, load_record, record_path
from asrdnn.fingerprints import digest_of
from asrdnn.layout import recipe_root
from asrdnn.results.scores import Score
from asrdnn.results.status import Result
from asrdnn.runner.companion import run_script
from asrdnn.settings import Config
from asrdnn.settings.portable import portable_settings
from asrdnn.studies.definition import Cell, Study

_DIVERGED = "diverged"
_STEPS = ("make_features", "compute_cmvn", "align", "train_fmllr", "pretrain", "finetune", "tune")


def _corpus(experiment: Experiment) -> str | None:
    """A digest of the corpus as it is now. The run's name stands for its settings."""
    record = load_record(record_path(experiment.data, "prepare_data"))
    if record is None or stale_behind([record], experiment):
        return None
    return digest_of([sorted(contents(record.inputs).values()), contents(record.outputs)])


def mark_diverged(experiment: Experiment) -> None:
    code = [vars(Code(step).as_it_is_now()) for step in _STEPS]
    write_text(experiment.folder / _DIVERGED, f"{_corpus(experiment) or ''}\n{json.dumps(code)}")


def _still_diverges(experiment: Experiment) -> bool:
    if not (marker := experiment.folder / _DIVERGED).exists():
        return False
    corpus, _, code = marker.read_text().partition("\n")
    edited = (Code(**own).edited() for own in json.loads(code or "[]"))
    return corpus == _corpus(experiment) and not any(edited)


@dataclass(frozen=True)
class StudyRun:
    folder: Path
    config: Config

    @property
    def experiment(self) -> Experiment:
        """It is not kept, since running it decides which shared folders it has."""
        return Experiment(self.folder, self.config)

    @classmethod
    def of(cls, config: Config, folder: Path, seed: int, rate: float | None) -> "StudyRun":
        """Named by its settings, so that a cell which two tables have is run once."""
        finetune = config.finetune.model_copy(update={"rate": rate and float(f"{rate:.3g}")})
        config = config.model_copy(update={"seed": seed, "finetune": finetune})
        key = digest_of(portable_settings(config.flat(omit_defaults=True), folder))[:10]
        name = f"{config.model.activation}-{config.finetune.cost}-seed{seed}-{key}"
        return cls(folder / "exp" / name, config)

    @property
    def log(self) -> Path:
        return self.experiment.work / "log" / f"{self.experiment.name}.log"

    def status(self, sound: set[Path]) -> str | None:
        """Either "done" or "diverged", or None if it has to run."""
        if {"dev", "test"} <= Result.of(self.experiment.folder, sound).scores.keys():
            return "done"
        return "diverged" if _still_diverges(self.experiment) else None

    def score(self, subset: str) -> Score:
        return Score(self.experiment.per_file(subset).parent)

    def per(self, subset: str) -> float:
        return self.score(subset).per

    def execute(self, threads: int) -> str:
        experiment, config = self.experiment, self.log.with_suffix(".yaml")
        save_config(config, experiment.config)
        arguments = [f"--config={config}", f"--exp={experiment.name}", f"--work={experiment.work}"]
        variables = {"ASRDNN_IN_STUDY": "1", "ASRDNN_STUDY_THREADS": str(threads)}
        status = run_script(
            recipe_root() / "steps" / "study_run.sh", [str(self.log), *arguments], variables
        )
        if status == DIVERGED_EXIT_STATUS:
            mark_diverged(self.experiment)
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
    trials: dict[Config, list[StudyRun]]
    chosen: dict[Config, StudyRun]
    runs: list[tuple[Cell, list[StudyRun]]]
    diverged: set[str]

    def finished(self, runs: Iterable[StudyRun]) -> list[StudyRun]:
        return [run for run in runs if run.experiment.name not in self.diverged]
