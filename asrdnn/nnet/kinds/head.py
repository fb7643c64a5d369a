"""The `pretrained` preset's kind of network. `nnet/head.py` computes it."""

import math
from typing import TYPE_CHECKING

from asrdnn.nnet.kinds.base import Kind, Sizes
from asrdnn.settings import Config, ModelSettings

if TYPE_CHECKING:
    from asrdnn.nnet.acoustic_model import AcousticModel

_TYPICAL_FRAMES = 90_000
_ADAMW_RATE = 0.004


def head_epoch_frames(frames: int) -> int:
    """An epoch grows with the root of the corpus, so one count of epochs suits every size."""
    return math.isqrt(frames * _TYPICAL_FRAMES)


class HeadKind(Kind):
    preset = "pretrained"
    training_keys = ("model.kernel", "model.members", "finetune.weight_decay")
    parallel = True

    def misfit(self, encoder: bool, tuned: bool) -> str | None:
        return None if encoder else "a head needs an encoder's features: set encoder.name"

    def build(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> "AcousticModel":
        from asrdnn.nnet.head import Head

        if sizes.encoder is None:
            raise ValueError("a head needs an encoder")
        return Head(settings, sizes.encoder, sizes.dims, sizes.states, dropout)

    def default_rate(self, config: Config) -> float:
        return _ADAMW_RATE

    def operations(self, config: Config, sizes: Sizes, frames: int) -> float:
        model, settings, drawn = config.model, config.finetune, head_epoch_frames(frames)
        weights = model.units * (sizes.dims + 3 * model.units * model.layers + 2 * sizes.states)
        steps = min(drawn, settings.epoch_frames or drawn) * settings.max_epochs / 2
        return 6.0 * weights * model.members * steps
