"""`model.json`: all that is known of a model without loading its network."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import TypeAdapter

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.filterbank import Filterbanks
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.filenames import DESCRIPTION, TENSORS
from asrdnn.fingerprints import digest_of
from asrdnn.hmm.inventory import Inventory
from asrdnn.model.ready import model_folder
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.networks import KINDS
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config, FeatureSettings, ModelSettings, NormaliseSettings

if TYPE_CHECKING:
    from asrdnn.nnet.acoustic_model import AcousticModel


class MisfitModel(AsrdnnError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder}: the inputs or states in {DESCRIPTION} do not fit {TENSORS}; "
            "restore both from one experiment"
        )


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder that a user means by a MODEL."""
    return Path(os.path.abspath(model_folder(name)))


@dataclass(frozen=True)
class Description:
    features: FeatureSettings
    normalise: NormaliseSettings
    model: ModelSettings
    dims: int
    inventory: Inventory
    framing: Framing = STANDARD_FRAMING
    encoder: Encoder | None = None
    # Where the network's own outputs cannot be searched: for each state, the outputs that it sums.
    pools: list[list[int]] | None = None
    for_kaldi: bool = False  # its outputs are Kaldi's context-dependent states

    @classmethod
    def read(cls, folder: Path) -> "Description":
        if not (folder / DESCRIPTION).is_file():
            raise AsrdnnError(
                f"{folder}: no {DESCRIPTION}; give a trained experiment or an exported model"
            )
        stored = read_json(folder / DESCRIPTION)
        stored.pop("sha256", None)
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValueError as error:
            raise MisfitModel(folder) from error

    @property
    def outputs(self) -> int:
        return 1 + max(map(max, self.pools)) if self.pools else self.inventory.size

    @property
    def bins(self) -> int:
        return self.features.bins if self.encoder else self.dims // (self.features.deltas + 1)

    @property
    def sizes(self) -> Sizes:
        settings, planes = self.normalise, self.features.deltas + 1
        dims, adapted = settings.frame_dims(self.dims, self.bins), settings.adapted_dims(self.bins)
        return Sizes(dims, planes, settings.context, self.outputs, self.encoder, adapted)

    def build(self, dropout: float = 0.0) -> "AcousticModel":
        return KINDS[self.model.kind].network_class()(self.model, self.sizes, dropout)


class FrontEnd(Protocol):
    """It turns audio into frames, and states where they lie in time."""

    @property
    def framing(self) -> Framing: ...

    def compute(self, samples: Floats) -> Floats:
        """(frames, dims) from 16 kHz samples on the 16-bit scale."""


def front_end(
    settings: FeatureSettings,
    encoder: Encoder | None = None,
    device: str = "cpu",
    precision: str = "auto",
    rough: bool = False,
) -> FrontEnd:
    if encoder is None:
        return Filterbanks(settings)
    from asrdnn.nnet.encoders.front_end import EncoderFrontEnd
    from asrdnn.nnet.hardware import Hardware

    return EncoderFrontEnd(settings, encoder, Hardware.choose(device, precision), rough)


def model_digest(folder: Path) -> str:
    return digest_of(read_json(folder / DESCRIPTION))


def read_tuning(path: Path, model: Path) -> dict[str, Any]:
    """What tuning stored for this model. Nothing, if it was for another or has not been done."""
    stored = read_json(path) if path.is_file() else {}
    return stored if stored.get("model") == model_digest(model) else {}


def with_init(config: Config) -> Config:
    """The model in `finetune.init` decides the features and the network, which is trained."""
    if not config.finetune.init:
        replaces = config.encoder.name and config.encoder.context is not None
        return (
            config.with_values({"normalise.context": config.encoder.context})
            if replaces
            else config
        )
    init = Description.read(find_model(config.finetune.init))
    if bool(init.features.scp) != bool(config.features.scp):
        made = "imported features: give yours in" if init.features.scp else "audio: empty"
        raise AsrdnnError(f"finetune.init: that model was trained on {made} features.scp")
    kept = {"features.scp", "features.frame_shift", *KINDS[init.model.kind].decoding_keys}
    values = {
        f"{section}.{name}": value
        for section in ("features", "normalise", "model")
        for name, value in getattr(init, section).model_dump(mode="json").items()
        if f"{section}.{name}" not in kept
    }
    values["encoder.name"] = init.encoder and init.encoder.source.name
    values["encoder.for_english"] = None
    if init.encoder:
        values |= {"encoder.layers": init.encoder.layers, "encoder.tuned": init.encoder.tuned}
    return config.with_values(values | {"pretrain.method": "none"})


def chosen_encoder(config: Config, english: bool) -> Encoder | None:
    """It is downloaded if need be. A model to start from needs the very weights that it had."""
    if config.finetune.init:
        return Description.read(find_model(config.finetune.init)).encoder
    settings = config.encoder
    if not settings.name:
        return None
    name = (english and settings.for_english) or settings.name
    return Encoder.choose(name, settings.layers, settings.tuned)
