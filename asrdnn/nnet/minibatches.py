"""A set's labelled frames, and minibatches of them, spliced and in random order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Ints, blocks, joined
from asrdnn.features.splicing import Frames
from asrdnn.hmm.inventory import STATES_PER_PHONE
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.progress import log
from asrdnn.settings import FinetuneSettings

UNLABELLED = -1
PART_FRAMES = 1 << 20  # an epoch can be stopped and taken up again after so many
SHUFFLED_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Labelled:
    frames: Frames
    states: Ints  # (frames,), `UNLABELLED` where a frame is not to be used
    states_per_phone: int = STATES_PER_PHONE
    scratch: Path | None = None  # for the long arrays of a large set

    @cached_property
    def usable(self) -> Ints:
        found = (start + np.flatnonzero(own != UNLABELLED) for start, own in blocks(self.states))
        return joined(found, np.int64, self.scratch)

    def run_starts(self) -> Ints:
        """A run is the frames that one state lasts. Unlabelled ones are left out."""

        def among(start: int, own: Ints) -> Ints:
            changes = np.diff(own, prepend=self.states[start - 1] if start else UNLABELLED) != 0
            return start + np.flatnonzero(changes & (own != UNLABELLED))

        return joined((among(*each) for each in blocks(self.states)), np.int64, self.scratch)

    def state_counts(self, size: int) -> Ints:
        counts = (np.bincount(own + 1, minlength=size + 1)[1:] for _, own in blocks(self.states))
        return sum(counts, np.zeros(size, np.int64))


def epoch_parts(steps: int, step_frames: int, done: int = 0) -> list[range]:
    """The steps of an epoch that are left, in parts of nearly equal length."""
    count = min(-(-steps * step_frames // PART_FRAMES), steps)
    parts = (range(steps * n // count, steps * (n + 1) // count) for n in range(count))
    return [part for part in parts if part.start >= done]


def shuffled(
    count: int, batch_size: int, cap: int | None, random: np.random.Generator, part: range
) -> Ints:
    """(steps, batch_size) numbers below `count`: one part of the epoch that `random` stands for.

    The last batch is filled up, so that every step has one shape. In a large set a part takes
    random stretches and mixes their frames, so that the disk is not read frame by frame.
    """
    if count <= SHUFFLED_AT_ONCE:
        order = random.permutation(count)[:cap]
        return np.resize(order, (-(-len(order) // batch_size), batch_size))[part.start : part.stop]
    stretches = random.permutation(-(-count // batch_size))[part.start : part.stop]
    frames = np.add.outer(stretches * batch_size, np.arange(batch_size)) % count
    return random.permutation(frames.ravel()).reshape(frames.shape)


class Splicer:
    """Gathers into one buffer, from the archive or from a copy on a card that has room for it."""

    def __init__(
        self,
        frames: Frames,
        context: int,
        batch_size: int,
        hardware: Hardware,
        resident: bool | None = None,
    ) -> None:
        self._frames, self._context = frames, context
        if resident is None and hardware.device != CPU:
            resident = hardware.has_room_for(len(frames) * frames.dims)
            if not resident:
                log.info("the frames do not fit on the card, so each batch is sent to it")
        self._resident, self._device = resident, hardware.device if resident else CPU
        self.out = hardware.zeros(batch_size, (2 * context + 1) * frames.dims)
        if resident:
            self._values = hardware.zeros(len(frames), frames.dims)
            for index, start in enumerate(frames.starts[:-1]):
                values = torch.from_numpy(frames.utterance(index))
                self._values[start : start + len(values)] = values
            self._starts = torch.tensor(frames.starts, device=self._device)
            self._reach = torch.arange(-context, context + 1, device=self._device)
        else:
            self._gathered = self.out.to(CPU, torch.float32)

    def rows(self, order: Ints) -> Iterator[Tensor]:
        yield from torch.from_numpy(order).to(self._device)

    def gather(self, frames: Tensor) -> Tensor:
        """(batch_size, inputs) in `out`, for one of the `rows`."""
        if self._resident:
            following = torch.searchsorted(self._starts, frames, right=True)[:, None]
            neighbours = (frames[:, None] + self._reach).clamp_(
                self._starts[following - 1], self._starts[following] - 1
            )
            torch.index_select(
                self._values, 0, neighbours.flatten(), out=self.out.view(-1, self._frames.dims)
            )
            return self.out
        self._frames.splice(frames.numpy(), self._context, self._gathered.numpy())
        return self.out.copy_(self._gathered)


def corrupt_labels(
    states: Ints,
    size: int,
    settings: FinetuneSettings,
    seed: int,
    states_per_phone: int = STATES_PER_PHONE,
) -> Ints:
    """`thinning` drops that share of every second phone's frames. `wrong_labels` gives that
    share of all frames another state, chosen at random.
    """
    if not (settings.thinning or settings.wrong_labels):
        return states
    random, states = np.random.default_rng(seed), states.copy()
    if settings.thinning:
        rare = states // states_per_phone % 2 == 1
        states[rare & (random.random(len(states)) < settings.thinning)] = UNLABELLED
    if settings.wrong_labels:
        wrong = (states != UNLABELLED) & (random.random(len(states)) < settings.wrong_labels)
        states[wrong] = (states[wrong] + random.integers(1, size, wrong.sum())) % size
    return states
