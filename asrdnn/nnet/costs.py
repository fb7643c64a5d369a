"""Amaral's three costs behind a softmax, and their output deltas.

`y` is the network's output and `t` the target, both (frames, states).
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vecdot


def cross_entropy(log_y: Tensor, t: Tensor, tau: float) -> Tensor:
    """Equation 33, for each frame."""
    return -(t * log_y).sum(-1)


def exponential(log_y: Tensor, t: Tensor, tau: float) -> Tensor:
    """Equation 53, for each frame."""
    return tau * torch.exp((log_y.exp() - t).square().sum(-1) / tau)


def squared_error(log_y: Tensor, t: Tensor, tau: float) -> Tensor:
    """Equation 61, for each frame."""
    return (log_y.exp() - t).square().sum(-1) / 2


def cross_entropy_delta(y: Tensor, error: Tensor, tau: float) -> None:
    """Equation 46: the delta is y - t, which `error` holds already."""


def squared_error_delta(y: Tensor, error: Tensor, tau: float) -> None:
    """Equation 67: sum_k (y_k - t_k) y_k (I_kj - y_j), written over `error`."""
    error.mul_(y)
    error.addcmul_(y, error.sum(-1, keepdim=True), value=-1)


def exponential_delta(y: Tensor, error: Tensor, tau: float) -> None:
    """Equation 60: equation 67 times 2 exp(sum_k (y_k - t_k)^2 / tau), written over `error`."""
    factor = vecdot(error, error).div_(tau).exp_().mul_(2)
    squared_error_delta(y, error, tau)
    error.mul_(factor[:, None])


@dataclass(frozen=True)
class Cost:
    value: Callable[[Tensor, Tensor, float], Tensor]
    delta: Callable[[Tensor, Tensor, float], None]


COSTS = {
    "ce": Cost(cross_entropy, cross_entropy_delta),
    "sse": Cost(squared_error, squared_error_delta),
    "exp": Cost(exponential, exponential_delta),
}
