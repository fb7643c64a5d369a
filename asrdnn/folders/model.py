"""The files of a trained model. An experiment and an exported copy hold the same ones."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load

from asrdnn.arrays import Floats
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.records import digest_of, file_digest
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.features.front_ends import FrontEnd, front_end
from asrdnn.hmm.decoder import Decoder, Weights
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.arpa import read_arpa
from asrdnn.nnet.acoustic_model import AcousticModel
from asrdnn.nnet.convolutional import Convolutional
from asrdnn.nnet.feedforward import FeedForward
from asrdnn.nnet.tensors import prefixed, serialise, under
from asrdnn.settings import FeatureSettings, ModelSettings, NormaliseSettings

DESCRIPTION = "model.json"
TENSORS = "model.safetensors"
BIGRAM = "lm.arpa"
DECODING = "decoding.json"
LEXICON = "lexicon.txt"
MODEL_FILES = (DESCRIPTION, TENSORS, BIGRAM, DECODING, LEXICON)


@dataclass(frozen=True)
class Description:
    features: FeatureSettings
    normalise: NormaliseSettings
    model: ModelSettings
    dims: int
    inventory: Inventory
    framing: Framing = STANDARD_FRAMING

    def build(self, dropout: float = 0.0) -> AcousticModel:
        if self.model.kind == "convolutional":
            return Convolutional(
                self.model, self.features.deltas + 1, self.dims, self.inventory.size, dropout
            )
        return FeedForward(self.model, self.normalise.context, self.dims, self.inventory.size)


@dataclass(frozen=True)
class TrainedModel:
    description: Description
    network: AcousticModel
    log_priors: Floats
    statistics: Floats  # of the training features

    @cached_property
    def front_end(self) -> FrontEnd:
        return front_end(self.description.features)

    def save(self, folder: Path) -> None:
        tensors = prefixed("network", self.network.state_dict())
        tensors |= {
            "log_priors": torch.tensor(self.log_priors),
            "cmvn": torch.tensor(self.statistics),
        }
        (folder / TENSORS).write_bytes(serialise(tensors))
        description = TypeAdapter(Description).dump_python(self.description, mode="json")
        write_json(folder / DESCRIPTION, description | {"sha256": file_digest(folder / TENSORS)})

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        if not (folder / DESCRIPTION).is_file():
            raise AsrdnnError(
                f"{folder}: no {DESCRIPTION}; give a trained experiment or an exported model"
            )
        stored = read_json(folder / DESCRIPTION)
        digest = stored.pop("sha256", None)
        if not (folder / TENSORS).is_file() or digest != file_digest(folder / TENSORS):
            raise DamagedFile(folder / TENSORS)
        try:
            description = TypeAdapter(Description).validate_python(stored)
            tensors = load((folder / TENSORS).read_bytes())
            with torch.device("meta"):  # so that wrong sizes are found before anything is allocated
                network = description.build()
            network.load_state_dict(under("network", tensors), assign=True)
            model = cls(
                description, network, tensors["log_priors"].numpy(), tensors["cmvn"].numpy()
            )
            model._check_sizes()
        except (ValueError, RuntimeError, KeyError, SafetensorError) as error:
            raise AsrdnnError(
                f"{folder}: the inputs or states in {DESCRIPTION} do not fit {TENSORS}; "
                "restore both from one experiment"
            ) from error
        return model

    def _check_sizes(self) -> None:
        features = self.description.features
        inventory = self.description.inventory
        dims = self.description.dims
        fits = (
            self.statistics.shape == (2, dims + 1)
            and (features.scp or dims == features.bins * (features.deltas + 1))
            and (not inventory.states or inventory.silence in inventory.states)
            and all(
                own and 0 <= min(own) <= max(own) < inventory.size
                for own in inventory.states.values()
            )
        )
        if not fits or np.shape(self.log_priors) != (inventory.size,):
            raise ValueError

    def decoder(self, folder: Path, weights: Weights) -> Decoder:
        return Decoder(
            self.description.inventory, read_arpa(folder / BIGRAM), self.log_priors, weights
        )


def _model_digest(folder: Path) -> str:
    return digest_of(read_json(folder / DESCRIPTION))


def save_weights(path: Path, weights: Weights, model_folder: Path) -> None:
    write_json(path, asdict(weights) | {"model": _model_digest(model_folder)})


def load_weights(folder: Path) -> Weights:
    stored = read_json(folder / DECODING) if (folder / DECODING).is_file() else {}
    if stored.pop("model", None) != _model_digest(folder):
        raise AsrdnnError(f"{folder}: no decoding weights were tuned for this model; run stage 6")
    try:
        return TypeAdapter(Weights).validate_python(stored)
    except ValueError as error:
        raise DamagedFile(folder / DECODING) from error
