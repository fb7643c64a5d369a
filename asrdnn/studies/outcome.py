"""One run of a study, what is measured on it, and the outcome of them all."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from asrdnn.arrays import Floats
from asrdnn.atomic import write_text
from asrdnn.errors import AsrdnnError, TrainingDiverged
from asrdnn.experiment.chain import stale_behind
from asrdnn.experiment.code import Code
from asrdnn.experiment.config import save_config
from asrdnn.experiment.directory import SCORED_SETS, Experiment
from asrdnn.experiment.record import contents, load_record, record_path
from asrdnn.filenames import EPOCHS
from asrdnn.fingerprints import digest_of
from asrdnn.layout import recipe_root, script_environment
from asrdnn.results.status import Result, Score
from asrdnn.settings import Config
from asrdnn.settings.portable import portable_settings
from asrdnn.studies.definition import Cell, Study

GRADIENT_FRAMES = 32
SMALLEST_GRADIENT = 1e-8  # stands for zero, as in Zheng's figure 1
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
    config: Config = field(compare=False)  # the folder's name stands for it

    @classmethod
    def of(cls, config: Config, folder: Path, seed: int, rate: float | None) -> "StudyRun":
        """Named by its settings, so that a cell which two tables have is run once."""
        finetune = config.finetune.model_copy(update={"rate": rate and float(f"{rate:.3g}")})
        config = config.model_copy(update={"seed": seed, "finetune": finetune})
        key = digest_of(portable_settings(config.flat(omit_defaults=True), folder))[:10]
        name = f"{config.model.activation}-{config.finetune.cost}-seed{seed}-{key}"
        return cls(folder / "exp" / name, config)

    @property
    def experiment(self) -> Experiment:
        """It is not kept, since running it decides which shared folders it has."""
        return Experiment(self.folder, self.config)

    def status(self, sound: set[Path]) -> str | None:
        """Either "done" or "diverged", or None if it has to run."""
        if {"dev", "test"} <= Result.of(self.folder, sound).scores.keys():
            return "done"
        return "diverged" if _still_diverges(self.experiment) else None

    def execute(self, threads: int) -> str:
        name, work = self.folder.name, self.experiment.work
        log, config = (work / "log" / f"{name}.{suffix}" for suffix in ("log", "yaml"))
        save_config(config, self.config)
        command = ["bash", str(recipe_root() / "steps" / "study_run.sh"), str(log)]
        options = [f"--config={config}", f"--exp={name}", f"--work={work}"]
        variables = {"ASRDNN_IN_STUDY": "1", "ASRDNN_STUDY_THREADS": str(threads)}
        status = subprocess.call([*command, *options], env=script_environment(variables))
        if status == TrainingDiverged.exit_status:
            mark_diverged(self.experiment)
            return "diverged"
        if status:
            said = log.read_text("utf-8", "replace").rpartition("error: ")[2].strip()[-2000:]
            raise AsrdnnError(f"{said}\nThe study stopped at {name}; its log is {log}")
        return "done"

    def score(self, subset: str = "test") -> Score:
        return Score(self.experiment.per_file(subset).parent)

    def per(self, subset: str) -> float:
        return self.score(subset).per

    def kept_epoch(self) -> int:
        epochs = pd.read_csv(self.folder / EPOCHS)
        return int(epochs["epoch"][epochs["kept"] == 1].iloc[0])

    def reconstruction_errors(self) -> dict[int, float]:
        """Of each layer, from 1, at the end of its pre-training."""
        if not (path := self.experiment.stack / EPOCHS).exists():
            return {}
        return dict(enumerate(pd.read_csv(path).groupby("layer")["reconstruction_error"].last(), 1))

    def log_gradients(self) -> list[Floats]:
        """log10 |dE/dw| of the weights between hidden layers, for single training frames."""
        from asrdnn.folders.normalisation import Normalisation
        from asrdnn.folders.training_set import AlignedSet, labelled
        from asrdnn.model.trained import TrainedModel
        from asrdnn.nnet.feedforward import FeedForward

        experiment, network = self.experiment, TrainedModel.load(self.folder).network
        if not isinstance(network, FeedForward):
            return []
        train = AlignedSet.open(experiment.feats / "train", experiment.ali / "train")
        data = labelled(train.features, Normalisation.read(experiment.cmvn), train.aligned)
        frames = np.random.default_rng(0).choice(data.usable, GRADIENT_FRAMES)
        gradients = [network.hidden_gradients(data, frame) for frame in frames[:, None]]
        return [
            np.log10(np.maximum(np.abs(layer), SMALLEST_GRADIENT)).ravel()
            for layer in zip(*gradients, strict=True)
        ]


@dataclass(frozen=True)
class Outcome:
    """A study with all its runs."""

    study: Study
    trials: dict[Config, list[StudyRun]]
    chosen: dict[Config, StudyRun]
    runs: list[tuple[Cell, list[StudyRun]]]
    diverged: set[StudyRun]

    def csv(self) -> str:
        table = pd.DataFrame([self._row(cell, run) for cell, runs in self.runs for run in runs])
        axes = dict.fromkeys(axis for cell, _ in self.runs for axis in cell.place)
        first = ["table", *axes, "seed", "rate", "status", "dev_per", "test_per", "kept_epoch"]
        rest = sorted(set(table.columns) - set(first), reverse=True)
        return str(table.reindex(columns=[*first, *rest]).convert_dtypes().to_csv(index=False))

    def _row(self, cell: Cell, run: StudyRun) -> dict[str, object]:
        row: dict[str, object] = {"table": cell.table, **cell.place, "experiment": run.folder.name}
        row |= {"seed": run.config.seed, "rate": run.config.finetune.rate}
        if run in self.diverged:
            return row | {"status": "diverged"}
        row |= {f"{subset}_per": round(run.per(subset), 2) for subset in SCORED_SETS}
        row |= {f"reconstruction_error_{n}": e for n, e in run.reconstruction_errors().items()}
        caveats = "; ".join(run.score().caveats)
        return row | {"status": "done", "kept_epoch": run.kept_epoch(), "caveats": caveats}
