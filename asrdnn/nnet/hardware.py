"""The device and the precision that training runs in, and the matrix products that suit them."""

import os
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from asrdnn.errors import AsrdnnError
from asrdnn.progress import counted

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
        where = (
            counted(torch.get_num_threads(), "CPU thread") if self.device == CPU else self.device
        )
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
