"""Default learning rates, chosen on dev. `docs/method.md` says how."""

import math

from asrdnn.settings import Config

_ADAMW_RATE = 0.006
_UNITS = 512  # the width that the next rates are for; a wider layer takes a lower one
_LARGEST_BATCH = 1024  # at the full rate; the sum over a larger one would diverge
_CE_RATES = {"sigmoid": 0.012, "relu": 0.0012, "softplus": 0.0012}
# A fresh softmax gives SSE tiny gradients, so it needs many times the rate.
_SSE_RATES = {"sigmoid": 0.14, "relu": 0.009, "softplus": 0.014}
# Unbounded units give the next layer larger inputs than the features were, and sigmoids smaller.
_UPPER_RBM_FACTORS = {"sigmoid": 5, "relu": 0.4, "softplus": 0.4}


def finetune_rate(config: Config) -> float:
    """For the gradient summed over a batch."""
    settings = config.finetune
    if settings.rate:
        return settings.rate
    if config.model.kind == "convolutional":
        return _ADAMW_RATE
    rate = (_CE_RATES if settings.cost == "ce" else _SSE_RATES)[config.model.activation]
    rate *= math.sqrt(_UNITS / max(config.model.units, 128))
    rate *= min(1, _LARGEST_BATCH / settings.batch_size)
    if settings.cost == "exp":
        # EXP's delta is SSE's times 2 exp(squared error / tau), and that error starts near 1.
        rate *= math.exp(min(-1 / settings.tau, 10)) / 2
    return rate


def pretrain_rate(config: Config, layer: int) -> float:
    """For the batch's mean gradient, at the start of the schedule. `layer` counts from 0."""
    if config.pretrain.rate:
        return config.pretrain.rate
    if config.pretrain.method == "autoencoder":
        return {"ce": 0.02, "sse": 0.1, "exp": 0.04}[config.pretrain.cost]
    # The paper's 0.008 kills the units of a wide layer, whose curvature grows with their number.
    rate = min(0.008, 3 / config.model.units)
    return rate * _UPPER_RBM_FACTORS[config.model.activation] if layer else rate
