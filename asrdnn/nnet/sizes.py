"""What a network is told of its inputs and outputs when it is built."""

from dataclasses import dataclass, field

from asrdnn.nnet.encoders.encoder import Encoder


@dataclass(frozen=True)
class Sizes:
    dims: int  # of one frame
    planes: int  # side by side in a frame: the features, and each order of deltas
    context: int  # frames on each side
    states: int
    encoder: Encoder | None = field(default=None, compare=False)
    adapted: int = 0  # the last of the `dims` are fMLLR features, and belong to no plane

    @property
    def spliced(self) -> int:
        return (2 * self.context + 1) * self.dims
