"""The device and the precision that training runs in, and the matrix products that suit them."""

import os
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled_parallel
from asrdnn.errors import AsrdnnError

CPU = torch.device("cpu")


@cache
def _cpu_has_bfloat16() -> bool:
    # Without these instructions torch emulates bfloat16, several times slower than float32.
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


@cache
def _mkl_leaves_avx512_unused() -> bool:
    """On AMD processors MKL keeps to AVX2, where oneDNN uses the full width."""
    name = str(torch.cpu.get_capabilities().get("cpu_name"))
    return "AMD" in name and torch.backends.cpu.get_cpu_capability() == "AVX512"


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


@dataclass(frozen=True)
class Hardware:
    device: torch.device = CPU
    dtype: torch.dtype = torch.float32  # of the products; master weights are always float32
    onednn: bool = False

    @classmethod
    def choose(cls, device: str, precision: str) -> "Hardware":
        if device == "cuda" and not torch.cuda.is_available():
            raise AsrdnnError("device=cuda, but torch finds no CUDA card: set device=auto")
        torch.set_flush_denormal(True)  # saturated units would otherwise slow every product
        if device != "cpu" and torch.cuda.is_available():
            chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(chosen)
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            chosen, fast = CPU, _cpu_has_bfloat16()
        if precision == "bfloat16" or (precision == "auto" and fast):
            return cls(chosen, torch.bfloat16)
        return cls(chosen, torch.float32, chosen == CPU and _mkl_leaves_avx512_unused())

    def __str__(self) -> str:
        where = f"{torch.get_num_threads()} CPU threads" if self.device == CPU else self.device
        return f"{where}, {str(self.dtype).removeprefix('torch.')}"

    def empty(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=self.dtype, device=self.device)

    def product(self, a: Tensor, b: Tensor, out: Tensor) -> Tensor:
        if self.onednn:
            return out.copy_(torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], ""))
        return torch.mm(a, b, out=out)

    def autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )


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
