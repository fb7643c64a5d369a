"""The `best` preset's kind of network. `nnet/convolutional.py` computes it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from asrdnn.nnet.kinds.base import Kind, Sizes
from asrdnn.settings import SCARCE_STANDS_FOR, Config, ModelSettings

if TYPE_CHECKING:
    from asrdnn.arrays import Floats
    from asrdnn.nnet.acoustic_model import AcousticModel

AMPLE_FRAMES = 900_000
_ADAMW_RATE = 0.006
_COMPILED_OPERATIONS = 1.5e14  # of the whole training; about ten minutes on one core


def chunk_epoch_frames(frames: int) -> int:
    """A small corpus is drawn several times an epoch, so one count of epochs suits every size."""
    return max(frames, math.isqrt(frames * AMPLE_FRAMES))


def _operations(config: Config, sizes: Sizes, frames: int) -> float:
    model, settings, drawn = config.model, config.finetune, chunk_epoch_frames(frames)
    bands = (sizes.dims - sizes.adapted) // sizes.planes // 4
    front = 9 * model.channels**2 * bands * (model.front_layers + 1)
    weights = (front + 3 * model.units**2 * model.layers) * model.members
    weights += model.units * sizes.states
    return 6.0 * weights * min(drawn, settings.epoch_frames or drawn) * settings.max_epochs


def repays_compiling(config: Config, sizes: Sizes, frames: int) -> bool:
    return _operations(config, sizes, frames) > _COMPILED_OPERATIONS


class ConvolutionalKind(Kind):
    preset = "best"
    training_keys = (
        *("model.kernel", "model.channels", "model.front_layers", "model.members"),
        *("finetune.weight_decay", "finetune.optimiser", "finetune.neighbours"),
        *("augment", "scarce"),
    )
    decoding_keys = ("model.views",)
    parallel = True

    def misfit(self, encoder: bool, tuned: bool) -> str | None:
        cure = "for an encoder, use --config pretrained"
        return f"a convolutional model reads filterbanks alone: {cure}" if encoder else None

    def for_training_set(self, config: Config, minutes: float) -> Config:
        """With the values of `scarce` in their places, if the set is that short."""
        if minutes >= config.scarce.minutes:
            return config
        given = config.scarce.model_dump(exclude_none=True)
        return config.with_values(
            {
                f"{section}.{name}": given[name]
                for section, names in SCARCE_STANDS_FOR.items()
                for name in names
                if name in given
                and not (section in ("normalise", "model") and config.finetune.init)
            }
        )

    def build(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> "AcousticModel":
        from asrdnn.nnet.convolutional import Convolutional

        return Convolutional(settings, sizes, dropout)

    def default_rate(self, config: Config) -> float:
        return _ADAMW_RATE

    def operations(self, config: Config, sizes: Sizes, frames: int) -> float:
        return _operations(config, sizes, frames)

    def filters(self, tensor: "Callable[[str], Floats]", sizes: Sizes) -> "Floats":
        return tensor("members.0.front.0.weight")[:, 0]
