"""Weights that learn in float32 while their products run in a lower precision."""

import numba
import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled_parallel
from asrdnn.nnet.hardware import CPU, Hardware


def _give_numba_torchs_threads() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # starting its pool, numba sets OpenMP to every core
        torch.set_num_threads(threads)


@compiled_parallel
def _step_and_round(master: Floats, rounded: Ints, step: Ints) -> None:
    # bfloat16 is the upper half of float32, which numba can only reach through the bits.
    for index in numba.prange(len(master)):
        change = np.uint32(np.uint32(step[index]) << np.uint32(16)).view(np.float32)
        value = np.float32(master[index] + change)
        master[index] = value
        bits = value.view(np.uint32)
        rounded[index] = (bits + np.uint32(0x7FFF) + ((bits >> np.uint32(16)) & np.uint32(1))) >> 16


class Weights:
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
            bits = [tensor.view(torch.uint16).numpy().ravel() for tensor in (self.fast, step)]
            _give_numba_torchs_threads()
            _step_and_round(self.master.numpy().ravel(), bits[0], bits[1])
        else:
            self.master.add_(step)
            self.refresh()
