"""Arrays with an entry for every frame of a corpus, which may be too long for memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from asrdnn.arrays import Floats, Ints

BLOCK = 1 << 20
MOST_IN_MEMORY = 1 << 25  # bytes


def joined(pieces: Iterable[Ints | Floats], dtype: DTypeLike, scratch: Path | None) -> NDArray[Any]:
    """A long result is mapped from a nameless file in `scratch`, which goes when it does."""
    with tempfile.SpooledTemporaryFile(
        MOST_IN_MEMORY, dir=str(scratch) if scratch else None
    ) as file:
        for piece in pieces:
            file.write(piece.astype(dtype).tobytes())
        if file.tell() > MOST_IN_MEMORY:
            file.flush()
            return np.asarray(np.memmap(file, dtype, "r+"))
        file.seek(0)
        return np.frombuffer(bytearray(file.read()), dtype)


def blocks(values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each with the place where it starts."""
    return ((start, values[start : start + BLOCK]) for start in range(0, len(values), BLOCK))
