"""Weights that learn in float32 while their products run in a lower precision."""

import torch
from torch import Tensor

from asrdnn.nnet.bfloat16 import step_and_round
from asrdnn.nnet.hardware import CPU, Hardware


class MasterWeights:
    """A float32 matrix that learns, and the copy of it that products read."""

    def __init__(self, master: Tensor, hardware: Hardware) -> None:
        self.master, self.hardware = master, hardware
        self.fast = master.to(hardware.dtype)
        self._gradient: Tensor | None = None

    def refresh(self) -> None:
        """Call after changing `master` by any other way than the two below."""
        self.fast.copy_(self.master)

    def add_product(self, a: Tensor, b: Tensor) -> None:
        """master += a b, in one pass over the weights."""
        if self.fast is self.master and not self.hardware.onednn:
            self.master.addmm_(a, b)
            return
        if self._gradient is None:
            self._gradient = torch.empty_like(self.fast)
        self.add(self.hardware.product(a, b, self._gradient))

    def add(self, step: Tensor) -> None:
        if self.fast is not self.master and self.master.device == CPU:
            step_and_round(self.master, self.fast, step)
        else:
            self.master.add_(step)
            self.refresh()
