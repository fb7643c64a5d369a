"""Training in several processes, as `torchrun` starts them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from torch import Tensor, distributed

from asrdnn.nnet.hardware import CPU, Hardware, cards_are_shared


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


def average(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if processes() > 1 else ():
        distributed.all_reduce(tensor)
        tensor /= processes()
