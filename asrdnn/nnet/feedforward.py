"""The papers' network: spliced frames, equal hidden layers, a softmax."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from asrdnn.arrays import Floats, Ints
from asrdnn.features.splicing import Frames
from asrdnn.nnet.acoustic_model import AcousticModel, Learner
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.augment import Perturbation
from asrdnn.nnet.backprop import Layer, backprop_for
from asrdnn.nnet.checkpoint import Tensors
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Labelled, Splicer, shuffled
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.speedups import replayed
from asrdnn.settings import Config, FinetuneSettings, ModelSettings

_BLOCK_FRAMES = 2048
_SAMPLE_FRAMES = 1024
_PERTURBED_STEPS = 16  # that take the same changes


class FeedForward(AcousticModel):
    def __init__(self, settings: ModelSettings, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        widths = [sizes.spliced, *[settings.units] * settings.layers, sizes.states]
        self.context, self.activation = sizes.context, ACTIVATIONS[settings.activation]
        self.planes = 1 if sizes.adapted else sizes.planes
        self.stack = [Layer(inputs, outputs) for inputs, outputs in pairwise(widths)]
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
        return FrameLearner(self, data, config.finetune, hardware)

    @staticmethod
    def operations(config: Config, sizes: Sizes, frames: int) -> float:
        model, settings = config.model, config.finetune
        weights = model.units * (sizes.spliced + model.units * (model.layers - 1) + sizes.states)
        return 6.0 * weights * min(frames, settings.epoch_frames or frames) * settings.max_epochs


class FrameLearner(Learner):
    """Gradient descent on spliced frames in random order."""

    def __init__(
        self, model: FeedForward, data: Labelled, settings: FinetuneSettings, hardware: Hardware
    ) -> None:
        self._perturbation = None
        if settings.stretch or settings.warp or settings.mixing or settings.input_dropout:
            slots, dims = 2 * model.context + 1, data.frames.dims
            self._perturbation = Perturbation(slots, model.planes, dims, settings, hardware)
        self._layers, self._sample, self._settings = model.stack, model.sample(data), settings
        self._usable = data.usable
        self.steps = -(-len(self._usable[: settings.epoch_frames]) // settings.batch_size)
        self.frames = self.steps * settings.batch_size
        self.backprop = backprop_for(hardware)(model.stack, model.activation, settings, hardware)
        self._splicer = Splicer(data.frames, model.context, settings.batch_size, hardware)
        self._states = data.states
        self._targets = torch.zeros(settings.batch_size, dtype=torch.int64, device=hardware.device)
        self._step = replayed(self._step_on_batch, hardware.device)

    def _step_on_batch(self) -> None:
        x = self._splicer.out
        self.backprop.step(self._perturbation(x) if self._perturbation else x, self._targets)

    @torch.no_grad()
    def _recentre(self) -> None:
        z = self._sample
        for layer in self._layers:
            layer.recentre(z.mean(0))
            z = self.backprop.activation.function(layer(z))

    def epoch(self, random: np.random.Generator, rates: Floats, part: range) -> Iterator[None]:
        self._recentre()
        self.backprop.begin_epoch()
        if self._perturbation:
            self._perturbation.renew()
        size, cap = self._settings.batch_size, self._settings.epoch_frames
        order = self._usable[shuffled(len(self._usable), size, cap, random, part)]
        states = torch.from_numpy(self._states[order]).to(self._targets)
        batches = zip(part, self._splicer.rows(order), states, rates[part].tolist(), strict=True)
        for step, frames, targets, rate in batches:
            if self._perturbation and step % _PERTURBED_STEPS == _PERTURBED_STEPS - 1:
                self._perturbation.renew()
            self._splicer.gather(frames)
            self._targets.copy_(targets)
            self.backprop.rate.fill_(rate)
            self._step()
            yield

    def cost_share(self) -> float:
        return float(self.backprop.cross_entropy) / self.frames
