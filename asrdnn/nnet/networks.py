"""The kinds of network, with all that is known of them without loading torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from asrdnn.arrays import Floats
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config
from asrdnn.settings.fields import Choices
from asrdnn.settings.keys import SCARCE_KEYS, USES

if TYPE_CHECKING:
    from asrdnn.nnet.acoustic_model import AcousticModel


@dataclass(frozen=True)
class Kind:
    network: str  # "module:Class", which is imported only when needed, since it loads torch
    preset: str  # whose training settings suit it
    groups: tuple[str, ...] = ()  # it also uses the settings that are declared `of` these
    rate: float | None = None  # the default; None for that of plain gradient descent
    encoder: bool | None = None  # whether it needs one or refuses one; None if either will do
    pretrained: bool = False  # by stage 4
    parallel: bool = False  # it trains in several processes
    first_layer: str | None = None  # the weights that the report draws

    def network_class(self) -> "type[AcousticModel]":
        found: type[AcousticModel] = resolve_name(self.network)
        return found

    @property
    def decoding_keys(self) -> list[str]:
        """Its settings that can be changed after training."""
        return [
            key
            for key, uses in USES.items()
            if any("posteriors" in use.steps and use.of in self.groups for use in uses)
        ]

    def misfit(self, encoder: bool, tuned: bool) -> str | None:
        """Why it cannot take the features, with or without an encoder that is to be tuned."""
        if self.encoder:
            return None if encoder else "a head needs an encoder's features: set encoder.name"
        if encoder and self.encoder is False:
            return "this model reads filterbanks alone: for an encoder, use --config pretrained"
        return "only a head trains an encoder's layers: use --config pretrained" if tuned else None

    def for_training_set(self, config: Config, minutes: float) -> Config:
        """The settings that it trains with on this much speech."""
        values, settings = dict[str, Any](), config.finetune
        if "spliced" in self.groups and not settings.dropout:
            values["finetune.max_epochs"] = settings.max_epochs_without_dropout
        if "convolutions" in self.groups and minutes < config.scarce.minutes:
            flat, fixed = config.flat(), ("normalise.", "model.") if settings.init else ()
            values |= {k: flat[own] for k, own in SCARCE_KEYS.items() if not k.startswith(fixed)}
        given = {key: value for key, value in values.items() if value is not None}
        return config.with_values(given) if given else config

    def filters(self, tensor: Callable[[str], Floats], sizes: Sizes) -> Floats | None:
        """The first layer as pictures, (filters, frequency, time), from the stored tensors."""
        if not self.first_layer:
            return None
        weight = tensor(self.first_layer)
        if weight.ndim == 4:  # of a convolution
            return weight[:, 0]
        if sizes.encoder or sizes.adapted:
            return None
        planes = weight.reshape(len(weight), 2 * sizes.context + 1, sizes.planes, -1)
        return planes[:, :, 0].transpose(0, 2, 1)


KINDS = Choices(
    "model.kind",
    feedforward=Kind(
        "asrdnn.nnet.feedforward:FeedForward",
        "small",
        ("spliced",),
        pretrained=True,
        first_layer="layers.0.weight",
    ),
    convolutional=Kind(
        "asrdnn.nnet.convolutional:Convolutional",
        "best",
        ("blocks", "convolutions"),
        rate=0.006,
        encoder=False,
        parallel=True,
        first_layer="members.0.front.0.weight",
    ),
    head=Kind(
        "asrdnn.nnet.head:Head", "pretrained", ("blocks",), rate=0.004, encoder=True, parallel=True
    ),
)
