"""Amaral's three costs behind a softmax, and their output deltas.

`y` is the network's output and `t` the target, both (frames, states).
Checking a config reads this table, so importing it does not load torch.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from asrdnn.settings.fields import Choices

if TYPE_CHECKING:
    from torch import Tensor


def cross_entropy(log_y: Tensor, t: Tensor, tau: float) -> Tensor:
    """Equation 33, for each frame."""
    return -(t * log_y).sum(-1)


def exponential(log_y: Tensor, t: Tensor, tau: float) -> Tensor:
    """Equation 53, for each frame."""
    return tau * ((log_y.exp() - t).square().sum(-1) / tau).exp()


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
    from torch.linalg import vecdot

    factor = vecdot(error, error).div_(tau).exp_().mul_(2)
    squared_error_delta(y, error, tau)
    error.mul_(factor[:, None])


def _exponential_rate_factor(tau: float) -> float:
    """EXP's delta is SSE's times 2 exp(squared error / tau), and that error starts near 1."""
    return math.exp(min(-1 / tau, 10)) / 2


@dataclass(frozen=True)
class Cost:
    value: Callable[[Tensor, Tensor, float], Tensor]  # (log y, t, tau)
    delta: Callable[[Tensor, Tensor, float], None]  # (y, y - t, tau), written over y - t
    squared: bool = False  # it takes a unit's `sse_rate`, and otherwise its `ce_rate`
    rate_factor: Callable[[float], float] = lambda tau: 1


COSTS = Choices(
    "finetune.cost",
    ce=Cost(cross_entropy, cross_entropy_delta),
    sse=Cost(squared_error, squared_error_delta, squared=True),
    exp=Cost(exponential, exponential_delta, squared=True, rate_factor=_exponential_rate_factor),
)
