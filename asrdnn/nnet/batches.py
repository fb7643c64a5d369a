"""Batches of spliced frames in random order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Ints
from asrdnn.features.frames import Frames
from asrdnn.hmm.inventory import STATES_PER_PHONE
from asrdnn.nnet.hardware import CPU, Hardware

UNLABELLED = -1


@dataclass(frozen=True)
class Labelled:
    frames: Frames
    states: Ints  # (frames,), `UNLABELLED` where a frame is not to be used
    states_per_phone: int = STATES_PER_PHONE

    def usable(self) -> Ints:
        return np.flatnonzero(self.states != UNLABELLED)


def shuffled(frames: Ints, batch_size: int, cap: int | None, random: np.random.Generator) -> Ints:
    """(batches, batch_size). The last batch is filled up, so that every step has one shape."""
    order = random.permutation(frames)[:cap]
    return np.resize(order, (-(-len(order) // batch_size), batch_size))


class Splicer:
    """Gathers into one buffer: from the archive on a CPU, from a resident copy on a card."""

    def __init__(
        self,
        frames: Frames,
        context: int,
        batch_size: int,
        hardware: Hardware,
        resident: bool = False,
    ) -> None:
        self._frames, self._context, self._device = frames, context, hardware.device
        self._resident = resident or hardware.device != CPU
        self.out = hardware.empty(batch_size, (2 * context + 1) * frames.dims)
        if self._resident:
            self._values = hardware.empty(len(frames), frames.dims)
            for index, start in enumerate(frames.starts[:-1]):
                values = torch.from_numpy(frames.utterance(index))
                self._values[start : start + len(values)] = values
            lengths = np.diff(frames.starts)
            bounds = [
                np.repeat(edge, lengths) for edge in (frames.starts[:-1], frames.starts[1:] - 1)
            ]
            self._first, self._last = torch.tensor(np.array(bounds), device=self._device)[..., None]
            self._reach = torch.arange(-context, context + 1, device=self._device)
        else:
            self._gathered = self.out.float()

    def rows(self, order: Ints) -> Iterator[Tensor]:
        yield from torch.from_numpy(order).to(self._device)

    def gather(self, frames: Tensor) -> Tensor:
        """(batch_size, inputs), valid until the next call."""
        if self._resident:
            neighbours = (frames[:, None] + self._reach).clamp_(
                self._first[frames], self._last[frames]
            )
            torch.index_select(
                self._values, 0, neighbours.flatten(), out=self.out.view(-1, self._frames.dims)
            )
            return self.out
        self._frames.splice(frames.numpy(), self._context, self._gathered.numpy())
        return self.out.copy_(self._gathered)
