"""Training on augmented chunks of speech, by autograd, in one process or several."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats, Ints
from asrdnn.nnet.acoustic_model import Learner
from asrdnn.nnet.augment import augment, jumping_starts, stretched_times
from asrdnn.nnet.checkpoint import Tensors, under
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.hardware import CPU, Hardware, average_over_processes, processes, rank
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.optimisers import OPTIMISERS
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config


@dataclass(frozen=True)
class Chunks:
    length: int  # in frames
    epoch_frames: int
    sizes: Sizes | None = None  # of filterbanks, which are augmented; other features are not
    fused: bool = False  # by the kernels of `fused.py`


def _cross_entropy(logits: Tensor, states: Tensor, fused: bool) -> Tensor:
    if fused:
        from asrdnn.nnet.fused import FusedCrossEntropy  # it loads numba

        cost: Tensor = FusedCrossEntropy.apply(logits.flatten(0, -2), states.contiguous().view(-1))
        return cost
    return functional.cross_entropy(logits.flatten(0, -2).float(), states.flatten())


class ChunkLearner(Learner):
    def __init__(
        self,
        model: nn.Module,
        chunks: Chunks,
        data: Labelled,
        config: Config,
        hardware: Hardware,
        groups: list[dict[str, Any]],
        matrices: Sequence[Tensor] = (),
    ) -> None:
        """AdamW trains the `groups` of parameters. Each may take its own `share` of the rate.

        `finetune.optimiser` trains the `matrices`.
        """
        self._sizes, self._length, self._fused = chunks.sizes, chunks.length, chunks.fused
        self._data, self._config, self._hardware = data, config, hardware
        self._usable = data.usable
        self._run_starts = data.run_starts()
        each_member = max(1, config.finetune.batch_size // self._length)
        self._chunks = each_member * config.model.members
        step_frames = each_member * self._length * processes()
        drawn = min(chunks.epoch_frames, config.finetune.epoch_frames or math.inf)
        self.steps = math.ceil(drawn / step_frames)
        self.frames = self.steps * step_frames
        self._model = self._forward = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if processes() > 1:
            devices = None if hardware.device == CPU else [hardware.device]
            self._forward = nn.parallel.DistributedDataParallel(model, devices)
        decay = config.finetune.weight_decay
        adamw = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)
        # By what comes before the names of their moments in a checkpoint.
        self._optimisers: dict[str, torch.optim.Optimizer] = {"": adamw}
        if matrices:
            name = config.finetune.optimiser
            self._optimisers[f"{name}-"] = OPTIMISERS[name](matrices, decay, hardware)
        self._cross_entropy = torch.zeros((), device=hardware.device)

    def _batch(self) -> tuple[Tensor, Tensor]:
        """(chunks, frames, dims), and the targets. Utterances are laid end to end."""
        if self._sizes is None:
            starts = torch.randint(len(self._usable), (self._chunks, 1))
            places = starts + torch.arange(self._length)
            frames = self._usable.take(places.numpy().ravel(), mode="wrap")
            x = torch.from_numpy(self._data.frames.splice(frames, 0)).to(self._hardware.device)
            return x.unflatten(0, places.shape), self._targets(frames).unflatten(0, places.shape)
        settings = self._config.augment
        times = stretched_times(self._chunks, self._length, settings.time_stretch)
        start = jumping_starts(self._chunks, self._length, len(self._usable), settings.jumps)
        before, after, nearest = (
            self._usable[(start + each.long()).numpy().ravel() % len(self._usable)]
            for each in (times, times + 1, times.round())
        )
        first, second = (
            torch.from_numpy(self._data.frames.splice(each, 0)) for each in (before, after)
        )
        x = first.lerp(second, times.frac().view(-1, 1)).to(self._hardware.device)
        x = augment(x.view(self._chunks, self._length, -1), self._sizes, settings)
        return x, self._targets(nearest).view(self._chunks, self._length, -1)

    def _targets(self, frames: Ints) -> Tensor:
        """(frames, 3): each frame's state, and the states one phone before and one after."""
        runs = np.searchsorted(self._run_starts, frames, "right") - 1
        phone = self._data.states_per_phone
        near: Ints = np.add.outer(runs, [0, -phone, phone])
        states = self._data.states[self._run_starts.take(near, mode="wrap")]
        return torch.from_numpy(states).to(self._hardware.device, torch.int64)

    def _costs(self, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The cost to learn from, and the cross-entropy of the frames' own states."""
        settings = self._config.finetune
        with self._hardware.autocast():
            logits, neighbour_logits = self._forward(x)
        # The network may give its outputs only at every so many frames.
        states = targets[:, :: self._length // logits.shape[1], :1]
        cost = cross_entropy = _cross_entropy(logits, states, self._fused)
        if settings.cost != "ce":
            log_y = functional.log_softmax(logits.float(), -1)
            t = torch.zeros_like(log_y).scatter_(2, states, 1.0)
            cost = COSTS[settings.cost].value(log_y, t, settings.tau).mean()
        if neighbour_logits is not None:
            neighbours = targets[:, :: self._length // neighbour_logits.shape[1], 1:]
            cost = cost + settings.neighbours * _cross_entropy(
                neighbour_logits, neighbours, self._fused
            )
        return cost, cross_entropy

    def epoch(self, random: np.random.Generator, rates: Floats, part: range) -> Iterator[None]:
        own = part.start * processes() + rank()
        torch.manual_seed(int(random.integers(1 << 62)) + own)
        self._cross_entropy.zero_()
        for rate in rates[part].tolist():
            cost, cross_entropy = self._costs(*self._batch())
            self._model.zero_grad()
            cost.backward()
            for optimiser in self._optimisers.values():
                for group in optimiser.param_groups:
                    group["lr"] = rate * group.get("share", 1)
                optimiser.step()
            self._cross_entropy += cross_entropy.detach() / self.steps
            yield
        # Every process must see the same figures, or they would disagree on when to stop.
        average_over_processes(
            [self._cross_entropy, *filter(torch.is_floating_point, self._model.buffers())]
        )

    def cost_share(self) -> float:
        return float(self._cross_entropy)

    def state(self) -> Tensors:
        return {
            f"{prefix}{index}.{name}": value
            for prefix, optimiser in self._optimisers.items()
            for index, own in optimiser.state_dict()["state"].items()
            for name, value in own.items()
        }

    def load_state(self, state: Tensors) -> None:
        for prefix, optimiser in self._optimisers.items():
            _load_moments(optimiser, prefix, state)


def _load_moments(optimiser: torch.optim.Optimizer, prefix: str, state: Tensors) -> None:
    count = sum(len(group["params"]) for group in optimiser.param_groups)
    moments = {n: own for n in range(count) if (own := under(f"{prefix}{n}", state))}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    for parameter, own in optimiser.state.items():
        # The fused step reads memory in order, so the moments must lie as their parameter does.
        own |= {
            k: torch.empty_like(parameter if v.shape == parameter.shape else v).copy_(v)
            for k, v in own.items()
        }
