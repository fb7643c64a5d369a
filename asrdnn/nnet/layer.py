"""One layer of the papers' network, before its units."""

import torch
from torch import Tensor, nn
from torch.nn import functional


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
