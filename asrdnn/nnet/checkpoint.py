"""Tensors under dotted names, and the file in which a stopped training keeps its place."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from asrdnn.atomic import FORMAT_VERSION, replacing
from asrdnn.progress import counted, log

SECONDS_BETWEEN_CHECKPOINTS = 300.0  # inside an epoch; the end of one is always saved


Tensors = dict[str, torch.Tensor]


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}."
    return {
        name.removeprefix(start): tensor
        for name, tensor in tensors.items()
        if name.startswith(start)
    }


def serialise(tensors: Tensors, metadata: dict[str, str] | None = None) -> bytes:
    return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata)


def log_resumption(epochs: int, steps: int) -> None:
    more = f" and {counted(steps, 'step')}" if steps else ""
    log.info(f"going on from the checkpoint, after {counted(epochs, 'epoch')}{more}")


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


def _checksum(tensors: Tensors, notes: str) -> str:
    digest = hashlib.sha256(notes.encode())
    for _, tensor in sorted(tensors.items()):
        digest.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


class Checkpoint:
    def __init__(
        self, path: Path, identity: str, writes: bool = True, finished: Path | None = None
    ) -> None:
        """`finished` is the last epoch of a run that ended, from which training may go on."""
        self._finished = finished
        self._path, self._identity, self._writes = path, f"{FORMAT_VERSION}:{identity}", writes

    def load(self) -> tuple[Tensors, dict[str, Any]] | None:
        """None if there is none that is whole and this job's."""
        return self._read(self._path) or (self._read(self._finished) if self._finished else None)

    def _read(self, path: Path) -> tuple[Tensors, dict[str, Any]] | None:
        if not path.exists():
            return None
        path.open("rb").close()  # one that cannot be read now must not be trained over
        try:
            with safe_open(path, "pt") as stored:
                metadata = stored.metadata() or {}
                if metadata["identity"] != self._identity:
                    return None
                tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
            if metadata["checksum"] == _checksum(tensors, metadata["notes"]):
                return tensors, json.loads(metadata["notes"])
        except (SafetensorError, KeyError):
            pass
        log.warning(f"warning: {path} is damaged, so its epochs are trained again")
        return None

    def save(self, tensors: Tensors, notes: dict[str, Any]) -> None:
        if self._writes:
            text = json.dumps(notes)
            metadata = {
                "identity": self._identity,
                "notes": text,
                "checksum": _checksum(tensors, text),
            }
            with replacing(self._path) as partial:
                partial.write_bytes(serialise(tensors, metadata))
