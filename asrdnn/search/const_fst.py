"""OpenFst's `const` format, as arrays that a kernel can search."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrdnn.arrays import Records

# It is followed by the states and the arcs, as the graph has no symbol tables.
_HEADER = np.dtype([("kind", "V41"), ("start", "i8"), ("states", "i8"), ("arcs", "i8")])
_STATE = np.dtype(
    [("final", "f4"), ("first", "i4"), ("arcs", "i4"), ("epsilons", "i4"), ("wordless", "i4")]
)
_ARC = np.dtype([("label", "i4"), ("word", "i4"), ("cost", "f4"), ("target", "i4")])


@dataclass(frozen=True)
class ConstFst:
    header: Records
    states: Records
    arcs: Records

    @classmethod
    def read(cls, path: Path) -> "ConstFst":
        with path.open("rb") as file:
            header = np.fromfile(file, _HEADER, 1)
            states = np.fromfile(file, _STATE, header["states"].item())
            return cls(header, states, np.fromfile(file, _ARC, header["arcs"].item()))

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(each.data for each in (self.header, self.states, self.arcs))

    @property
    def start(self) -> int:
        return int(self.header["start"].item())

    @property
    def num_states(self) -> int:
        return len(self.states)
