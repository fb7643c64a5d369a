"""The device and the precision that training runs in, and the matrix products that suit them."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from asrdnn.nnet.cards import find_card
from asrdnn.progress import counted

CPU = torch.device("cpu")


@cache
def _cpu_has_bfloat16() -> bool:
    # Without these instructions torch emulates bfloat16, several times slower than float32.
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


@cache
def _mkl_leaves_avx512_unused() -> bool:
    """On AMD processors MKL keeps to AVX2, where oneDNN uses the full width."""
    name = str(torch.cpu.get_capabilities().get("cpu_name"))
    return "AMD" in name and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _onednn_product(a: Tensor, b: Tensor) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")
    return product


@cache
def _onednn_works() -> bool:
    """Its operator is not public, so any release of torch may change it. MKL then serves."""
    a = torch.arange(4.0).view(2, 2)
    try:
        return torch.equal(_onednn_product(a, a), a @ a)
    except (AttributeError, RuntimeError, TypeError):
        return False


@dataclass(frozen=True)
class Hardware:
    device: torch.device = CPU
    dtype: torch.dtype = torch.float32  # of the products; master weights are always float32
    onednn: bool = False

    @classmethod
    def choose(cls, device: str, precision: str) -> "Hardware":
        torch.set_flush_denormal(True)  # saturated units would otherwise slow every product
        if device != "cpu" and (chosen := find_card(required=device == "cuda")):
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            chosen, fast = CPU, _cpu_has_bfloat16()
        if precision == "bfloat16" or (precision == "auto" and fast):
            return cls(chosen, torch.bfloat16)
        onednn = chosen == CPU and _mkl_leaves_avx512_unused() and _onednn_works()
        return cls(chosen, torch.float32, onednn)

    def __str__(self) -> str:
        where = (
            counted(torch.get_num_threads(), "CPU thread") if self.device == CPU else self.device
        )
        return f"{where}, {str(self.dtype).removeprefix('torch.')}"

    def has_room_for(self, values: int) -> bool:
        """On a card, half of the free memory is left for training."""
        if self.device == CPU:
            return True
        return values * self.dtype.itemsize < torch.cuda.mem_get_info(self.device)[0] / 2

    def empty(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=self.dtype, device=self.device)

    def product(self, a: Tensor, b: Tensor, out: Tensor) -> Tensor:
        if self.onednn:
            return out.copy_(_onednn_product(a, b))
        return torch.mm(a, b, out=out)

    def autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )
