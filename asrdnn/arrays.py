"""Names for numpy's array types, and arrays and mappings that are too large to hold in memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]  # with named fields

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


Value = TypeVar("Value")


class Computed(Mapping[str, Value]):
    def __init__(self, keys: Iterable[str], compute: Callable[[str], Value]) -> None:
        self._keys, self._compute = dict.fromkeys(keys), compute

    def __getitem__(self, key: str) -> Value:
        if key not in self._keys:
            raise KeyError(key)
        return self._compute(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
