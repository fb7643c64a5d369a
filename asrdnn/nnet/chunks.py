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
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.speedups import fusable, fusing
from asrdnn.settings import Config

_MUON_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
_ADAMW_STEP = 0.2  # the usual root mean square of AdamW's steps, so that both take one rate


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, but for the very small ones."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Jordan et al., 2024: a matrix steps along its momentum, made roughly orthogonal.

    torch's own Muon always multiplies in bfloat16, which many processors only emulate.
    """

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, hardware: Hardware) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = hardware.dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state["momentum"] = torch.zeros_like(weight)
            state["momentum"].lerp_(weight.grad, 1 - _MUON_MOMENTUM)
            ahead = weight.grad.lerp(state["momentum"], _MUON_MOMENTUM).to(self._dtype)
            size = group["lr"] * _ADAMW_STEP * math.sqrt(max(weight.shape))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonalised(ahead), alpha=size)


@dataclass(frozen=True)
class Chunks:
    length: int  # in frames
    epoch_frames: int
    sizes: Sizes | None = None  # of filterbanks, which are augmented; other features are not
    fused: bool = False


@fusable
def _cross_entropy(logits: Tensor, states: Tensor) -> Tensor:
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
        by_muon: Sequence[Tensor] = (),
    ) -> None:
        """AdamW trains the `groups` of parameters. Each may take its own `share` of the rate."""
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
        if by_muon:
            self._optimisers["muon-"] = Muon(by_muon, decay, hardware)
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
        cost = cross_entropy = _cross_entropy(logits, targets[..., 0])
        if settings.cost != "ce":
            log_y = functional.log_softmax(logits.float(), -1)
            t = torch.zeros_like(log_y).scatter_(2, targets[..., :1], 1.0)
            cost = COSTS[settings.cost].value(log_y, t, settings.tau).mean()
        if neighbour_logits is not None:
            neighbours = targets[:, :: self._length // neighbour_logits.shape[1], 1:]
            cost = cost + settings.neighbours * _cross_entropy(neighbour_logits, neighbours)
        return cost, cross_entropy

    def epoch(self, random: np.random.Generator, rates: Floats, part: range) -> Iterator[None]:
        own = part.start * processes() + rank()
        torch.manual_seed(int(random.integers(1 << 62)) + own)
        self._cross_entropy.zero_()
        for rate in rates[part].tolist():
            with fusing(self._fused):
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
            k: torch.empty_like(parameter).copy_(v) if v.ndim else v.clone() for k, v in own.items()
        }
