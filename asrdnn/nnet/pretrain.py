"""Greedy pre-training of the hidden layers, one after another."""

import math
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asrdnn.errors import TrainingDiverged
from asrdnn.features.frames import Frames
from asrdnn.nnet.acoustic_model import Tensors
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.autoencoder import AutoEncoder
from asrdnn.nnet.batches import Splicer, shuffled
from asrdnn.nnet.checkpoint import Checkpoint, prefixed, reseed, under
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.rbm import Rbm
from asrdnn.nnet.schedules import layer_epochs, rate_and_momentum
from asrdnn.progress import Estimate, log, progress
from asrdnn.settings import FEW_EPOCHS, Config

LEARNED_NOTHING = 0.99  # always answering with the mean has an error of 1
_SAMPLE_BATCHES = 8


class LayerInputs:
    """The training frames as the next layer sees them, through the layers that are finished."""

    def __init__(self, frames: Frames, config: Config, hardware: Hardware) -> None:
        self._hardware, self._frames = hardware, len(frames)
        self._activation, self._batch_size = (
            ACTIVATIONS[config.model.activation],
            config.pretrain.batch_size,
        )
        self.splicer = Splicer(frames, config.normalise.context, self._batch_size, hardware)
        self._layers: list[tuple[Tensor, Tensor]] = []
        self._a, self._z = hardware.empty(2, self._batch_size, config.model.units)
        self._cache: Tensor | None = None

    def add_layer(self, weight: Tensor, bias: Tensor) -> None:
        device = self._hardware.device
        self._layers.append((weight.to(device, self._hardware.dtype), bias.to(device)))
        self._cache = None

    def keep_in_memory(self, budget_gb: float) -> None:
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
            cache[frames] = self.batch(frames)
        self._cache = cache

    def batch(self, frames: Tensor) -> Tensor:
        if self._cache is not None:
            return torch.index_select(self._cache, 0, frames, out=self._z)
        z = self.splicer.gather(frames)
        for weight, bias in self._layers:
            self._activation.into(self._hardware.product(z, weight.T, self._a).add_(bias), self._z)
            z = self._z
        return z

    def sample(self) -> Tensor:
        spread = np.linspace(0, self._frames - 1, _SAMPLE_BATCHES * self._batch_size).astype(
            np.int64
        )
        rows = self.splicer.rows(spread.reshape(_SAMPLE_BATCHES, -1))
        return torch.cat([self.batch(frames).clone() for frames in rows])


def _new_machine(
    sample: Tensor, layer: int, config: Config, hardware: Hardware
) -> Rbm | AutoEncoder:
    settings, units, activation = (
        config.pretrain,
        config.model.units,
        ACTIVATIONS[config.model.activation],
    )
    if settings.method == "autoencoder":
        return AutoEncoder(sample, units, activation, settings, hardware)
    revised = settings.method == "revised_rbm"
    return Rbm(sample, units, activation, layer == 0, revised, settings.batch_size, hardware)


def pretrain(
    frames: Frames, config: Config, hardware: Hardware, checkpoint: Checkpoint
) -> tuple[Tensors, list[dict[str, Any]]]:
    """Each layer's `N.weight` and `N.bias`, and a row for each epoch."""
    settings, epochs = config.pretrain, layer_epochs(config)
    saved, notes = checkpoint.load() or ({}, {"rows": []})
    stack, rows = under("stack", saved), notes["rows"]
    inputs, every_frame = LayerInputs(frames, config, hardware), np.arange(len(frames))
    epoch_frames = len(every_frame[: settings.epoch_frames])
    widths = [inputs.splicer.out.shape[1], *[config.model.units] * (len(epochs) - 1)]
    left = [
        count - sum(row["layer"] == layer + 1 for row in rows) for layer, count in enumerate(epochs)
    ]
    estimate = Estimate("pre-training", epoch_frames * int(np.dot(left, widths)))
    for layer, count in enumerate(epochs):
        if f"{layer}.weight" not in stack:
            reseed(config.seed, layer)
            sample = inputs.sample()
            machine = _new_machine(sample, layer, config, hardware)
            if left[layer] < count:
                for name, tensor in machine.state().items():
                    tensor.copy_(saved[f"machine.{name}"])
            if layer and count * epoch_frames > len(frames):
                inputs.keep_in_memory(settings.cache_gb)
            for epoch in range(count - left[layer], count):
                started, random = time.perf_counter(), reseed(config.seed, layer, epoch)
                rate, momentum = rate_and_momentum(config, layer, epoch)
                order = shuffled(every_frame, settings.batch_size, settings.epoch_frames, random)
                machine.begin_epoch()
                name = f"layer {layer + 1}, epoch {epoch + 1}/{count}"
                for batch in progress(list(inputs.splicer.rows(order)), name, "batch"):
                    machine.step(inputs.batch(batch), rate, momentum)
                    estimate.advance(len(batch) * widths[layer])
                speed, error = (
                    order.size / (time.perf_counter() - started),
                    machine.reconstruction_error(sample),
                )
                if not math.isfinite(error):
                    raise TrainingDiverged(f"pre-training diverged at {name}: lower pretrain.rate")
                rows.append(
                    {
                        "layer": layer + 1,
                        "epoch": epoch + 1,
                        "reconstruction_error": round(error, 5),
                    }
                )
                checkpoint.save(
                    prefixed("stack", stack) | prefixed("machine", machine.state()), {"rows": rows}
                )
                log.info(f"{name}: reconstruction error {error:.4f}, {speed:.0f} frames/s")
            if count > FEW_EPOCHS and rows[-1]["reconstruction_error"] > LEARNED_NOTHING:
                raise TrainingDiverged(
                    f"pre-training learned nothing in layer {layer + 1}: lower pretrain.rate"
                )
            stack |= {f"{layer}.{name}": machine.state()[name] for name in ("weight", "bias")}
        inputs.add_layer(stack[f"{layer}.weight"], stack[f"{layer}.bias"])
    return stack, rows
