"""Every setting, with its type and range. `conf/small.yaml` has the defaults and meanings."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.settings import data
from asrdnn.settings.data import DataSettings
from asrdnn.settings.fields import Grid, NotNegative, OrUnset, Positive, Section, Share

FEW_EPOCHS = 5  # a run cut to this many is warned, not stopped, if it learns nothing
SMALLEST_TAU = 0.025  # exp(2 / tau) overflows float32 below about 0.023
PATH_KEYS = ("corpus", *data.PATH_KEYS, "features.scp", "align.source", "align.kaldi_model")


def _fits_float32(tau: float) -> float:
    if 0 <= tau < SMALLEST_TAU:
        raise ValueError(f"must be negative or at least {SMALLEST_TAU}")
    return tau


def _odd(steps: int) -> int:
    if steps % 2 == 0:
        raise ValueError("must be odd")
    return steps


Tau = Annotated[float, AfterValidator(_fits_float32)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
BatchSize = Annotated[int, Field(ge=2, le=65_536)]
FrameCap = OrUnset[Annotated[int, Field(ge=256)]]
Layers = Annotated[int, Field(ge=1, le=64)]
Units = Annotated[int, Field(ge=2, le=16_384)]
Kernel = Annotated[int, Field(ge=1, le=99), AfterValidator(_odd)]
Channels = Annotated[int, Field(ge=2, le=1024)]
FrontLayers = Annotated[int, Field(ge=0, le=16)]
Members = Annotated[int, Field(ge=1, le=32)]
CostName = Literal["ce", "sse", "exp"]


class FeatureSettings(Section):
    frontend: Literal["psf", "kaldi"]
    bins: int = Field(ge=13, le=80)
    deltas: int = Field(ge=0, le=2)
    scp: OrUnset[str]


class NormaliseSettings(Section):
    cmvn: Literal["global", "speaker"]
    context: int = Field(ge=0, le=50)


class AlignSettings(Section):
    source: OrUnset[str]
    kaldi_model: OrUnset[str]
    flat_start: bool
    pronunciations: Literal["all", "first"]


class ModelSettings(Section):
    kind: Literal["feedforward", "convolutional"]
    activation: Literal["sigmoid", "relu", "softplus"]
    layers: Layers
    units: Units
    kernel: Kernel
    channels: Channels
    front_layers: FrontLayers
    members: Members
    views: int = Field(ge=1, le=25)


class PretrainSettings(Section):
    method: Literal["none", "rbm", "revised_rbm", "autoencoder"]
    first_epochs: Epochs
    upper_epochs: Epochs
    epoch_frames: FrameCap
    batch_size: BatchSize
    rate: OrUnset[Positive]
    ramp_epochs: Epochs
    cost: CostName
    tau: Tau
    cache_gb: NotNegative


class FinetuneSettings(Section):
    cost: CostName
    tau: Tau
    dropout: Share
    rate: OrUnset[Positive]
    schedule: Literal["auto", "halving", "decay", "one_cycle"]
    steady_epochs: int = Field(ge=0)
    max_epochs: Epochs
    patience: Epochs
    epoch_frames: FrameCap
    batch_size: BatchSize
    weight_decay: NotNegative
    neighbours: NotNegative
    wrong_labels: Share
    thinning: Share


class AugmentSettings(Section):
    time_stretch: Share
    frequency_warp: Share
    colour: NotNegative
    masks: float = Field(ge=0, le=4)
    jumps: Share
    noise: NotNegative


class ScarceSettings(Section):
    """Each but `minutes` stands in for the model, finetune or augment setting of its name."""

    minutes: NotNegative
    layers: OrUnset[Layers]
    units: OrUnset[Units]
    kernel: OrUnset[Kernel]
    channels: OrUnset[Channels]
    front_layers: OrUnset[FrontLayers]
    members: OrUnset[Members]
    dropout: OrUnset[Share]
    weight_decay: OrUnset[NotNegative]
    max_epochs: OrUnset[Epochs]
    jumps: OrUnset[Share]
    noise: OrUnset[NotNegative]


SCARCE_STANDS_FOR = {
    section: [name for name in ScarceSettings.model_fields if name in settings.model_fields]
    for section, settings in (
        ("model", ModelSettings),
        ("finetune", FinetuneSettings),
        ("augment", AugmentSettings),
    )
}


class DecodeSettings(Section):
    lm_weights: Grid[NotNegative]
    insertion_penalties: Grid[float]
    prior_scales: Grid[NotNegative]
    loglikes: bool


class Config(Section):
    corpus: str = Field(min_length=1)
    seed: int = Field(ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32", "bfloat16"]
    data: DataSettings
    features: FeatureSettings
    normalise: NormaliseSettings
    align: AlignSettings
    model: ModelSettings
    pretrain: PretrainSettings
    finetune: FinetuneSettings
    augment: AugmentSettings
    scarce: ScarceSettings
    decode: DecodeSettings

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.model.kind == "convolutional" and self.pretrain.method != "none":
            raise ValueError("a convolutional model is not pre-trained: set pretrain.method=none")
        if self.align.source and self.align.flat_start:
            raise ValueError("set align.source or align.flat_start, not both")
        if self.align.kaldi_model and not self.align.source:
            raise ValueError("align.kaldi_model needs the alignments in align.source")
        return self

    def for_training_set(self, frames: int) -> Self:
        """With the values of `scarce` in their places, if the set is that short."""
        minutes = frames / STANDARD_FRAMING.rate / 60
        if self.model.kind != "convolutional" or minutes >= self.scarce.minutes:
            return self
        given = self.scarce.model_dump(exclude_none=True)
        sections = {
            section: getattr(self, section).model_copy(
                update={name: given[name] for name in names if name in given}
            )
            for section, names in SCARCE_STANDS_FOR.items()
        }
        return self.model_copy(update=sections)

    def flat(self, omit_defaults: bool = False) -> dict[str, Any]:
        """Every setting under its dotted key."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json", exclude_defaults=omit_defaults).items():
            if isinstance(value, dict):
                flat |= {f"{name}.{key}": inner for key, inner in value.items()}
            else:
                flat[name] = value
        return flat
