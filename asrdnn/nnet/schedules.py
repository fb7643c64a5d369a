"""How long pre-training and fine-tuning run, and how their rates change."""

import math
from collections.abc import Sequence

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.nnet.rates import pretrain_rate
from asrdnn.settings import Config, FinetuneSettings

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
