"""What is read off a study's runs."""

from typing import Any

import numpy as np
import pandas as pd

from asrdnn.arrays import Floats
from asrdnn.filenames import EPOCHS
from asrdnn.scoring.errors import Errors, count_errors
from asrdnn.studies.outcome import Outcome, StudyRun

GRADIENT_FRAMES = 32
SMALLEST_GRADIENT = 1e-8  # stands for zero, as in Zheng's figure 1


def errors_on_test(run: StudyRun) -> Errors:
    return count_errors(list(run.score("test").pairs().values()))


def kept_epoch(run: StudyRun) -> int:
    epochs = pd.read_csv(run.experiment.folder / EPOCHS)
    return int(epochs["epoch"][epochs["kept"] == 1].iloc[0])


def reconstruction_errors(run: StudyRun) -> list[float]:
    """Of each layer, at the end of its pre-training."""
    path = run.experiment.stack / EPOCHS
    return (
        list(pd.read_csv(path).groupby("layer")["reconstruction_error"].last())
        if path.exists()
        else []
    )


def log_gradients(run: StudyRun) -> list[Floats]:
    """log10 |dE/dw| of the weights between hidden layers, for single frames of the training set."""
    from asrdnn.folders.alignments import Alignments
    from asrdnn.folders.features import FeatureSet
    from asrdnn.folders.normalisation import Normalisation
    from asrdnn.folders.training_set import labelled
    from asrdnn.model.trained import TrainedModel
    from asrdnn.nnet.feedforward import FeedForward

    network = TrainedModel.load(run.experiment.folder).network
    if not isinstance(network, FeedForward):
        return []
    features = FeatureSet.open(run.experiment.feats / "train")
    aligned = Alignments.read(run.experiment.ali / "train", features)
    data = labelled(features, Normalisation.read(run.experiment.cmvn), aligned)
    frames = np.random.default_rng(0).choice(data.usable, GRADIENT_FRAMES)
    gradients = [network.hidden_gradients(data, frames[[index]]) for index in range(len(frames))]
    return [
        np.log10(np.maximum(np.abs(layer), SMALLEST_GRADIENT)).ravel()
        for layer in zip(*gradients, strict=True)
    ]


def _row(outcome: Outcome, run: StudyRun, table: str, place: dict[str, str]) -> dict[str, Any]:
    config = run.experiment.config
    row = {
        "table": table,
        **place,
        "seed": config.seed,
        "rate": config.finetune.rate,
        "experiment": run.experiment.name,
    }
    if not outcome.finished([run]):
        return row | {"status": "diverged"}
    errors = {
        f"reconstruction_error_{n}": error for n, error in enumerate(reconstruction_errors(run), 1)
    }
    figures = {
        "dev_per": round(run.per("dev"), 2),
        "test_per": round(run.per("test"), 2),
        "kept_epoch": kept_epoch(run),
        "caveats": "; ".join(run.score("test").caveats),
    }
    return row | {"status": "done"} | figures | errors


def results_table(outcome: Outcome) -> pd.DataFrame:
    rows = [
        _row(outcome, run, cell.table, cell.place) for cell, runs in outcome.runs for run in runs
    ]
    axes = list(dict.fromkeys(axis for cell, _ in outcome.runs for axis in cell.place))
    first = ["table", *axes, "seed", "rate", "status", "dev_per", "test_per", "kept_epoch"]
    table = pd.DataFrame(rows)
    return table.reindex(
        columns=[*first, *sorted(set(table.columns) - set(first), reverse=True)]
    ).convert_dtypes()
