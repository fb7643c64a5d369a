"""What a layer is pre-trained on."""

import math

import numpy as np
import torch
from torch import Tensor

from asrdnn.features.frames import Frames
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.batches import Splicer
from asrdnn.nnet.hardware import Hardware
from asrdnn.progress import log
from asrdnn.settings import Config

_SAMPLE_BATCHES = 8


class LayerInputs:
    """The training frames as the next layer sees them, through the layers that are finished."""

    def __init__(self, frames: Frames, config: Config, hardware: Hardware) -> None:
        self._hardware, self._frames = hardware, len(frames)
        self._activation = ACTIVATIONS[config.model.activation]
        self._batch_size = config.pretrain.batch_size
        self.splicer = Splicer(frames, config.normalise.context, self._batch_size, hardware)
        self._layers: list[tuple[Tensor, Tensor]] = []
        self._a, self._z = hardware.empty(2, self._batch_size, config.model.units)
        self._cache: Tensor | None = None

    def add_layer(self, weight: Tensor, bias: Tensor) -> None:
        device = self._hardware.device
        self._layers.append((weight.to(device, self._hardware.dtype), bias.to(device)))
        self._cache = None

    def keep_in_memory(self, budget_gb: float) -> None:
        if not self._hardware.has_room_for(self._frames * self._z.shape[1]):
            return
        needed = self._frames * self._z.shape[1] * self._z.element_size() / 2**30
        if needed > budget_gb:
            log.info(
                f"pretrain.cache_gb={math.ceil(needed)} would spare running the lower layers again"
            )
            return
        cache = self._hardware.empty(self._frames, self._z.shape[1])
        order = np.resize(
            np.arange(self._frames), (-(-self._frames // self._batch_size), self._batch_size)
        )
        for frames in self.splicer.rows(order):
            cache[frames.to(cache.device)] = self.batch(frames)
        self._cache = cache

    def batch(self, frames: Tensor) -> Tensor:
        if self._cache is not None:
            return torch.index_select(self._cache, 0, frames.to(self._z.device), out=self._z)
        z = self.splicer.gather(frames)
        for weight, bias in self._layers:
            self._activation.into(self._hardware.product(z, weight.T, self._a).add_(bias), self._z)
            z = self._z
        return z

    def sample(self) -> Tensor:
        spread = np.linspace(0, self._frames - 1, _SAMPLE_BATCHES * self._batch_size, dtype=int)
        rows = self.splicer.rows(spread.reshape(_SAMPLE_BATCHES, -1))
        return torch.cat([self.batch(frames).clone() for frames in rows])
