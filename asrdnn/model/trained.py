"""A trained model's folder: its network, its priors, and how it normalises features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from safetensors import SafetensorError

from asrdnn.alignment.fmllr import Adapter
from asrdnn.arrays import Floats, Ints
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.filenames import ANY_LANGUAGE, DECODING, DESCRIPTION, TENSORS
from asrdnn.fingerprints import file_digest
from asrdnn.model.description import Description, FrontEnd, MisfitModel, front_end, read_tuning
from asrdnn.nnet.acoustic_model import AcousticModel, restored
from asrdnn.nnet.hardware import Hardware
from asrdnn.settings import ModelSettings

FEWEST_FRAMES = 10


def log_priors(frames: Ints) -> Floats:
    """From each state's count of frames. One that training never saw gets the mean count.

    A rare one gets a floor. Dividing by a tiny prior would otherwise make such states win.
    """
    counts = frames.astype(np.float64)
    counts = np.where(
        counts > 0, np.maximum(counts, FEWEST_FRAMES), max(counts.mean(), FEWEST_FRAMES)
    )
    priors: Floats = np.log(counts / counts.sum()).astype(np.float32)
    return priors


@dataclass(frozen=True)
class TrainedModel:
    description: Description
    network: AcousticModel
    output_priors: Floats  # as logarithms
    statistics: Floats  # of the training features
    adapter: Adapter | None = None
    device: str = "cpu"  # as the setting
    only_aligns: bool = False  # it may then be quick and rough, which hardly moves a boundary

    def on(self, device: str) -> "TrainedModel":
        """The network moves there now, and an encoder is put there when it is loaded."""
        self.network.to(Hardware.choose(device, "float32").device)
        return replace(self, device=device)

    @cached_property
    def front_end(self) -> FrontEnd:
        features, encoder = self.description.features, self.description.encoder
        return front_end(features, encoder, self.device, rough=self.only_aligns)

    @cached_property
    def log_priors(self) -> Floats:
        return self._pooled(self.output_priors)

    def log_posteriors(self, features: Floats) -> Floats:
        """(frames, states), from one utterance's normalised features."""
        return self._pooled(self.network.log_posteriors(features, quick=self.only_aligns))

    def _pooled(self, logs: Floats) -> Floats:
        if not (pools := self.description.pools):
            return logs
        return np.stack([np.logaddexp.reduce(logs[..., own], -1) for own in pools], -1)

    def save(self, folder: Path) -> None:
        arrays = {"log_priors": self.output_priors, "cmvn": self.statistics}
        if self.adapter:
            arrays |= {f"adapter.{name}": own for name, own in self.adapter.arrays().items()}
        (folder / TENSORS).write_bytes(self.network.serialised(arrays))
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
            network, arrays = restored(description.build, (folder / TENSORS).read_bytes())
            priors, statistics = arrays.pop("log_priors"), arrays.pop("cmvn")
            rest = {name.removeprefix("adapter."): own for name, own in arrays.items()}
            adapter = Adapter(**rest) if description.normalise.adapts else None
            only_aligns = (folder / ANY_LANGUAGE).exists()
            model = cls(description, network, priors, statistics, adapter, only_aligns=only_aligns)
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
