"""Random tensors for dropout masks and RBM sampling, at almost no cost a batch."""

import random
from collections.abc import Callable

import torch
from torch import Tensor

from asrdnn.nnet.hardware import CPU, Hardware

_SPARE_VALUES = 1 << 20


class Noise:
    """On a CPU, drawing fresh values would cost as much as a matrix product. So each draw is a
    window at a random place in a long pool, which `renew` fills again for every epoch.
    """

    def __init__(self, fill: Callable[[Tensor], Tensor], largest: int, hardware: Hardware) -> None:
        self._fill, self._pooled = fill, hardware.device == CPU
        self._pool = hardware.empty(largest + self._pooled * _SPARE_VALUES)
        self.renew()

    def renew(self) -> None:
        self._pool.copy_(self._fill(torch.empty_like(self._pool, dtype=torch.float32)))
        self._places = random.Random(int(torch.randint(1 << 62, ())))

    def like(self, tensor: Tensor) -> Tensor:
        """Valid until the next draw."""
        if not self._pooled:
            return self._fill(self._pool[: tensor.numel()].view_as(tensor))
        start = self._places.randrange(len(self._pool) - tensor.numel())
        return self._pool[start : start + tensor.numel()].view_as(tensor)
