"""The three hidden units of Zheng et al., each with its derivative."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

aten = torch.ops.aten


@dataclass(frozen=True)
class Activation:
    """`function` is for autograd. The other two write into tensors that exist already."""

    function: Callable[[Tensor], Tensor]
    into: Callable[[Tensor, Tensor], object]  # (a, z): z = h(a)
    # (delta, a): delta *= h'(a); it may overwrite a
    times_derivative: Callable[[Tensor, Tensor], object]
    bounded: bool = False


def _times_sigmoid_derivative(delta: Tensor, a: Tensor) -> None:
    """Amaral's equation 51: h'(a) = z (1 - z)."""
    aten.sigmoid_backward.grad_input(delta, a.sigmoid_(), grad_input=delta)


ACTIVATIONS = {
    "sigmoid": Activation(
        torch.sigmoid, lambda a, z: torch.sigmoid(a, out=z), _times_sigmoid_derivative, bounded=True
    ),
    "relu": Activation(
        torch.relu,
        lambda a, z: torch.clamp(a, min=0, out=z),
        lambda delta, a: aten.threshold_backward.grad_input(delta, a, 0, grad_input=delta),
    ),
    # Zheng's equation 1, log(1 + e^a). Its derivative is the sigmoid.
    "softplus": Activation(
        functional.softplus,
        lambda a, z: aten.softplus.out(a, out=z),
        lambda delta, a: delta.mul_(a.sigmoid_()),
    ),
}
