"""The `best` preset's network: convolutions over frequency and time, then gated residual blocks."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.augment import apart, warp_frequency
from asrdnn.nnet.chunks import ChunkLearner, Chunks
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config, FinetuneSettings, ModelSettings

CHUNK_FRAMES = 192
# With more states, predicting the neighbours at every step would cost as much as two blocks.
_FEW_STATES, _NEIGHBOURS_FRAMES = 300, 8
WIDEST_VIEW = 0.06  # the largest frequency warp among the views of an utterance
_FUSED_OPERATIONS = 1e13  # of the blocks in a whole training, which then repays compiling


def _epoch_frames(frames: int, settings: FinetuneSettings) -> int:
    """A small corpus is drawn several times an epoch, so one count of epochs suits every size."""
    return max(frames, math.isqrt(frames * settings.ample_frames))


def _frames_in_all(config: Config, frames: int) -> int:
    drawn = _epoch_frames(frames, config.finetune)
    return min(drawn, config.finetune.epoch_frames or drawn) * config.finetune.max_epochs


def _block_weights(model: ModelSettings) -> float:
    """That each frame passes through."""
    return 3 * model.units**2 * model.layers * model.members / model.stride


def _over_time(layer: nn.Module, x: Tensor) -> Tensor:
    """Apply a 2-D layer to (batch, steps, units). This layout takes oneDNN's fastest path."""
    maps: Tensor = layer(x[:, :, None].permute(0, 3, 1, 2))
    return maps.permute(0, 2, 3, 1)[:, :, 0]


