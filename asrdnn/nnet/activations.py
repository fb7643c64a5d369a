"""The hidden units: the three of Zheng et al., each with its derivative and its default rates.

Checking a config reads this table, so torch is imported only when a unit is computed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from asrdnn.settings.fields import Choices

if TYPE_CHECKING:
    from torch import Tensor


def _torch() -> Any:
    import torch

    return torch


@dataclass(frozen=True)
class Activation:
    """A new unit needs only its function, as in `Activation(lambda a: a.tanh())`."""

    function: Callable[[Tensor], Tensor]  # z = h(a), which must leave `a` as it is
    # Quicker forms of the two methods below, which write into tensors that exist already.
    quick_into: Callable[[Tensor, Tensor], object] | None = None
    quick_times_derivative: Callable[[Tensor, Tensor], object] | None = None
    binary: bool = False  # in an RBM it is 0 or 1, with the probability sigmoid(a)
    # Of fine-tuning 512 units. A fresh softmax gives SSE tiny gradients, so it needs far more.
    ce_rate: float = 0.0012
    sse_rate: float = 0.014
    # On an upper RBM's rate. Unbounded units give it larger inputs than the features were.
    upper_rbm_factor: float = 0.4
    rbm_epoch_share: float = 1

    def into(self, a: Tensor, z: Tensor) -> None:
        """z = h(a)."""
        if self.quick_into:
            self.quick_into(a, z)
        else:
            z.copy_(self.function(a))

    def times_derivative(self, delta: Tensor, a: Tensor) -> None:
        """delta *= h'(a). It may overwrite `a`."""
        if self.quick_times_derivative:
            self.quick_times_derivative(delta, a)
        else:
            delta.copy_(_torch().autograd.functional.vjp(self.function, a, delta)[1])


def _times_sigmoid_derivative(delta: Tensor, a: Tensor) -> None:
    """Amaral's equation 51: h'(a) = z (1 - z)."""
    _torch().ops.aten.sigmoid_backward.grad_input(delta, a.sigmoid_(), grad_input=delta)


def _times_relu_derivative(delta: Tensor, a: Tensor) -> None:
    _torch().ops.aten.threshold_backward.grad_input(delta, a, 0, grad_input=delta)


ACTIVATIONS = Choices(
    "model.activation",
    sigmoid=Activation(
        lambda a: a.sigmoid(),
        lambda a, z: _torch().sigmoid(a, out=z),
        _times_sigmoid_derivative,
        binary=True,
        ce_rate=0.012,
        sse_rate=0.14,
        upper_rbm_factor=5,
    ),
    relu=Activation(
        lambda a: a.relu(),
        lambda a, z: _torch().clamp(a, min=0, out=z),
        _times_relu_derivative,
        sse_rate=0.009,
        rbm_epoch_share=1 / 8,  # the paper's 15 and 5 epochs, against 120 and 40
    ),
    # Zheng's equation 1, log(1 + e^a). Its derivative is the sigmoid.
    softplus=Activation(
        lambda a: _torch().nn.functional.softplus(a),
        lambda a, z: _torch().ops.aten.softplus.out(a, out=z),
        lambda delta, a: delta.mul_(a.sigmoid_()),
    ),
)
