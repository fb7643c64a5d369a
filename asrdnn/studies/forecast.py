"""Roughly how long runs will take, from their arithmetic and this machine's matrix products."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from asrdnn.cores import usable_cores
from asrdnn.corpus.prepare import training_seconds
from asrdnn.experiment.corpus_survey import corpus_listing
from asrdnn.experiment.directory import Experiment
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.nnet.kinds import KINDS
from asrdnn.nnet.kinds.base import Sizes
from asrdnn.nnet.schedules import layer_epochs
from asrdnn.settings import Config
from asrdnn.settings.data import DataSettings

START_UP_SECONDS = 7  # of a run's processes, on one core
EFFICIENCY = 0.6  # of a training step, against its bare products
_STATES = 183


def _operations_a_second() -> float:
    a = np.ones((256, 1024), np.float32)
    b = np.ones((1024, 1024), np.float32)
    seconds = []
    for _ in range(10):
        started = time.perf_counter()
        a @ b
        seconds.append(time.perf_counter() - started)
    return EFFICIENCY * 2 * a.size * len(b) / min(seconds)


@cache
def _training_frames(corpus: str, data: DataSettings, work: Path) -> int:
    listing = corpus_listing(corpus, data, work)
    return int(STANDARD_FRAMING.rate * training_seconds(listing, data))


def _operations(config: Config, frames: int) -> tuple[float, float]:
    """Of pre-training, at five products a weight, and of fine-tuning."""
    kind, features = KINDS[config.model.kind], config.features
    config = kind.for_training_set(config, frames / STANDARD_FRAMING.rate / 60)
    model, planes, context = config.model, features.deltas + 1, config.normalise.context
    sizes = Sizes(features.bins * planes, planes, context, _STATES)
    pretraining = 0.0
    if config.pretrain.method != "none":
        weights = [
            (2 * context + 1) * sizes.dims * model.units,
            *[model.units**2] * (model.layers - 1),
        ]
        drawn = min(frames, config.pretrain.epoch_frames or frames)
        pretraining = 10.0 * drawn * np.dot(layer_epochs(config), weights)
    return pretraining, (1 + config.align.passes) * kind.operations(config, sizes, frames)


def expected_seconds(experiments: Sequence[Experiment], jobs: int) -> float:
    stacks, finetuning = {}, 0.0
    for experiment in experiments:
        config = experiment.resolved
        frames = _training_frames(config.corpus, config.data, experiment.work)
        of_stack, of_model = _operations(config, frames)
        stacks[experiment.stack] = of_stack  # runs that share one pay once
        finetuning += of_model
    starting = START_UP_SECONDS * len(experiments) / min(jobs, usable_cores())
    return (sum(stacks.values()) + finetuning) / _operations_a_second() + starting
