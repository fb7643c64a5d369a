"""Roughly how long runs will take, from their arithmetic and this machine's matrix products."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from asrdnn.corpus.prepare import training_seconds
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.stages import corpus_listing
from asrdnn.experiment.supervisor import usable_cores
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.nnet.schedules import chunk_epoch_frames, layer_epochs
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
    """Of pre-training, at five products a weight, and of fine-tuning, at three."""
    config = config.for_training_set(frames)
    model, features = config.model, config.features
    inputs = (2 * config.normalise.context + 1) * features.bins * (features.deltas + 1)
    weights = [inputs * model.units, *[model.units**2] * (model.layers - 1)]
    pretraining = 0.0
    if config.pretrain.method != "none":
        drawn = min(frames, config.pretrain.epoch_frames or frames)
        pretraining = 10.0 * drawn * np.dot(layer_epochs(config), weights)
    if model.kind == "convolutional":
        front = 9 * model.channels**2 * features.bins // 4 * (model.front_layers + 1)
        frames = chunk_epoch_frames(frames)
        weights = [(front + 3 * model.units**2 * model.layers) * model.members]
    drawn = min(frames, config.finetune.epoch_frames or frames) * config.finetune.max_epochs
    return pretraining, 6.0 * drawn * (sum(weights) + model.units * _STATES)


def expected_seconds(experiments: Sequence[Experiment], jobs: int) -> float:
    stacks, finetuning = {}, 0.0
    for experiment in experiments:
        config = experiment.config
        frames = _training_frames(config.corpus, config.data, experiment.work)
        of_stack, of_model = _operations(config, frames)
        stacks[experiment.jobs["pretrain"].folder] = of_stack  # runs that share one pay once
        finetuning += of_model
    starting = START_UP_SECONDS * len(experiments) / min(jobs, usable_cores())
    return (sum(stacks.values()) + finetuning) / _operations_a_second() + starting
