"""The `best` preset's network: convolutions over frequency and time, then gated residual blocks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.batches import Labelled
from asrdnn.nnet.chunks import ChunkLearner
from asrdnn.nnet.hardware import Hardware
from asrdnn.settings import Config, ModelSettings

STRIDE = 2  # frames; the blocks run at half the frame rate, and each step gives two outputs
KERNEL = 5
CHANNELS = (16, 32)


class _Block(nn.Module):
    """On (batch, units, 1, steps). As 2-D convolutions these take oneDNN's fastest path."""

    def __init__(self, units: int, dropout: float) -> None:
        super().__init__()
        self.expand = nn.Sequential(
            nn.Conv2d(units, units, (1, KERNEL), padding="same", groups=units, bias=False),
            nn.BatchNorm2d(units),
            nn.Conv2d(units, 2 * units, 1),
        )
        self.project = nn.Sequential(nn.Conv2d(units, units, 1), nn.Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.expand(x).chunk(2, 1)
        change: Tensor = self.project(functional.silu(gate) * value)
        return x + change


class Convolutional(AcousticModel):
    def __init__(
        self, settings: ModelSettings, planes: int, dims: int, states: int, dropout: float
    ) -> None:
        """The features are `planes` side by side: the filterbanks, and any deltas."""
        super().__init__()
        self.planes, self.states, (narrow, wide) = planes, states, CHANNELS
        self.front = nn.Sequential(
            *(nn.Conv2d(planes, narrow, 5, (2, STRIDE), 2), nn.BatchNorm2d(narrow), nn.ReLU()),
            *(nn.Conv2d(narrow, wide, 3, (2, 1), 1), nn.BatchNorm2d(wide), nn.ReLU()),
        )
        self.blocks = nn.Sequential(
            nn.Conv2d(wide * -(-dims // planes // 4), settings.units, 1),
            *(_Block(settings.units, dropout) for _ in range(settings.layers)),
            nn.BatchNorm2d(settings.units),
            nn.Dropout(dropout),
            nn.Conv2d(settings.units, STRIDE * states, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        """From (batch, frames, dims) to logits (batch, frames, states)."""
        image = x.unflatten(2, (self.planes, -1)).permute(0, 2, 3, 1)
        maps = self.front(image.contiguous(memory_format=torch.channels_last))
        steps: Tensor = self.blocks(
            maps.flatten(1, 2)[:, :, None].contiguous(memory_format=torch.channels_last)
        )
        return steps[:, :, 0].transpose(1, 2).reshape(len(x), -1, self.states)[:, : x.shape[1]]

    def utterance_logits(self, features: Floats) -> Tensor:
        return self.forward(torch.from_numpy(features).to(next(self.parameters()).device)[None])[0]

    def learner(self, data: Labelled, config: Config, hardware: Hardware) -> Learner:
        return ChunkLearner(self, self.planes, data, config, hardware)