class Block(nn.Module):
    def __init__(self, units: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.context = nn.Sequential(
            nn.Conv2d(units, units, (kernel, 1), padding="same", groups=units, bias=False),
            nn.BatchNorm2d(units),
        )
        self.gate, self.value, self.project = (nn.Linear(units, units) for _ in range(3))
        self.dropout = nn.Dropout2d(dropout)  # one mask for a whole chunk costs far less to draw
        self.fused_on: Hardware | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.fused_on and self.training:
            from asrdnn.nnet.fused import FusedBlock  # it loads numba

            kept = self.dropout(torch.ones(len(x), x.shape[2], 1, 1)).flatten(1)
            arguments = (self.fused_on, self.context[1], x.contiguous(), kept, *self.parameters())
            return cast(Tensor, FusedBlock.apply(*arguments))
        seen = _over_time(self.context, x)
        change = self.project(functional.silu(self.gate(seen)) * self.value(seen))
        return x + _over_time(self.dropout, change)


class _FrontLayer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        convolution = nn.Conv2d(channels, channels, 3, padding="same", bias=False)
        self.change = nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.change(x)
        return x + change


class _Member(nn.Module):
    def __init__(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        planes, states, self._plain = sizes.planes, sizes.states, sizes.dims - sizes.adapted
        self.planes, self.states, bins = planes, states, self._plain // planes
        narrow, wide, bands = settings.channels // 2, settings.channels, -(-bins // 4)
        self.stride = stride = settings.stride
        first, second = (2, 2) if stride == 4 else (stride, 1)
        self.front = nn.Sequential(
            *(nn.Conv2d(planes, narrow, 5, (first, 2), 2), nn.BatchNorm2d(narrow), nn.ReLU()),
            *(nn.Conv2d(narrow, wide, 3, (second, 2), 1), nn.BatchNorm2d(wide), nn.ReLU()),
            *(_FrontLayer(wide) for _ in range(settings.front_layers)),
        )
        if settings.front_layers:
            self.front.append(nn.MaxPool2d((1, 2), ceil_mode=True))
            bands = -(-bands // 2)
        self.front_dropout = nn.Dropout2d(dropout if settings.front_layers else 0)
        self.blocks = nn.Sequential(
            nn.Linear(wide * bands + stride * sizes.adapted, settings.units),
            *(Block(settings.units, settings.kernel, dropout) for _ in range(settings.layers)),
            nn.LayerNorm(settings.units),
        )
        self._width = settings.bottleneck or states
        self.output = nn.Linear(settings.units, stride * self._width)
        self.neighbours = nn.Linear(settings.units, 2 * self._width)
        self.shared: nn.Module = nn.Identity()
        self._learning_every = 1
        if settings.bottleneck:
            self.shared = nn.Linear(settings.bottleneck, states, bias=False)
            # Frames side by side teach nearly the same. Each place in a step must have its turn.
            self._learning_every = 2 if stride == 3 else 3

    def forward(self, x: Tensor, learning: bool = False) -> tuple[Tensor, Tensor | None]:
        """From (batch, frames, dims) to the logits of each frame, (batch, frames, states).

        For `learning` they may be of every so many frames, and those of the phones before and
        after every so many steps come with them: (batch, places, 2, states).
        """
        image = x[..., : self._plain].unflatten(2, (self.planes, -1)).transpose(1, 2)
        maps = self.front(image.contiguous(memory_format=torch.channels_last))
        steps = _over_time(self.front_dropout, maps.permute(0, 2, 3, 1).flatten(2))
        if x.shape[2] > self._plain:  # adapted features have no order of frequency to convolve
            adapted = functional.pad(x[..., self._plain :], (0, 0, 0, -x.shape[1] % self.stride))
            steps = torch.cat([steps, adapted.reshape(*steps.shape[:2], -1).to(steps.dtype)], 2)
        steps = self.blocks(steps)
        frames = self.output(steps).view(len(x), -1, self._width)[:, : x.shape[1]]
        if not learning:
            return self.shared(frames), None
        every = 1 if self.states <= _FEW_STATES else _NEIGHBOURS_FRAMES // self.stride
        neighbours = self.neighbours(steps[:, ::every]).unflatten(2, (2, -1))
        return self.shared(frames[:, :: self._learning_every]), self.shared(neighbours)


class Convolutional(AcousticModel):
    """One network, or several that learn apart and decode by their mean."""

    def __init__(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.sizes, self.settings = sizes, settings
        self.members = nn.ModuleList(
            _Member(settings, sizes, dropout) for _ in range(settings.members)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """For training: each member takes its own share of the batch."""
        shares = zip(self.members, x.chunk(len(self.members)), strict=True)
        outputs = [member(own, learning=True) for member, own in shares]
        logits, neighbours = zip(*outputs, strict=True)
        if len(logits) == 1:  # joining would copy them
            return logits[0], neighbours[0]
        return torch.cat(logits), torch.cat(neighbours)

    def _mean_logits(self, x: Tensor) -> Tensor:
        return torch.cat([member(x)[0] for member in self.members]).mean(0)

    def _batch_of_one(self, features: Floats) -> Tensor:
        return torch.from_numpy(features).to(next(self.parameters()).device)[None]

    def utterance_logits(self, features: Floats) -> Tensor:
        return self._mean_logits(self._batch_of_one(features))

    def decoding_logits(self, features: Floats) -> Tensor:
        """The mean over several warps. Each starts a frame earlier, so their steps differ."""
        x, sizes, views = self._batch_of_one(features), self.sizes, self.settings.views
        warps = torch.linspace(-WIDEST_VIEW, WIDEST_VIEW, views) * (views > 1)
        total: Tensor = x.new_zeros(len(features), sizes.states)
        for index, warp in enumerate(warps.to(x.device)):
            early = index % self.settings.stride
            planes, adapted = apart(torch.cat([*[x[:, :1]] * early, x], 1), sizes)
            view = torch.cat([warp_frequency(planes, warp.view(1, 1)).flatten(2), adapted], 2)
            total += self._mean_logits(view)[early:]
        return total / views

    def output_layers(self) -> list[str]:
        names = ("shared",) if self.settings.bottleneck else ("output", "neighbours")
        return [f"members.{n}.{name}" for n in range(len(self.members)) for name in names]

    def learner(self, data: Labelled, config: Config, hardware: Hardware) -> Learner:
        frames, optimiser = len(data.usable), config.finetune.optimiser
        long = (
            6 * _block_weights(self.settings) * _frames_in_all(config, frames) > _FUSED_OPERATIONS
        )
        fused = hardware.device == CPU and long
        for block in (each for each in self.modules() if isinstance(each, Block)):
            block.fused_on = hardware if fused else None
        chunks = Chunks(CHUNK_FRAMES, _epoch_frames(frames, config.finetune), self.sizes, fused)
        matrices, others = list[Tensor](), list[Tensor]()
        for name, own in self.named_parameters():
            taken = optimiser == "soap" or (optimiser == "muon" and ".blocks." in name)
            (matrices if taken and own.ndim == 2 else others).append(own)
        return ChunkLearner(self, chunks, data, config, hardware, [{"params": others}], matrices)

    @staticmethod
    def operations(config: Config, sizes: Sizes, frames: int) -> float:
        model = config.model
        bands = (sizes.dims - sizes.adapted) // sizes.planes // 4
        front = 9 * model.channels**2 * bands * (model.front_layers + 1) * model.members
        weights = 2 * (front / model.stride + _block_weights(model))
        weights += (model.bottleneck or model.units) * sizes.states
        return 6.0 * weights * _frames_in_all(config, frames)
