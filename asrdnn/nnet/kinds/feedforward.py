"""The papers' kind of network. `nnet/feedforward.py` computes it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from asrdnn.nnet.kinds.base import Kind, Sizes
from asrdnn.settings import Config, ModelSettings

if TYPE_CHECKING:
    from asrdnn.arrays import Floats
    from asrdnn.nnet.acoustic_model import AcousticModel

_UNITS = 512  # the width that the next rates are for; a wider layer takes a lower one
_NARROWEST = 128  # a still narrower layer hardly learns at a lower rate than this one's highest
_LARGEST_BATCH = 1024  # at the full rate; the sum over a larger one would diverge
_CE_RATES = {"sigmoid": 0.012, "relu": 0.0012, "softplus": 0.0012}
# A fresh softmax gives SSE tiny gradients, so it needs many times the rate.
_SSE_RATES = {"sigmoid": 0.14, "relu": 0.009, "softplus": 0.014}


class FeedForwardKind(Kind):
    preset = "small"
    training_keys = (
        *("model.activation", "normalise.context", "finetune.stretch", "finetune.warp"),
        "finetune.max_epochs_without_dropout",
    )
    pretrained = True

    def for_training_set(self, config: Config, minutes: float) -> Config:
        most = not config.finetune.dropout and config.finetune.max_epochs_without_dropout
        return config.with_values({"finetune.max_epochs": most}) if most else config

    def build(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> "AcousticModel":
        from asrdnn.nnet.feedforward import FeedForward

        planes = 1 if sizes.adapted else sizes.planes
        return FeedForward(settings, sizes.context, sizes.dims, sizes.states, planes)

    def default_rate(self, config: Config) -> float:
        """For the gradient summed over a batch."""
        settings = config.finetune
        rate = (_CE_RATES if settings.cost == "ce" else _SSE_RATES)[config.model.activation]
        width = max(config.model.units, _NARROWEST) / _UNITS
        unbounded = settings.cost == "ce" and config.model.activation != "sigmoid"
        # Where nothing bounds the step, narrow layers diverge, and random ones most easily.
        if not (unbounded and _NARROWEST <= config.model.units < _UNITS):
            rate /= math.sqrt(width)
        elif config.pretrain.method == "none":
            rate *= width**0.25
        rate *= min(1, _LARGEST_BATCH / settings.batch_size)
        if settings.cost == "exp":
            # EXP's delta is SSE's times 2 exp(squared error / tau), and that error starts near 1.
            rate *= math.exp(min(-1 / settings.tau, 10)) / 2
        return rate

    def operations(self, config: Config, sizes: Sizes, frames: int) -> float:
        model, settings = config.model, config.finetune
        inputs = (2 * sizes.context + 1) * sizes.dims
        weights = model.units * (inputs + model.units * (model.layers - 1) + sizes.states)
        return 6.0 * weights * min(frames, settings.epoch_frames or frames) * settings.max_epochs

    def filters(self, tensor: "Callable[[str], Floats]", sizes: Sizes) -> "Floats | None":
        if sizes.encoder or sizes.adapted:
            return None
        weight = tensor("layers.0.weight")
        planes = weight.reshape(len(weight), 2 * sizes.context + 1, sizes.planes, -1)
        return planes[:, :, 0].transpose(0, 2, 1)
