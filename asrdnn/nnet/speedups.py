"""Quicker ways to the same arithmetic, which the equations need not know of."""

import random
from collections.abc import Callable
from itertools import count

import torch
from torch import Tensor

from asrdnn.nnet.hardware import CPU, Hardware

_SPARE_VALUES = 1 << 20
_WARM_UP_STEPS = 3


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
            from asrdnn.nnet.bfloat16 import step_and_round  # it loads numba

            step_and_round(self.master, self.fast, step)
        else:
            self.master.add_(step)
            self.refresh()


class Noise:
    """Random tensors for dropout masks and RBM sampling.

    On a CPU, drawing fresh values would cost as much as a matrix product. So each draw is a
    window at a random place in a long pool, which `renew` fills again for every epoch.
    """

    def __init__(self, fill: Callable[[Tensor], Tensor], largest: int, hardware: Hardware) -> None:
        self._fill, self._pooled = fill, hardware.device == CPU
        self._pool = hardware.zeros(largest + self._pooled * _SPARE_VALUES)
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


def replayed(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`step` as a CUDA graph, since at 256 frames launching the kernels is the cost.

    Each call runs it once. It must read and write the same tensors every time.
    """
    if device.type != "cuda":
        return step
    graph, stream, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), count()

    def run() -> None:
        call = next(calls)
        if call < _WARM_UP_STEPS:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step()
            torch.cuda.current_stream().wait_stream(stream)
            return
        if call == _WARM_UP_STEPS:
            with torch.cuda.graph(graph, stream=stream):
                step()  # recorded, not run
        graph.replay()

    return run
