"""One layer trained as an auto-encoder with tied weights, under any of Amaral's three costs."""

import torch
from torch import Tensor
from torch.nn import functional

from asrdnn.nnet.activations import Activation
from asrdnn.nnet.checkpoint import Tensors
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.rbm import relative_error
from asrdnn.settings import PretrainSettings

MAX_GRADIENT_NORM = 20.0


def reconstruction_cost(logits: Tensor, t: Tensor, cost: str, tau: float) -> Tensor:
    """For each frame, with y = sigmoid(logits). Both are (frames, inputs).

    The sum of squares grows with the inputs, so EXP's tau is given for one input.
    """
    if cost == "ce":
        return functional.binary_cross_entropy_with_logits(logits, t, reduction="none").sum(-1)
    squares, tau = (logits.sigmoid() - t).square().sum(-1), tau * t.shape[-1]
    return squares / 2 if cost == "sse" else tau * torch.exp(squares / tau)


class AutoEncoder:
    """Every cost has the same sigmoid decoder and the same targets, so their errors compare.

    CE needs targets in [0, 1]: a target is the sigmoid of the input, standardised.
    """

    def __init__(
        self,
        sample: Tensor,
        units: int,
        activation: Activation,
        settings: PretrainSettings,
        hardware: Hardware,
    ) -> None:
        self.activation, self.settings, self.hardware = activation, settings, hardware
        self._mean = sample.float().mean(0)
        self._spread = sample.float().var(0).mean().sqrt() + 1e-6
        inputs = len(self._mean)
        w = torch.randn(units, inputs, device=hardware.device) / (inputs + units) ** 0.5
        self._learned = [p.requires_grad_() for p in (w, w.new_zeros(units), w.new_zeros(inputs))]
        self._steps = [torch.zeros_like(p) for p in self._learned]

    def state(self) -> Tensors:
        names = ("standard_weight", "centred_bias", "decoder_bias")
        state = {name: p.data for name, p in zip(names, self._learned, strict=True)}
        state |= {f"{name}_step": step for name, step in zip(names, self._steps, strict=True)}
        weight = state["standard_weight"] / self._spread
        return state | {"weight": weight, "bias": state["centred_bias"] - weight @ self._mean}

    def begin_epoch(self) -> None:
        """An auto-encoder draws no noise."""

    def _logits_and_targets(self, v: Tensor) -> tuple[Tensor, Tensor]:
        w, hidden_bias, decoder_bias = self._learned
        x = (v.float() - self._mean) / self._spread
        with self.hardware.autocast():
            h = self.activation.function(functional.linear(x, w, hidden_bias))
            # Measured from a unit at rest, for the reason that `Layer` centres its inputs.
            logits = functional.linear(
                h - self.activation.function(h.new_zeros(())), w.T, decoder_bias
            )
        return logits.float(), x.sigmoid()

    def step(self, batch: Tensor, rate: float, momentum: float) -> None:
        cost = reconstruction_cost(
            *self._logits_and_targets(batch), self.settings.cost, self.settings.tau
        )
        gradients = torch.autograd.grad(cost.mean(), self._learned)
        limit = (MAX_GRADIENT_NORM / gradients[0].norm()).clamp(max=1)
        for parameter, step, gradient in zip(self._learned, self._steps, gradients, strict=True):
            parameter.data += step.mul_(momentum).addcmul_(gradient, limit, value=-rate)

    @torch.no_grad()
    def reconstruction_error(self, v: Tensor) -> float:
        logits, targets = self._logits_and_targets(v)
        return relative_error(logits.sigmoid(), targets)
