"""Greedy pre-training of the hidden layers, one after another."""

import math
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asrdnn.errors import TrainingDiverged
from asrdnn.features.splicing import Frames
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.autoencoder import AutoEncoder
from asrdnn.nnet.checkpoint import (
    Checkpoint,
    Tensors,
    is_due,
    log_resumption,
    prefixed,
    reseed,
    under,
)
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Splicer, epoch_parts, shuffled
from asrdnn.nnet.rbm import Rbm
from asrdnn.nnet.schedules import layer_epochs, rate_and_momentum
from asrdnn.nnet.sharing import following_the_load
from asrdnn.progress import Estimate, counted, log, progress
from asrdnn.settings import FEW_EPOCHS, Config

LEARNED_NOTHING = 0.99  # always answering with the mean has an error of 1
_SAMPLE_BATCHES = 8

Machine = Rbm | AutoEncoder


class LayerInputs:
    """The training frames as the next layer sees them, through the layers that are finished."""

    def __init__(self, frames: Frames, config: Config, hardware: Hardware) -> None:
        self._hardware, self._frames = hardware, len(frames)
        self._activation = ACTIVATIONS[config.model.activation]
        self._batch_size = config.pretrain.batch_size
        self.splicer = Splicer(frames, config.normalise.context, self._batch_size, hardware)
        self._layers: list[tuple[Tensor, Tensor]] = []
        self._a, self._z = hardware.zeros(2, self._batch_size, config.model.units)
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
        cache = self._hardware.zeros(self._frames, self._z.shape[1])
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


class _Run:
    def __init__(
        self, frames: Frames, config: Config, hardware: Hardware, checkpoint: Checkpoint
    ) -> None:
        self.config, self.hardware, self.checkpoint = config, hardware, checkpoint
        self.saved, notes = checkpoint.load() or ({}, {"rows": []})
        self.stack = under("stack", self.saved)
        self.rows: list[dict[str, Any]] = notes["rows"]
        self.step: int = notes.get("step", 0)  # of the epoch that is under way
        self.saved_at = time.monotonic()
        if self.saved:
            log_resumption(len(self.rows), self.step)
        self.inputs = LayerInputs(frames, config, hardware)
        self.frames = len(frames)
        self.epoch_frames = min(self.frames, config.pretrain.epoch_frames or self.frames)
        self.epochs = layer_epochs(config)
        upper_widths = [config.model.units] * (config.model.layers - 1)
        self.widths = [self.inputs.splicer.out.shape[1], *upper_widths]
        left = [count - self._done(layer) for layer, count in enumerate(self.epochs)]
        self.estimate = Estimate("pre-training", self.epoch_frames * int(np.dot(left, self.widths)))

    def _done(self, layer: int) -> int:
        return sum(row["layer"] == layer + 1 for row in self.rows)

    def _new_machine(self, sample: Tensor, layer: int) -> Machine:
        settings, units = self.config.pretrain, self.config.model.units
        activation = ACTIVATIONS[self.config.model.activation]
        if settings.method == "autoencoder":
            return AutoEncoder(sample, units, activation, settings, self.hardware)
        first, revised = layer == 0, settings.method == "revised_rbm"
        return Rbm(sample, units, activation, first, revised, settings.batch_size, self.hardware)

    def train_layer(self, layer: int) -> None:
        reseed(self.config.seed, layer)
        sample = self.inputs.sample()
        machine = self._new_machine(sample, layer)
        count = self.epochs[layer]
        if (done := self._done(layer)) or self.step:
            for name, tensor in machine.state().items():
                tensor.copy_(self.saved[f"machine.{name}"])
        if layer and count * self.epoch_frames > self.frames:
            self.inputs.keep_in_memory(self.config.pretrain.cache_gb)
        for epoch in range(done, count):
            self._train_epoch(machine, sample, layer, epoch)
        if count > FEW_EPOCHS and self.rows[-1]["reconstruction_error"] > LEARNED_NOTHING:
            raise TrainingDiverged(
                f"pre-training learned nothing in layer {layer + 1}: lower pretrain.rate"
            )
        self.stack |= {f"{layer}.{name}": machine.state()[name] for name in ("weight", "bias")}

    def _save(self, machine: Machine, step: int) -> None:
        tensors = prefixed("stack", self.stack) | prefixed("machine", machine.state())
        self.checkpoint.save(tensors, {"rows": self.rows, "step": step})
        self.saved_at = time.monotonic()

    def _train_epoch(self, machine: Machine, sample: Tensor, layer: int, epoch: int) -> None:
        settings, started = self.config.pretrain, time.perf_counter()
        name = f"layer {layer + 1}, epoch {epoch + 1}/{self.epochs[layer]}"
        rate, momentum = rate_and_momentum(self.config, layer, epoch)
        size, frames, guarded = settings.batch_size, 0, 0
        parts = epoch_parts(-(-self.epoch_frames // size), size, self.step)
        for part in parts:
            random = reseed(self.config.seed, layer, epoch, step=part.start)
            order = shuffled(self.frames, size, settings.epoch_frames, random, part)
            machine.begin_epoch()
            for batch in progress(list(self.inputs.splicer.rows(order)), name, "batch"):
                machine.step(self.inputs.batch(batch), rate, momentum)
                self.estimate.advance(len(batch) * self.widths[layer])
            frames += order.size
            guarded += machine.guarded if isinstance(machine, Rbm) else 0
            if part != parts[-1] and is_due(self.saved_at):
                self._save(machine, part.stop)
        speed, self.step = frames / (time.perf_counter() - started), 0
        error = machine.reconstruction_error(sample)
        if not math.isfinite(error):
            raise TrainingDiverged(f"pre-training diverged at {name}: lower pretrain.rate")
        row = {"layer": layer + 1, "epoch": epoch + 1, "reconstruction_error": round(error, 5)}
        self.rows.append(row)
        self._save(machine, 0)
        log.info(f"{name}: reconstruction error {error:.4f}, {speed:.0f} frames/s")
        if guarded:
            log.info(
                f"{name}: the reconstruction outgrew the data {counted(guarded, 'time')}, "
                "so the weights shrank and the rate fell for a while"
            )


@following_the_load()
def pretrain(
    frames: Frames, config: Config, hardware: Hardware, checkpoint: Checkpoint
) -> tuple[Tensors, list[dict[str, Any]]]:
    """Each layer's `N.weight` and `N.bias`, and a row for each epoch."""
    run = _Run(frames, config, hardware, checkpoint)
    for layer in range(config.model.layers):
        if f"{layer}.weight" not in run.stack:
            run.train_layer(layer)
        run.inputs.add_layer(run.stack[f"{layer}.weight"], run.stack[f"{layer}.bias"])
    return run.stack, run.rows
