"""Default learning rates, how they change, and how long training runs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.networks import KINDS
from asrdnn.settings import Config, FinetuneSettings
from asrdnn.settings.fields import Choices

FINAL_RATE_SHARE = 1 / 8  # of pre-training: the paper's 0.008 falls to 0.001
MOMENTUM = (0.5, 0.9)
FEWEST_RBM_EPOCHS = 4  # a share of a short schedule would leave the weights near zero
HALVING_GAIN = 0.5  # points of dev frame accuracy
DECAY = 0.9
_ONE_CYCLE = ((0.0, 0.05, 0.3, 1.0), (0.01, 1.0, 1.0, 0.0))
_INIT_SHARE = 0.25  # of the default rate, for a network that has learned already
_UNITS = 512  # the width that a unit's rates are for; a wider layer takes a lower one
_NARROWEST = 128  # a still narrower layer hardly learns at a lower rate than this one's highest
_LARGEST_BATCH = 1024  # at the full rate; the sum over a larger one would diverge


def pretrain_rate(config: Config, layer: int) -> float:
    """For the batch's mean gradient, at the start of the schedule. `layer` counts from 0."""
    if config.pretrain.rate:
        return config.pretrain.rate
    if config.pretrain.method == "autoencoder":
        return {"ce": 0.02, "sse": 0.1, "exp": 0.04}[config.pretrain.cost]
    # The paper's 0.008 kills the units of a wide layer, whose curvature grows with their number.
    rate = min(0.008, 3 / config.model.units)
    return rate * ACTIVATIONS[config.model.activation].upper_rbm_factor if layer else rate


def rate_and_momentum(config: Config, layer: int, epoch: int) -> tuple[float, float]:
    """Both move in a line over `ramp_epochs`, then stay. `epoch` counts from 0."""
    ramp = [0, config.pretrain.ramp_epochs]
    share = np.interp(epoch, ramp, [1, FINAL_RATE_SHARE])
    momentum = np.interp(epoch, ramp, MOMENTUM)
    return pretrain_rate(config, layer) * float(share), float(momentum)


def layer_epochs(config: Config) -> list[int]:
    settings = config.pretrain
    epochs = [settings.first_epochs, *[settings.upper_epochs] * (config.model.layers - 1)]
    if settings.method == "autoencoder":
        return epochs
    share = ACTIVATIONS[config.model.activation].rbm_epoch_share
    return [max(math.ceil(count * share), min(count, FEWEST_RBM_EPOCHS)) for count in epochs]


def _descent_rate(config: Config) -> float:
    """For plain gradient descent on the cost summed over a batch."""
    settings, units = config.finetune, config.model.units
    unit, cost = ACTIVATIONS[config.model.activation], COSTS[settings.cost]
    rate = unit.sse_rate if cost.squared else unit.ce_rate
    width = max(units, _NARROWEST) / _UNITS
    # Where nothing bounds the step, narrow layers diverge, and random ones most easily.
    if cost.squared or unit.binary or not _NARROWEST <= units < _UNITS:
        rate /= math.sqrt(width)
    elif config.pretrain.method == "none":
        rate *= width**0.25
    return rate * min(1, _LARGEST_BATCH / settings.batch_size) * cost.rate_factor(settings.tau)


def finetune_rate(config: Config) -> float:
    share = _INIT_SHARE if config.finetune.init else 1
    return config.finetune.rate or share * (KINDS[config.model.kind].rate or _descent_rate(config))


def halving(settings: FinetuneSettings, accuracies: Sequence[float], steps: int) -> Floats:
    gains = np.diff([0.0, *accuracies])[settings.steady_epochs :]
    return np.full(steps, 0.5 ** int((gains < HALVING_GAIN).sum()))


def decay(settings: FinetuneSettings, accuracies: Sequence[float], steps: int) -> Floats:
    return np.full(steps, DECAY ** max(0, len(accuracies) - settings.steady_epochs))


def one_cycle(settings: FinetuneSettings, accuracies: Sequence[float], steps: int) -> Floats:
    done = (len(accuracies) + np.arange(steps) / steps) / settings.max_epochs
    return np.interp(done, *_ONE_CYCLE)


@dataclass(frozen=True)
class Schedule:
    # The share of the rate at each step of the epoch after those with these dev accuracies.
    shares: Callable[[FinetuneSettings, Sequence[float], int], Floats]
    planned: bool = False  # to end at `max_epochs`: the last epoch is kept, and no more can follow


SCHEDULES = Choices(
    "finetune.schedule",
    halving=Schedule(halving),
    decay=Schedule(decay),
    one_cycle=Schedule(one_cycle, planned=True),
)
