"""Every setting: its type, its range, and the steps that use it.

A setting is used by the steps that `Config` gives for its section, unless it has a `Used` of its
own. Give a new one a default that behaves as the code did before. Records leave such a value out,
so stored configs still open. `conf/small.yaml` has a line for each, with its meaning.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from asrdnn.settings.fields import (
    Grid,
    Labels,
    Listed,
    Names,
    NamesFile,
    NotNegative,
    OrUnset,
    Positive,
    Replaces,
    Section,
    Share,
    Used,
)

FEW_EPOCHS = 5  # a run cut to this many is warned, not stopped, if it learns nothing
SMALLEST_TAU = 0.025  # exp(2 / tau) overflows float32 below about 0.023
AUTO = "auto"  # in decode.word_lm: estimate it from the training text
BEAM = 13.0  # of the search for words
MOST_ADAPTED_DIMS = 40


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
Stride = Annotated[int, Field(ge=2, le=4)]
Bottleneck = Annotated[int, Field(ge=0, le=4096)]
Members = Annotated[int, Field(ge=1, le=32)]
Shift = Annotated[float, Field(ge=1, le=100)]
Reach = Annotated[int, Field(ge=0, le=50)]
Masks = Annotated[float, Field(ge=0, le=4)]
CmvnName = Literal["global", "speaker", "fmllr", "speaker+fmllr"]
OptimiserName = Literal["adamw", "muon", "soap"]
File = Annotated[OrUnset[str], NamesFile()]
Model = Annotated[OrUnset[str], NamesFile(model=True)]

# Only some kinds of network have these parts. `nnet/networks.py` says which.
OF_SPLICED = Used("finetune", of="spliced")
OF_BLOCKS = Used("finetune", of="blocks")
OF_CONVOLUTIONS = Used("finetune", of="convolutions")

_WITH_AUDIO = Used("make_features", when=lambda c: not c.features.scp)
_WITH_ENCODER = Used("make_features", when=lambda c: c.encoder.name)
_WITH_SCARCE_CMVN = Used("compute_cmvn", of="convolutions", when=lambda c: c.scarce.cmvn)
_WITHOUT_OWN_LM = Used("make_lm", when=lambda c: not c.decode.lm)


class DataSettings(Section):
    dev_speakers: Listed[str]
    test_speakers: Listed[str]
    lexicon: File
    scoring: Annotated[Literal["auto", "timit", "plain"], Used("tune", "score")]
    allow_pipes: bool
    extra_lexicon: File = None
    transcripts: Literal["auto", "words", "phones"] = "auto"
    silences: Labels = ()
    tiers: Names = ()
    phone_tiers: Names = ()


class FeatureSettings(Section):
    frontend: Annotated[Literal["psf", "kaldi"], _WITH_AUDIO]
    bins: Annotated[int, Field(ge=13, le=80), _WITH_AUDIO]
    deltas: int = Field(ge=0, le=2)
    scp: File
    frame_shift: Annotated[OrUnset[Shift], Used("make_features", when=lambda c: c.features.scp)] = (
        None
    )


class EncoderSettings(Section):
    name: OrUnset[str] = None
    for_english: Annotated[OrUnset[str], Replaces("encoder.name")] = None
    layers: Listed[Annotated[int, Field(ge=1)]] = ()
    tuned: int = Field(default=0, ge=0)
    speeds: Listed[Annotated[float, Field(ge=0.5, le=2)]] = ()
    context: Annotated[OrUnset[Reach], Used(), Replaces("normalise.context")] = None


class NormaliseSettings(Section):
    cmvn: Annotated[CmvnName, Used("compute_cmvn"), Used("finetune", when=lambda c: c.scarce.cmvn)]
    context: Annotated[Reach, Used("compute_cmvn", of="spliced")]

    @property
    def adapts(self) -> bool:
        return "fmllr" in self.cmvn

    def adapted_dims(self, bins: int) -> int:
        return min(bins, MOST_ADAPTED_DIMS) if self.adapts else 0

    def frame_dims(self, dims: int, bins: int) -> int:
        """Of what the network reads, for features of `dims` whose first `bins` are no deltas."""
        return self.adapted_dims(bins) + dims * (self.cmvn != "fmllr")


class AlignSettings(Section):
    source: Annotated[File, Used("align")]
    kaldi_model: Annotated[File, Used("align")]
    flat_start: Annotated[bool, Used("align")]
    pronunciations: Literal["all", "first"]
    model: Annotated[Model, Used("align")] = None
    passes: Annotated[int, Field(ge=0, le=20), Used()] = 0  # run.sh reads it
    states: OrUnset[Annotated[int, Field(ge=1, le=8)]] = None
    pass_epochs: Annotated[OrUnset[Epochs], Used()] = None  # it counts as finetune.max_epochs
    leaves: int = Field(0, ge=0, le=50_000)
    tying_minutes: Annotated[NotNegative, Replaces("align.leaves", off=0)] = 0


class ModelSettings(Section):
    kind: str  # one of `nnet.networks.KINDS`
    activation: Annotated[str, Used("pretrain", "finetune", of="spliced")]  # of `nnet.activations`
    layers: Layers
    units: Units
    kernel: Annotated[Kernel, OF_BLOCKS]
    channels: Annotated[Channels, OF_CONVOLUTIONS]
    front_layers: Annotated[FrontLayers, OF_CONVOLUTIONS]
    members: Annotated[Members, OF_BLOCKS]
    views: Annotated[int, Field(ge=1, le=25), Used("posteriors", of="convolutions")]
    stride: Annotated[Stride, OF_CONVOLUTIONS] = 2
    bottleneck: Annotated[Bottleneck, OF_CONVOLUTIONS] = 0


class PretrainSettings(Section):
    method: Literal["none", "rbm", "revised_rbm", "autoencoder"]
    first_epochs: Epochs
    upper_epochs: Epochs
    epoch_frames: FrameCap
    batch_size: BatchSize
    rate: OrUnset[Positive]
    ramp_epochs: Epochs
    cost: Annotated[
        Literal["ce", "sse", "exp"], Used("pretrain", when=lambda c: c.pretrain.encodes)
    ]
    tau: Annotated[
        Tau, Used("pretrain", when=lambda c: c.pretrain.encodes and c.pretrain.cost == "exp")
    ]
    cache_gb: Annotated[NotNegative, Used()]

    @property
    def encodes(self) -> bool:
        return self.method == "autoencoder"


class FinetuneSettings(Section):
    cost: str  # one of `nnet.costs.COSTS`
    tau: Annotated[Tau, Used("finetune", when=lambda c: c.finetune.cost == "exp")]
    dropout: Share
    rate: OrUnset[Positive]
    schedule: str  # auto, or one of `nnet.schedules.SCHEDULES`
    steady_epochs: int = Field(ge=0)
    max_epochs: Epochs
    patience: Epochs
    epoch_frames: FrameCap
    batch_size: BatchSize
    weight_decay: Annotated[NotNegative, OF_BLOCKS]
    neighbours: Annotated[NotNegative, OF_CONVOLUTIONS]
    wrong_labels: Share
    thinning: Share
    init: Annotated[
        Model, Used("finetune"), Used("train_fmllr", when=lambda c: c.normalise.adapts)
    ] = None
    stretch: Annotated[Share, OF_SPLICED] = 0
    warp: Annotated[Share, OF_SPLICED] = 0
    max_epochs_without_dropout: Annotated[
        OrUnset[Epochs], OF_SPLICED, Replaces("finetune.max_epochs")
    ] = None
    optimiser: Annotated[OptimiserName, OF_CONVOLUTIONS] = "adamw"
    mixing: Annotated[Share, OF_SPLICED] = 0
    input_dropout: Annotated[Share, OF_SPLICED] = 0
    smbr_epochs: int = Field(0, ge=0, le=100)
    ample_frames: Annotated[int, Field(ge=0), OF_CONVOLUTIONS] = 900_000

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

    minutes: Annotated[NotNegative, OF_CONVOLUTIONS, _WITH_SCARCE_CMVN]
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
    cmvn: Annotated[OrUnset[CmvnName], OF_CONVOLUTIONS, _WITH_SCARCE_CMVN] = None
    masks: OrUnset[Masks] = None
    optimiser: OrUnset[OptimiserName] = None
    batch_size: OrUnset[BatchSize] = None
    stride: OrUnset[Stride] = None
    bottleneck: OrUnset[Bottleneck] = None
    ample_frames: OrUnset[Annotated[int, Field(ge=0)]] = None


class DecodeSettings(Section):
    lm_weights: Annotated[Grid[NotNegative], Used("tune")]
    insertion_penalties: Annotated[Grid[float], Used("tune")]
    prior_scales: Annotated[Grid[NotNegative], Used("tune")]
    loglikes: bool
    lm: Annotated[File, Used("make_lm")] = None
    lm_order: Annotated[int, Field(ge=1, le=4), _WITHOUT_OWN_LM] = 2
    bigram_under: Annotated[int, Field(ge=0), _WITHOUT_OWN_LM, Replaces("decode.lm_order", 0)] = 0
    word_lm: Annotated[Literal["auto"] | OrUnset[str], NamesFile(), Used("make_graph")] = Field(
        None, union_mode="left_to_right"
    )
    lexicon: Annotated[File, Used("make_graph")] = None
    beam: Annotated[float, Field(gt=0, le=1000), Used("decode_words")] = BEAM
    rescore_lm: Annotated[OrUnset[str], Used("decode_words")] = None
    adapt_passes: Annotated[int, Field(ge=0, le=100), Used("decode_words")] = 0


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (sections.setdefault(section, {}) if section else sections)[name] = value
    return sections


class Config(Section):
    corpus: Annotated[str, Field(min_length=1), NamesFile(), Used("prepare_data")]
    seed: Annotated[int, Field(ge=0, lt=2**32), Used("pretrain", "finetune")]
    device: Annotated[Literal["auto", "cpu", "cuda"], Used()]
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"], Used("pretrain", "finetune"), _WITH_ENCODER
    ]
    data: Annotated[DataSettings, Used("prepare_data")]
    features: Annotated[FeatureSettings, Used("make_features")]
    encoder: Annotated[EncoderSettings, _WITH_ENCODER] = EncoderSettings()
    normalise: Annotated[NormaliseSettings, Used("compute_cmvn")]
    align: Annotated[AlignSettings, Used("align", "realign")]
    model: Annotated[ModelSettings, Used("pretrain", "finetune")]
    pretrain: Annotated[PretrainSettings, Used("pretrain")]
    finetune: Annotated[FinetuneSettings, Used("finetune")]
    augment: Annotated[AugmentSettings, OF_CONVOLUTIONS]
    scarce: Annotated[ScarceSettings, OF_CONVOLUTIONS]
    decode: Annotated[DecodeSettings, Used("tune", "decode")]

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
