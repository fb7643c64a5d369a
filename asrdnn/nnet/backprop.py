"""A layer, and back-propagation as Amaral derives it, on buffers that are allocated once."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.nnet.activations import Activation
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.speedups import MasterWeights, Noise
from asrdnn.settings import FinetuneSettings


class Layer(nn.Module):
    """a = W (z - centre) + b: Amaral's equation 1, with part of the bias written as -W centre.

    The units' outputs are all positive. Left in, their mean is by far the steepest direction of
    the cost, and a rate that it survives is too small for every other.
    """

    centre: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("centre", torch.zeros(inputs))

    def forward(self, z: Tensor) -> Tensor:
        return functional.linear(z - self.centre, self.weight, self.bias)

    @torch.no_grad()
    def recentre(self, centre: Tensor) -> None:
        """The layer computes the same function afterwards."""
        self.bias.add_(self.weight @ (centre - self.centre))
        self.centre.copy_(centre)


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
        self.z = [hardware.zeros(batch, len(centre)) for centre in self.centres]
        self.a = [hardware.zeros(batch, len(bias)) for bias in self.biases]
        self.delta = [torch.empty_like(a) for a in self.a]
        self.masks = [torch.empty_like(z) for z in self.z[1:]] if settings.dropout else []
        self._bias_steps = [hardware.zeros(len(bias)) for bias in self.biases]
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

    def __init__(self, *arguments: Any) -> None:
        from asrdnn.nnet.bfloat16 import UnitTable  # it loads numba, which decoding may not need

        super().__init__(*arguments)
        self._table, self._no_mask = UnitTable(self.activation), torch.ones_like(self.z[-1])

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
    tabled = hardware.device == CPU and hardware.dtype == torch.bfloat16
    return TabledBackprop if tabled else Backprop
