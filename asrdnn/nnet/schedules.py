"""Default learning rates, how they change, and how long training runs."""

import math
from collections.abc import Sequence

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.nnet.kinds import KINDS
from asrdnn.settings import Config, FinetuneSettings

_INIT_SHARE = 0.25  # of the default rate, for a network that has learned already
# Unbounded units give the next layer larger inputs than the features were, and sigmoids smaller.
_UPPER_RBM_FACTORS = {"sigmoid": 5, "relu": 0.4, "softplus": 0.4}


def finetune_rate(config: Config) -> float:
    share = _INIT_SHARE if config.finetune.init else 1
    return config.finetune.rate or share * KINDS[config.model.kind].default_rate(config)


def pretrain_rate(config: Config, layer: int) -> float:
    """For the batch's mean gradient, at the start of the schedule. `layer` counts from 0."""
    if config.pretrain.rate:
        return config.pretrain.rate
    if config.pretrain.method == "autoencoder":
        return {"ce": 0.02, "sse": 0.1, "exp": 0.04}[config.pretrain.cost]
    # The paper's 0.008 kills the units of a wide layer, whose curvature grows with their number.
    rate = min(0.008, 3 / config.model.units)
    return rate * _UPPER_RBM_FACTORS[config.model.activation] if layer else rate


FINAL_RATE_SHARE = 1 / 8  # the paper's 0.008 falls to 0.001
MOMENTUM = (0.5, 0.9)
RELU_EPOCH_SHARE = 1 / 8  # the paper's 15 and 5 epochs, against 120 and 40
RELU_FEWEST_EPOCHS = 4  # an eighth of a short schedule would leave the weights near zero
HALVING_GAIN = 0.5  # points of dev frame accuracy
DECAY = 0.9
_ONE_CYCLE = ((0.0, 0.05, 0.3, 1.0), (0.01, 1.0, 1.0, 0.0))


def layer_epochs(config: Config) -> list[int]:
    settings = config.pretrain
    epochs = [settings.first_epochs, *[settings.upper_epochs] * (config.model.layers - 1)]
    if config.model.activation == "relu" and settings.method != "autoencoder":
        return [
            max(math.ceil(count * RELU_EPOCH_SHARE), min(count, RELU_FEWEST_EPOCHS))
            for count in epochs
        ]
    return epochs


def rate_and_momentum(config: Config, layer: int, epoch: int) -> tuple[float, float]:
    """Both move in a line over `ramp_epochs`, then stay. `epoch` counts from 0."""
    ramp = [0, config.pretrain.ramp_epochs]
    share = np.interp(epoch, ramp, [1, FINAL_RATE_SHARE])
    momentum = np.interp(epoch, ramp, MOMENTUM)
    return pretrain_rate(config, layer) * float(share), float(momentum)


def rate_shares(settings: FinetuneSettings, accuracies: Sequence[float], steps: int) -> Floats:
    """For each step of the epoch that follows those with these dev accuracies."""
    name, done = settings.schedule_name, len(accuracies)
    if name == "one_cycle":
        return np.interp((done + np.arange(steps) / steps) / settings.max_epochs, *_ONE_CYCLE)
    if name == "decay":
        share = DECAY ** max(0, done - settings.steady_epochs)
    else:
        gains = np.diff([0.0, *accuracies])[settings.steady_epochs :]
        share = 0.5 ** int((gains < HALVING_GAIN).sum())
    return np.full(steps, share)
