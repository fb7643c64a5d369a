"""Back-propagation as Amaral derives it, on buffers that are allocated once."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Floats
from asrdnn.nnet.acoustic_model import Learner
from asrdnn.nnet.activations import Activation
from asrdnn.nnet.augment import Perturbation
from asrdnn.nnet.batches import Labelled, Splicer, shuffled
from asrdnn.nnet.bfloat16 import UnitTable
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.cuda_graph import replayed
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.layer import Layer
from asrdnn.nnet.noise import Noise
from asrdnn.nnet.weights import MasterWeights
from asrdnn.settings import FinetuneSettings


class Backprop:
    """One step of gradient descent on the cost summed over a batch."""

    def __init__(
        self,
        layers: list[Layer],
        activation: Activation,
        settings: FinetuneSettings,
        hardware: Hardware,
    ) -> None:
        self.activation, self.settings, self.hardware = activation, settings, hardware
        self.weights = [MasterWeights(layer.weight.data, hardware) for layer in layers]
        self.biases = [layer.bias.data for layer in layers]
        self.centres = [layer.centre for layer in layers]
        batch = settings.batch_size
        self.z = [hardware.empty(batch, len(centre)) for centre in self.centres]
        self.a = [hardware.empty(batch, len(bias)) for bias in self.biases]
        self.delta = [torch.empty_like(a) for a in self.a]
        self.masks = [torch.empty_like(z) for z in self.z[1:]] if settings.dropout else []
        self._bias_steps = [hardware.empty(len(bias)) for bias in self.biases]
        self._y, self._error = torch.zeros((2, *self.a[-1].shape), device=hardware.device)
        self._minus_one, self._picked = -torch.ones((2, batch, 1), device=hardware.device)
        self.rate, self.cross_entropy = torch.zeros(2, device=hardware.device)
        keep = 1 - settings.dropout
        self._noise = Noise(lambda m: m.bernoulli_(keep).div_(keep), self.z[-1].numel(), hardware)

    def begin_epoch(self) -> None:
        self._noise.renew()
        self.cross_entropy.zero_()
        for weights in self.weights:
            weights.refresh()

    def forward(self, x: Tensor) -> None:
        """Equations 1 and 2, with the dropout of Zheng's equation 7."""
        self.z[0].copy_(x)
        for index, (z, a) in enumerate(zip(self.z, self.a, strict=True)):
            if index:
                self.activation.into(self.a[index - 1], z)
                if self.masks:
                    z.mul_(self.masks[index - 1].copy_(self._noise.like(z)))
            z.sub_(self.centres[index])
            self.hardware.product(z, self.weights[index].fast.T, a).add_(self.biases[index])

    def output_delta(self, targets: Tensor) -> None:
        """Equation 15, times minus the rate: every gradient below then comes out as its step."""
        log_y = torch.log_softmax(self._error.copy_(self.a[-1]), 1, out=self._y)
        self.cross_entropy.sub_(torch.gather(log_y, 1, targets[:, None], out=self._picked).sum())
        y = log_y.exp_()
        error = self._error.copy_(y).scatter_add_(1, targets[:, None], self._minus_one)
        COSTS[self.settings.cost].delta(y, error, self.settings.tau)
        self.delta[-1].copy_(error.mul_(self.rate).neg_())

    def hidden_delta(self, index: int) -> None:
        """Equation 32: delta_j = h'(a_j) sum_k delta_k w_kj. Shapes are (batch, units)."""
        delta = self.hardware.product(
            self.delta[index + 1], self.weights[index + 1].fast, self.delta[index]
        )
        self.times_derivative(delta, index)

    def times_derivative(self, delta: Tensor, index: int) -> None:
        if self.masks:
            delta.mul_(self.masks[index])
        self.activation.times_derivative(delta, self.a[index])

    def update(self, index: int) -> None:
        """Equations 13 and 14: delta_j z_i for a weight and delta_j for a bias."""
        self.weights[index].add_product(self.delta[index].T, self.z[index])
        self.biases[index].add_(torch.sum(self.delta[index], 0, out=self._bias_steps[index]))

    def step(self, x: Tensor, targets: Tensor) -> None:
        self.forward(x)
        self.output_delta(targets)
        for index in reversed(range(len(self.weights))):
            if index:
                self.hidden_delta(index - 1)
            self.update(index)


class TabledBackprop(Backprop):
    """The same step in bfloat16 on a CPU, with a hidden layer's elementwise work in one pass."""

    @cached_property
    def _table(self) -> UnitTable:
        return UnitTable(self.activation)

    @cached_property
    def _no_mask(self) -> Tensor:
        return torch.ones_like(self.z[-1])

    def forward(self, x: Tensor) -> None:
        torch.sub(x, self.centres[0].to(x.dtype), out=self.z[0])
        for index, (z, a) in enumerate(zip(self.z[1:], self.a, strict=False)):
            self.hardware.product(self.z[index], self.weights[index].fast.T, a)
            if self.masks:
                self.masks[index] = self._noise.like(z)
            mask = self.masks[index] if self.masks else self._no_mask
            self._table.activate(a, self.biases[index], mask, self.centres[index + 1], z)
        self.hardware.product(self.z[-1], self.weights[-1].fast.T, self.a[-1]).add_(self.biases[-1])

    def times_derivative(self, delta: Tensor, index: int) -> None:
        delta.mul_(self.a[index])  # which `forward` has replaced


def backprop_for(hardware: Hardware) -> type[Backprop]:
    return (
        TabledBackprop if (hardware.device, hardware.dtype) == (CPU, torch.bfloat16) else Backprop
    )


class FrameLearner(Learner):
    def __init__(
        self,
        layers: list[Layer],
        activation: Activation,
        context: int,
        sample: Tensor,
        data: Labelled,
        settings: FinetuneSettings,
        hardware: Hardware,
        perturbation: Perturbation | None = None,
    ) -> None:
        self._perturbation = perturbation
        self._layers, self._sample, self._settings = layers, sample, settings
        self._usable = data.usable
        self.steps = -(-len(self._usable[: settings.epoch_frames]) // settings.batch_size)
        self.frames = self.steps * settings.batch_size
        self.backprop = backprop_for(hardware)(layers, activation, settings, hardware)
        self._splicer = Splicer(data.frames, context, settings.batch_size, hardware)
        self._states = data.states
        self._targets = torch.zeros(settings.batch_size, dtype=torch.int64, device=hardware.device)
        self._step = replayed(self._step_on_batch, hardware.device)

    def _step_on_batch(self) -> None:
        x = self._splicer.out
        self.backprop.step(self._perturbation(x) if self._perturbation else x, self._targets)

    @torch.no_grad()
    def _recentre(self) -> None:
        z = self._sample
        for layer in self._layers:
            layer.recentre(z.mean(0))
            z = self.backprop.activation.function(layer(z))

    def epoch(self, random: np.random.Generator, rates: Floats, part: range) -> Iterator[None]:
        self._recentre()
        self.backprop.begin_epoch()
        if self._perturbation:
            self._perturbation.renew()
        size, cap = self._settings.batch_size, self._settings.epoch_frames
        order = self._usable[shuffled(len(self._usable), size, cap, random, part)]
        states = torch.from_numpy(self._states[order]).to(self._targets)
        for frames, targets, rate in zip(
            self._splicer.rows(order), states, rates[part].tolist(), strict=True
        ):
            self._splicer.gather(frames)
            self._targets.copy_(targets)
            self.backprop.rate.fill_(rate)
            self._step()
            yield

    def cost_share(self) -> float:
        return float(self.backprop.cross_entropy) / self.frames
