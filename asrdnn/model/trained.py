"""A trained model's folder: its network, and the weights that were tuned to decode with it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load

from asrdnn.alignment.adapter import Adapter
from asrdnn.arrays import Floats
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import DECODING, DESCRIPTION, TENSORS
from asrdnn.fingerprints import digest_of, file_digest
from asrdnn.model.description import Description, MisfitModel
from asrdnn.model.front_ends import FrontEnd, front_end
from asrdnn.nnet.acoustic_model import AcousticModel
from asrdnn.nnet.checkpoint import prefixed, serialise, under
from asrdnn.search.phone_decoder import UNTUNED, DecodingWeights
from asrdnn.settings import ModelSettings


@dataclass(frozen=True)
class TrainedModel:
    description: Description
    network: AcousticModel
    output_priors: Floats  # as logarithms
    statistics: Floats  # of the training features
    adapter: Adapter | None = None

    @cached_property
    def front_end(self) -> FrontEnd:
        return front_end(self.description.features, self.description.encoder)

    @cached_property
    def log_priors(self) -> Floats:
        return self._pooled(self.output_priors)

    def log_posteriors(self, features: Floats) -> Floats:
        """(frames, states), from one utterance's normalised features."""
        return self._pooled(self.network.log_posteriors(features))

    def _pooled(self, logs: Floats) -> Floats:
        if not (pools := self.description.pools):
            return logs
        return np.stack([np.logaddexp.reduce(logs[..., own], -1) for own in pools], -1)

    def save(self, folder: Path) -> None:
        tensors = prefixed("network", self.network.state_dict())
        tensors |= {
            "log_priors": torch.tensor(self.output_priors),
            "cmvn": torch.tensor(self.statistics),
        }
        if self.adapter:
            arrays = self.adapter.arrays().items()
            tensors |= prefixed("adapter", {name: torch.tensor(own) for name, own in arrays})
        (folder / TENSORS).write_bytes(serialise(tensors))
        description = TypeAdapter(Description).dump_python(self.description, mode="json")
        write_json(folder / DESCRIPTION, description | {"sha256": file_digest(folder / TENSORS)})

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any] | None = None) -> "TrainedModel":
        """`settings` are those of the model that only decoding uses. By default, as tuned."""
        description = Description.read(folder)
        digest = read_json(folder / DESCRIPTION).get("sha256")
        if not (folder / TENSORS).is_file() or digest != file_digest(folder / TENSORS):
            raise DamagedFile(folder / TENSORS)
        if settings is None:
            settings = read_tuning(folder / DECODING, folder).get("model_settings", {})
        try:
            chosen = ModelSettings(**description.model.model_dump() | dict(settings))
            description = replace(description, model=chosen)
            tensors = load((folder / TENSORS).read_bytes())
            with torch.device("meta"):  # so that wrong sizes are found before anything is allocated
                network = description.build()
            network.load_state_dict(under("network", tensors), assign=True)
            arrays = {name: own.numpy() for name, own in under("adapter", tensors).items()}
            adapter = Adapter(**arrays) if description.normalise.adapts else None
            priors, statistics = tensors["log_priors"].numpy(), tensors["cmvn"].numpy()
            model = cls(description, network, priors, statistics, adapter)
            model._check_sizes()
        except (ValueError, RuntimeError, KeyError, TypeError, SafetensorError) as error:
            raise MisfitModel(folder) from error
        return model

    def _check_sizes(self) -> None:
        features = self.description.features
        inventory, pools = self.description.inventory, self.description.pools
        dims = self.description.dims
        encoded = self.description.encoder.dims if self.description.encoder else 0
        fits = (
            self.statistics.shape == (2, dims + 1)
            and (features.scp or dims == features.bins * (features.deltas + 1) + encoded)
            and (not pools or (len(pools) == inventory.size and min(map(min, pools)) >= 0))
            and (not inventory.states or inventory.silence in inventory.states)
            and all(
                own and 0 <= min(own) <= max(own) < inventory.size
                for own in (*inventory.states.values(), *map(inventory.outputs, inventory.tied))
            )
        )
        if not fits or np.shape(self.output_priors) != (self.description.outputs,):
            raise ValueError


def _model_digest(folder: Path) -> str:
    return digest_of(read_json(folder / DESCRIPTION))


def save_weights(path: Path, weights: DecodingWeights, model_folder: Path, **facts: Any) -> None:
    write_json(path, asdict(weights) | {"model": _model_digest(model_folder)} | facts)


def read_tuning(path: Path, model_folder: Path) -> dict[str, Any]:
    """What tuning stored for this model. Nothing, if it was for another or has not been done."""
    stored = read_json(path) if path.is_file() else {}
    return stored if stored.get("model") == _model_digest(model_folder) else {}


def phone_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    return TypeAdapter(DecodingWeights).validate_python(stored) if stored else UNTUNED


def word_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    """From what tuning stored. Until words are tuned, the phones' weights give a guess."""
    if "words" in stored:
        return TypeAdapter(DecodingWeights).validate_python(stored["words"])
    phones = phone_weights(stored)
    return DecodingWeights(2 + 1.1 * phones.lm_weight, 0, max(phones.prior_scale, 0.5))


def load_weights(folder: Path, path: Path | None = None) -> DecodingWeights:
    """The model's own, or those in `path`."""
    path = path or folder / DECODING
    if not (stored := read_tuning(path, folder)):
        raise AsrdnnError(
            f"{path.parent}: no decoding weights were tuned for this model; run stage 6"
        )
    try:
        return phone_weights(stored)
    except ValueError as error:
        raise DamagedFile(path) from error
