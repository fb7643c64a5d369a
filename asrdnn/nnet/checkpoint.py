"""Where training keeps its place, and the seeding that lets it go on as if never stopped."""

from typing import Any, Protocol

import numpy as np
import torch

from asrdnn.nnet.tensors import Tensors


class Checkpoint(Protocol):
    def load(self) -> tuple[Tensors, dict[str, Any]] | None: ...

    def save(self, tensors: Tensors, notes: dict[str, Any]) -> None: ...


def reseed(*place: int) -> np.random.Generator:
    """Seed numpy and torch from the seed, layer and epoch, so no generator has to be saved."""
    random = np.random.default_rng([len(place), *place])
    torch.manual_seed(int(random.integers(1 << 62)))
    return random
