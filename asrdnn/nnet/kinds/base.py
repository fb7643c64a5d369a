"""All that the recipe asks of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from asrdnn.settings import Config, ModelSettings

if TYPE_CHECKING:
    from asrdnn.arrays import Floats
    from asrdnn.nnet.acoustic_model import AcousticModel
    from asrdnn.nnet.encoders.encoder import Encoder


@dataclass(frozen=True)
class Sizes:
    dims: int  # of one frame
    planes: int  # side by side in a frame: the features, and each order of deltas
    context: int  # frames on each side
    states: int
    encoder: "Encoder | None" = field(default=None, compare=False)
    adapted: int = 0  # the last of the `dims` are fMLLR features, and belong to no plane


class Kind(ABC):
    preset: str  # whose training settings suit it
    # Settings or whole sections, beyond those that every kind uses.
    training_keys: tuple[str, ...]
    decoding_keys: tuple[str, ...] = ()
    pretrained = False  # by stage 4
    parallel = False  # trains in several processes

    def misfit(self, encoder: bool, tuned: bool) -> str | None:
        """Why it cannot take the features, with or without an encoder that is to be tuned."""
        return "only a head trains an encoder's layers: use --config pretrained" if tuned else None

    def for_training_set(self, config: Config, minutes: float) -> Config:
        """The settings that it trains with on this much speech."""
        return config

    @abstractmethod
    def build(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> "AcousticModel": ...

    @abstractmethod
    def default_rate(self, config: Config) -> float: ...

    @abstractmethod
    def operations(self, config: Config, sizes: Sizes, frames: int) -> float:
        """The arithmetic of fine-tuning on `frames`, for a study's forecast."""

    def filters(self, tensor: "Callable[[str], Floats]", sizes: Sizes) -> "Floats | None":
        """The first layer as pictures, (filters, frequency, time), from the stored tensors."""
        return None
