"""Every setting, with its type and range. `conf/small.yaml` has the defaults and meanings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from asrdnn.settings.data import DataSettings
from asrdnn.settings.fields import Grid, Listed, NotNegative, OrUnset, Positive, Section, Share


class EncoderSettings(Section):
    name: OrUnset[str] = None
    for_english: OrUnset[str] = None
    layers: Listed[Annotated[int, Field(ge=1)]] = ()
    tuned: int = Field(default=0, ge=0)
    speeds: Listed[Annotated[float, Field(ge=0.5, le=2)]] = ()
    context: OrUnset[Annotated[int, Field(ge=0, le=50)]] = None


FEW_EPOCHS = 5  # a run cut to this many is warned, not stopped, if it learns nothing
SMALLEST_TAU = 0.025  # exp(2 / tau) overflows float32 below about 0.023
AUTO = "auto"  # in decode.word_lm: estimate it from the training text
BEAM = 13.0  # of the search for words
MOST_ADAPTED_DIMS = 40
MODEL_KEYS = ("align.model", "finetune.init")  # each names a trained model
PATH_KEYS = (
    *(
        "corpus",
        "data.lexicon",
        "data.extra_lexicon",
        "features.scp",
        "align.source",
        "align.kaldi_model",
    ),
    *(*MODEL_KEYS, "decode.lm", "decode.word_lm", "decode.lexicon"),
)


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
Masks = Annotated[float, Field(ge=0, le=4)]
CmvnName = Literal["global", "speaker", "fmllr", "speaker+fmllr"]
OptimiserName = Literal["adamw", "muon"]
CostName = Literal["ce", "sse", "exp"]


class FeatureSettings(Section):
    frontend: Literal["psf", "kaldi"]
    bins: int = Field(ge=13, le=80)
    deltas: int = Field(ge=0, le=2)
    scp: OrUnset[str]
    frame_shift: OrUnset[Annotated[float, Field(ge=1, le=100)]] = None


class NormaliseSettings(Section):
    cmvn: CmvnName
    context: int = Field(ge=0, le=50)

    @property
    def adapts(self) -> bool:
        return "fmllr" in self.cmvn

    def adapted_dims(self, bins: int) -> int:
        return min(bins, MOST_ADAPTED_DIMS) if self.adapts else 0

    def frame_dims(self, dims: int, bins: int) -> int:
        """Of what the network reads, for features of `dims` whose first `bins` are no deltas."""
        return self.adapted_dims(bins) + dims * (self.cmvn != "fmllr")


class AlignSettings(Section):
    source: OrUnset[str]
    kaldi_model: OrUnset[str]
    flat_start: bool
    pronunciations: Literal["all", "first"]
    model: OrUnset[str] = None
    passes: int = Field(0, ge=0, le=20)
    states: OrUnset[Annotated[int, Field(ge=1, le=8)]] = None
    pass_epochs: OrUnset[Epochs] = None
    leaves: int = Field(0, ge=0, le=50_000)
    tying_minutes: NotNegative = 0


class ModelSettings(Section):
    kind: Literal["feedforward", "convolutional", "head"]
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
    init: OrUnset[str] = None
    stretch: Share = 0
    warp: Share = 0
    max_epochs_without_dropout: OrUnset[Epochs] = None
    optimiser: OptimiserName = "adamw"

    @property
    def schedule_name(self) -> str:
        """As in the paper, unless set: decay with dropout, and halving without."""
        if self.schedule != "auto":
            return self.schedule
        return "decay" if self.dropout else "halving"


class AugmentSettings(Section):
    time_stretch: Share
    frequency_warp: Share
    colour: NotNegative
    masks: Masks
    jumps: Share
    noise: NotNegative


class ScarceSettings(Section):
    """Each but `minutes` stands in for the setting of its name in another section."""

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
    cmvn: OrUnset[CmvnName] = None
    masks: OrUnset[Masks] = None
    optimiser: OrUnset[OptimiserName] = None


SCARCE_STANDS_FOR = {
    section: [name for name in ScarceSettings.model_fields if name in settings.model_fields]
    for section, settings in (
        ("normalise", NormaliseSettings),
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
    lm: OrUnset[str] = None
    lm_order: int = Field(2, ge=1, le=4)
    bigram_under: int = Field(0, ge=0)
    word_lm: Literal["auto"] | OrUnset[str] = Field(None, union_mode="left_to_right")
    lexicon: OrUnset[str] = None
    beam: float = Field(BEAM, gt=0, le=1000)


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (sections.setdefault(section, {}) if section else sections)[name] = value
    return sections


class Config(Section):
    corpus: str = Field(min_length=1)
    seed: int = Field(ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32", "bfloat16"]
    data: DataSettings
    features: FeatureSettings
    encoder: EncoderSettings = EncoderSettings()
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
        if sum(map(bool, (self.align.source, self.align.model, self.align.flat_start))) > 1:
            raise ValueError("set only one of align.source, align.model and align.flat_start")
        if self.encoder.name and self.features.scp:
            raise ValueError("set only one of encoder.name and features.scp")
        cmvn = f"normalise.cmvn={self.normalise.cmvn}"
        if self.encoder.name and self.normalise.adapts:
            cure = "for an encoder, use --config pretrained"
            raise ValueError(f"{cmvn} adapts filterbanks, not an encoder's outputs: {cure}")
        if self.finetune.warp and (self.encoder.name or self.normalise.adapts):
            other = "an encoder's outputs" if self.encoder.name else f"the features of {cmvn}"
            raise ValueError(f"finetune.warp changes filterbanks, not {other}")
        if self.model.kind == "convolutional" and "fmllr" in (
            self.normalise.cmvn,
            self.scarce.cmvn,
        ):
            raise ValueError("convolutions need the filterbanks too: use speaker+fmllr, not fmllr")
        if self.align.kaldi_model and not self.align.source:
            raise ValueError("align.kaldi_model needs the alignments in align.source")
        return self

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values under these dotted keys."""
        return self.model_validate(nested(self.flat() | dict(values)))

    def flat(self, omit_defaults: bool = False) -> dict[str, Any]:
        """Every setting under its dotted key."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json", exclude_defaults=omit_defaults).items():
            if isinstance(value, dict):
                flat |= {f"{name}.{key}": inner for key, inner in value.items()}
            else:
                flat[name] = value
        return flat
