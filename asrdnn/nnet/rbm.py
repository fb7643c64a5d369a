"""One restricted Boltzmann machine, standard or revised, trained by CD-1 (Zheng et al., III)."""

import torch
from torch import Tensor
from torch.linalg import vector_norm

from asrdnn.errors import TrainingDiverged
from asrdnn.nnet.activations import Activation
from asrdnn.nnet.checkpoint import Tensors
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.speedups import MasterWeights, Noise

INITIAL_WEIGHT_SPREAD = 0.01
SCALE_RATE = 10.0  # at the weights' own rate the scales stay at 1, and the revision does nothing
LEAST_SCALE = 0.8  # a small scale hides a unit's noise, so scales fall and weights grow without end
GUARD_RATIO = 2.0
GUARD_SLOWDOWN = 0.9
GUARD_FRAMES = 500_000  # after which, as after an epoch, the full rate is restored
SLOWEST = 1e-3


class Rbm:
    """w is (hidden, visible). b is the visible bias, c the hidden bias, s the hidden scales."""

    def __init__(
        self,
        sample: Tensor,
        units: int,
        activation: Activation,
        first: bool,
        revised: bool,
        batch_size: int,
        hardware: Hardware,
    ) -> None:
        self.activation, self.revised, self.hardware = activation, revised, hardware
        self.bernoulli_visible = activation.binary and not first
        mean = sample.float().mean(0)
        w = INITIAL_WEIGHT_SPREAD * torch.randn(units, len(mean), device=hardware.device)
        self.w = MasterWeights(w, hardware)
        self.b = mean.logit(1e-3) if self.bernoulli_visible else mean
        self.c, self.s = w.new_zeros(units), w.new_ones(units)
        self._w_step = torch.zeros_like(self.w.fast)
        self._b_step, self._c_step, self._s_step = map(torch.zeros_like, (self.b, self.c, self.s))
        self.guarded = 0  # batches in this epoch
        self._slowdown, self._frames = 1.0, 0
        # The data stand above their reconstruction, so that one product gives the whole gradient.
        self._v = hardware.zeros(2, batch_size, len(mean))
        self._h = hardware.zeros(2, batch_size, units)
        self._x = hardware.zeros(2, batch_size, units)
        self._scratch = hardware.zeros(2, batch_size, units)
        self._residual = hardware.zeros(batch_size, len(mean))
        self._gradient = torch.empty_like(w) if hardware.onednn else None
        draw = Tensor.uniform_ if activation.binary else Tensor.normal_
        self.noise = Noise(draw, batch_size * units, hardware)

    def state(self) -> Tensors:
        """The tensors themselves: a checkpoint is restored by copying into them."""
        return {
            "weight": self.w.master,
            "bias": self.c,
            "visible_bias": self.b,
            "scale": self.s,
            "weight_step": self._w_step,
            "bias_step": self._c_step,
            "visible_bias_step": self._b_step,
            "scale_step": self._s_step,
        }

    def begin_epoch(self) -> None:
        self.noise.renew()
        self.w.refresh()
        self.guarded, self._slowdown, self._frames = 0, 1.0, 0

    def sample_hidden(self, v: Tensor, x: Tensor, h: Tensor) -> None:
        """Equations 3 and 5: x = w v + c, and h = s(x + delta) with delta ~ N(0, sigmoid(x)).

        Sigmoid units give their probabilities. v is (batch, visible); x and h are (batch, hidden).
        """
        self.hardware.product(v, self.w.fast.T, x).add_(self.c)
        torch.sigmoid(x, out=h)
        if not self.activation.binary:
            noisy = torch.addcmul(x, h.sqrt_(), self.noise.like(h), out=self._scratch[0])
            self.activation.into(noisy, h)

    def reconstruct(self, h: Tensor, v: Tensor) -> None:
        """Equation 4: v_i = sum_j w_ij s_j h_j + b_i. A standard RBM keeps s at 1."""
        if self.revised:
            h = torch.mul(h, self.s, out=self._scratch[0])
        self.hardware.product(h, self.w.fast, v).add_(self.b)
        if self.bernoulli_visible:
            v.sigmoid_()

    def scale_gradient(self, h: Tensor) -> Tensor:
        """Equation 6, summed over the batch. sum_i (v_i - v~_i) w_ij is just x_j - x~_j."""
        return torch.sub(self._x[0], self._x[1], out=self._scratch[0]).mul_(h).sum(0)

    def step(self, batch: Tensor, rate: float, momentum: float) -> None:
        (v, v_again), (h, h_again) = self._v, self._h
        self.sample_hidden(v.copy_(batch), self._x[0], h)
        fired = (
            torch.lt(self.noise.like(h), h, out=self._scratch[1]) if self.activation.binary else h
        )
        self.reconstruct(fired, v_again)
        if self._guard(v, v_again):
            return
        self.sample_hidden(v_again, self._x[1], h_again)
        h_again.neg_()
        rate *= self._slowdown / len(v)
        hidden, visible = self._h.flatten(0, 1).T, self._v.flatten(0, 1)
        if self._gradient is None:
            self._w_step.addmm_(hidden, visible, beta=momentum, alpha=rate)
        else:
            self._w_step.mul_(momentum).add_(
                self.hardware.product(hidden, visible, self._gradient), alpha=rate
            )
        self.w.add(self._w_step)
        residual = torch.sub(v, v_again, out=self._residual)
        self.b += self._b_step.mul_(momentum).add_(residual.sum(0), alpha=rate)
        self.c += self._c_step.mul_(momentum).add_(hidden.sum(1), alpha=rate)
        if self.revised:
            self.s += self._s_step.mul_(momentum).add_(
                self.scale_gradient(fired), alpha=SCALE_RATE * rate
            )
            self.s.clamp_(min=LEAST_SCALE)

    def _guard(self, v: Tensor, v_again: Tensor) -> bool:
        """When the reconstruction outgrows the data, shrink the weights, slow down and skip."""
        self._frames += len(v)
        if self._frames >= GUARD_FRAMES:
            self._slowdown, self._frames = 1.0, 0
        ratio = float(vector_norm(v_again) / vector_norm(v).clamp(min=1.0))
        if ratio <= GUARD_RATIO:
            return False
        self.guarded += 1
        self._slowdown *= GUARD_SLOWDOWN
        if self._slowdown < SLOWEST or not ratio < float("inf"):
            raise TrainingDiverged("pre-training diverged: lower pretrain.rate")
        self.w.master.div_(ratio)
        self.w.refresh()
        for step in (self._w_step, self._b_step, self._c_step, self._s_step):
            step.zero_()
        return True

    def reconstruction_error(self, v: Tensor) -> float:
        """Without noise, as a share of the data's variance."""
        v, w = v.float(), self.w.master
        again = (self.activation.function(v @ w.T + self.c) * self.s) @ w + self.b
        return relative_error(again.sigmoid() if self.bernoulli_visible else again, v)


def relative_error(reconstruction: Tensor, target: Tensor) -> float:
    return float((reconstruction - target).square().mean() / target.var(0).mean().clamp(min=1e-12))
