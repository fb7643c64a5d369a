"""Default learning rates, chosen on dev. `docs/method.md` says how."""

import math

from asrdnn.settings import Config

_ADAMW_RATE = 0.004
_CE_RATES = {"sigmoid": 0.008, "relu": 0.001, "softplus": 0.002}
_RELATIVE_TO_CE = {"ce": 1.0, "sse": 4.0, "exp": 2.0}


def finetune_rate(config: Config) -> float:
    """For the gradient summed over a batch."""
    settings = config.finetune
    if settings.rate:
        return settings.rate
    if config.model.kind == "convolutional":
        return _ADAMW_RATE
    rate = _CE_RATES[config.model.activation] * _RELATIVE_TO_CE[settings.cost]
    if settings.cost == "exp":
        # An untrained network's squared error is about 1, so its deltas carry this factor.
        rate *= math.exp(min(-1 / settings.tau, 10))
    return rate


def pretrain_rate(config: Config) -> float:
    """For the batch's mean gradient, at the start of the schedule."""
    if config.pretrain.rate:
        return config.pretrain.rate
    if config.pretrain.method == "autoencoder":
        return {"ce": 0.02, "sse": 0.1, "exp": 0.04}[config.pretrain.cost]
    # The paper's 0.008 kills the units of a wide layer, whose curvature grows with their number.
    return min(0.008, 3 / config.model.units)
