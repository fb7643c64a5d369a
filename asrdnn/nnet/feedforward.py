"""The papers' network: spliced frames, equal hidden layers, a softmax."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from asrdnn.arrays import Floats, Ints
from asrdnn.features.frames import Frames
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.augment import Perturbation
from asrdnn.nnet.batches import Labelled
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.layer import Layer
from asrdnn.nnet.tensors import Tensors
from asrdnn.settings import Config, ModelSettings

_BLOCK_FRAMES = 2048
_SAMPLE_FRAMES = 1024


class FeedForward(AcousticModel):
    def __init__(
        self, settings: ModelSettings, context: int, dims: int, states: int, planes: int = 1
    ) -> None:
        super().__init__()
        sizes = [(2 * context + 1) * dims, *[settings.units] * settings.layers, states]
        self.context, self.activation = context, ACTIVATIONS[settings.activation]
        self.planes = planes
        self.stack = [Layer(inputs, outputs) for inputs, outputs in pairwise(sizes)]
        self.layers = nn.ModuleList(self.stack)

    def forward(self, x: Tensor, masks: list[Tensor] | None = None) -> Tensor:
        """Logits for `x` (frames, inputs). With `masks`, each m / (1 - r), Zheng's equation 7."""
        for index, layer in enumerate(self.stack[:-1]):
            x = self.activation.function(layer(x))
            x = x * masks[index] if masks else x
        logits: Tensor = self.stack[-1](x)
        return logits

    def _spliced(self, frames: Frames, which: Ints) -> Tensor:
        return torch.from_numpy(frames.splice(which, self.context)).to(self.stack[0].weight.device)

    def utterance_logits(self, features: Floats) -> Tensor:
        x = torch.from_numpy(features).to(self.stack[0].weight)
        reach = torch.arange(-self.context, self.context + 1, device=x.device)
        blocks = torch.arange(len(x), device=x.device).split(_BLOCK_FRAMES)
        spliced = (x[(block[:, None] + reach).clamp(0, len(x) - 1)].flatten(1) for block in blocks)
        return torch.cat(list(map(self, spliced)))

    def sample(self, data: Labelled) -> Tensor:
        usable = data.usable
        return self._spliced(data.frames, usable[:: max(1, len(usable) // _SAMPLE_FRAMES)])

    @torch.no_grad()
    def initialise(self, data: Labelled, pretrained: Tensors) -> None:
        """A layer that was not pre-trained is scaled so that its net inputs have unit variance."""
        super().initialise(data, pretrained)
        x = self.sample(data)
        for index, layer in enumerate(self.stack):
            if f"layers.{index}.weight" not in pretrained:
                layer.weight.normal_(0, 1 / math.sqrt(layer.weight.shape[1]))
                layer.centre.copy_(x.mean(0))
                spread = 0.1 if layer is self.stack[-1] else 1.0
                layer.weight.mul_(spread / layer(x).std().clamp(min=1e-2))
            x = self.activation.function(layer(x))

    def output_layers(self) -> list[str]:
        return [f"layers.{len(self.stack) - 1}"]

    def hidden_gradients(self, data: Labelled, frames: Ints) -> list[Floats]:
        """The cross-entropy's gradient for each matrix between two hidden layers."""
        targets = torch.from_numpy(data.states[frames]).long()
        cost = nn.functional.cross_entropy(
            self(self._spliced(data.frames, frames)), targets, reduction="sum"
        )
        gradients = torch.autograd.grad(cost, [layer.weight for layer in self.stack])
        return [gradient.numpy() for gradient in gradients[1:-1]]

    def learner(self, data: Labelled, config: Config, hardware: Hardware) -> Learner:
        from asrdnn.nnet.backprop import FrameLearner  # it loads numba, which decoding may not need

        settings, slots, perturbation = config.finetune, 2 * self.context + 1, None
        if settings.stretch or settings.warp:
            perturbation = Perturbation(slots, self.planes, data.frames.dims, settings, hardware)
        return FrameLearner(
            self.stack,
            self.activation,
            self.context,
            self.sample(data),
            data,
            settings,
            hardware,
            perturbation,
        )
