"""Where a network runs: its card or processor, its precision, and any processes of `torchrun`."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, distributed

from asrdnn.errors import AsrdnnError
from asrdnn.progress import counted, log

_OLDER_BUILD = "install torch's build for CUDA 12.6 (cu126), as docs/install.md describes"


def find_card(required: bool) -> torch.device | None:
    found = _card_or_why_not()
    if isinstance(found, torch.device):
        return found
    if required:
        raise AsrdnnError(
            f"device=cuda, but {found or 'torch finds no CUDA card: set device=auto'}"
        )
    if found:
        _warn_once(found)
    return None


def cards_are_shared() -> bool:
    """Whether torchrun started more processes on this machine than it has cards."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count()


@cache
def _warn_once(reason: str) -> None:
    log.warning(f"warning: using the CPU, because {reason}")


@cache
def _card_or_why_not() -> torch.device | str:
    """The reason is empty where the machine has no card."""
    # torch tells of an old driver only by a warning. Its others would repeat what is said here.
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            reasons = [str(each.message) for each in said if "CUDA init" in str(each.message)]
            if any("too old" in each for each in reasons):
                return f"the NVIDIA driver is too old for this torch: update it, or {_OLDER_BUILD}"
            return "".join(f"torch cannot start CUDA: {each}" for each in reasons[:1])
        card = torch.device(
            "cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        )
        try:
            _run_one_kernel(card)
        except RuntimeError as error:
            if "no kernel image" in str(error):
                name = torch.cuda.get_device_name(card)
                return f"this torch has no kernels for the {name}: {_OLDER_BUILD}"
            return f"the CUDA card does not work: {str(error).splitlines()[0]}"
    return card


def _run_one_kernel(card: torch.device) -> None:
    torch.cuda.set_device(card)
    torch.ones(1, device=card).add_(1).item()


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

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=self.dtype, device=self.device)

    def product(self, a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
        if self.onednn:
            return _onednn_product(a, b) if out is None else out.copy_(_onednn_product(a, b))
        return torch.mm(a, b, out=out)

    def autocast(self) -> torch.autocast:
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16
        )


def rank() -> int:
    return distributed.get_rank() if processes() > 1 else 0


def processes() -> int:
    return (
        distributed.get_world_size()
        if distributed.is_available() and distributed.is_initialized()
        else 1
    )


@contextmanager
def process_group(hardware: Hardware) -> Iterator[None]:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield
        return
    # NCCL refuses two processes on one card.
    distributed.init_process_group(
        "gloo" if hardware.device == CPU or cards_are_shared() else "nccl"
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def average_over_processes(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if processes() > 1 else ():
        distributed.all_reduce(tensor)
        tensor /= processes()
