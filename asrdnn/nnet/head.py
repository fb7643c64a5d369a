"""The `pretrained` preset's network: a few residual blocks on top of an encoder."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.checkpoint import Tensors
from asrdnn.nnet.chunks import ChunkLearner, Chunks
from asrdnn.nnet.convolutional import Block
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.encoders.families import LONGEST, load_network
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config, ModelSettings

STRIDE = 2  # frames in a step of the encoder
_CHUNK_FRAMES = 64  # the encoder has already gathered the context
_TUNED_CHUNK_FRAMES = 256  # attention needs more
_INNER_DROPOUT_SHARE = 0.4  # the encoder's many outputs can spare far more than the blocks
_TUNED_RATE_SHARE = 0.02  # at the head's own rate, the layers would forget what they know
_TYPICAL_FRAMES = 90_000


def _epoch_frames(frames: int) -> int:
    """An epoch grows with the root of the corpus, so one count of epochs suits every size."""
    return math.isqrt(frames * _TYPICAL_FRAMES)


def _dropped(x: Tensor, share: float, training: bool) -> Tensor:
    """Dropout on (batch, steps, units), with one mask for a whole chunk."""
    return x * functional.dropout(torch.ones_like(x[:, :1]), share) if training else x


class _Member(nn.Module):
    def __init__(
        self, settings: ModelSettings, bins: int, width: int, states: int, dropout: float
    ) -> None:
        super().__init__()
        units, self.states, self.dropout = settings.units, states, dropout
        self.encoded = nn.Linear(width, units)
        self.spectrum = nn.Sequential(
            nn.Conv1d(bins, units, 3 * STRIDE, STRIDE, STRIDE),
            nn.ReLU(),
            nn.Conv1d(units, units, 1),
        )
        self.blocks = nn.Sequential(
            *(
                Block(units, settings.kernel, _INNER_DROPOUT_SHARE * dropout)
                for _ in range(settings.layers)
            ),
            nn.LayerNorm(units),
        )
        self.output = nn.Linear(units, STRIDE * states)

    def forward(self, filterbanks: Tensor, encoded: Tensor) -> Tensor:
        """From (batch, frames, bins) and (batch, steps, width) to (batch, frames, states)."""
        x = self.encoded(_dropped(encoded, self.dropout, self.training))
        x = self.blocks(x + self.spectrum(filterbanks.mT).mT)
        logits: Tensor = self.output(
            _dropped(x, _INNER_DROPOUT_SHARE * self.dropout, self.training)
        )
        return logits.view(len(x), -1, self.states)


class _TunedLayers(nn.Module):
    """The encoder's layers above the frozen ones."""

    mean: Tensor
    scale: Tensor

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        with torch.device("cpu"):
            network = load_network(encoder.source.folder(), encoder.layers[-1] + encoder.tuned)
        self.stack = network.upper(encoder.tuned).requires_grad_()
        # They undo the CMVN, since the layers expect their inputs as the encoder gave them.
        self.register_buffer("mean", torch.zeros(encoder.width))
        self.register_buffer("scale", torch.ones(encoder.width))

    def forward(self, x: Tensor) -> Tensor:
        pieces = (x / self.scale + self.mean).chunk(-(-x.shape[1] // LONGEST), 1)
        return functional.layer_norm(torch.cat(list(map(self.stack, pieces)), 1), x.shape[2:])


class Head(AcousticModel):
    """One network, or several that learn apart and decode by their mean."""

    def __init__(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        if (encoder := sizes.encoder) is None:
            raise ValueError("a head needs an encoder")
        self.bins, self.width = sizes.dims - encoder.dims, encoder.width
        self.tuned = _TunedLayers(encoder) if encoder.tuned else None
        self.members = nn.ModuleList(
            _Member(settings, self.bins, encoder.width, sizes.states, dropout)
            for _ in range(settings.members)
        )

    def _inputs(self, x: Tensor) -> tuple[Tensor, Tensor]:
        encoded = x[:, ::STRIDE, self.bins :]
        if self.tuned:
            encoded = encoded[..., : self.width] + self.tuned(encoded[..., self.width :])
        return x[..., : self.bins], encoded

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        """For training: each member takes its own share of the batch."""
        shares = (each.chunk(len(self.members)) for each in self._inputs(x))
        outputs = (member(*own) for member, *own in zip(self.members, *shares, strict=True))
        return torch.cat(list(outputs)), None  # it predicts no neighbours

    def _mean_logits(self, features: Floats, early: int) -> Tensor:
        """With the steps starting `early` frames before the first."""
        x = torch.from_numpy(features).to(next(self.parameters()).device)
        x = torch.cat([x[:early], x, x[-1:]])
        inputs = self._inputs(x[None, : len(x) // STRIDE * STRIDE])
        logits = torch.cat([member(*inputs) for member in self.members]).mean(0)
        return logits[early : early + len(features)]

    def utterance_logits(self, features: Floats) -> Tensor:
        return self._mean_logits(features, 0)

    def decoding_logits(self, features: Floats) -> Tensor:
        """The mean over both ways to pair the frames into steps."""
        return (self._mean_logits(features, 0) + self._mean_logits(features, 1)) / 2

    def initialise(self, data: Labelled, pretrained: Tensors) -> None:
        super().initialise(data, pretrained)
        if self.tuned:
            mean, scale = data.frames.typical_normalisation()
            self.tuned.mean.copy_(torch.from_numpy(mean[-self.width :]))
            self.tuned.scale.copy_(torch.from_numpy(scale[-self.width :]))

    def output_layers(self) -> list[str]:
        return [f"members.{n}.output" for n in range(len(self.members))]

    def learner(self, data: Labelled, config: Config, hardware: Hardware) -> Learner:
        groups: list[dict[str, Any]] = [{"params": self.members.parameters()}]
        if self.tuned:
            groups.append({"params": self.tuned.parameters(), "share": _TUNED_RATE_SHARE})
        length = _TUNED_CHUNK_FRAMES if self.tuned else _CHUNK_FRAMES
        chunks = Chunks(length, _epoch_frames(len(data.usable)))
        return ChunkLearner(self, chunks, data, config, hardware, groups)

    @staticmethod
    def operations(config: Config, sizes: Sizes, frames: int) -> float:
        model, settings, drawn = config.model, config.finetune, _epoch_frames(frames)
        weights = model.units * (sizes.dims + 3 * model.units * model.layers + 2 * sizes.states)
        steps = min(drawn, settings.epoch_frames or drawn) * settings.max_epochs / 2
        return 6.0 * weights * model.members * steps
