"""Where training keeps its place, and the seeding that lets it go on as if never stopped."""

import time
from typing import Any, Protocol

import numpy as np
import torch

from asrdnn.nnet.tensors import Tensors

SECONDS_BETWEEN_CHECKPOINTS = 300.0  # inside an epoch; the end of one is always saved


class Checkpoint(Protocol):
    def load(self) -> tuple[Tensors, dict[str, Any]] | None: ...

    def save(self, tensors: Tensors, notes: dict[str, Any]) -> None: ...


def is_due(last_saved: float) -> bool:
    """`last_saved` is a reading of `time.monotonic`."""
    return time.monotonic() - last_saved >= SECONDS_BETWEEN_CHECKPOINTS


def reseed(*place: int, step: int = 0) -> np.random.Generator:
    """Seed numpy and torch from the seed, layer and epoch, so no generator has to be saved.

    Each part of an epoch, named by its first `step`, gets the same numpy and another torch.
    """
    random = np.random.default_rng([len(place), *place])
    torch.manual_seed(int(random.integers(1 << 62)) + step)
    return random
