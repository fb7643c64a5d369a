"""Default learning rates, chosen on dev. `docs/method.md` says how."""

from asrdnn.nnet.kinds import KINDS
from asrdnn.settings import Config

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
