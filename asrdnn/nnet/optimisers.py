"""Optimisers that treat a layer's weights as a matrix, and need fewer steps than AdamW."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from asrdnn.nnet.hardware import Hardware

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
_ADAMW_STEP = 0.2  # the usual root mean square of AdamW's steps, so that both take one rate
_SQUARES_DECAY = 0.99
_STATISTICS_STEPS, _STATISTICS_SHARE = 4, 0.1  # how often a covariance is added to, and by how much
_BASIS_STEPS, _EARLY_BASES = 20, (2, 5, 10)
_LONGEST_SIDE = 3  # times the other side; the basis of a longer one costs more than it gives


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, but for the very small ones."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Jordan et al., 2024: a matrix steps along its momentum, made roughly orthogonal.

    torch's own Muon always multiplies in bfloat16, which many processors only emulate.
    """

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, hardware: Hardware) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = hardware.dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state["momentum"] = torch.zeros_like(weight)
            state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            ahead = weight.grad.lerp(state["momentum"], _MOMENTUM).to(self._dtype)
            size = group["lr"] * _ADAMW_STEP * math.sqrt(max(weight.shape))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonalised(ahead), alpha=size)


class Soap(torch.optim.Optimizer):
    """Vyas et al., 2024: AdamW along the eigenvectors of the gradients' two covariances."""

    def __init__(self, matrices: Sequence[Tensor], weight_decay: float, hardware: Hardware) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._hardware = hardware

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            direction = self._direction(weight.grad, self.state[weight])
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])

    def _direction(self, gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        product, dtype, shape = self._hardware.product, self._hardware.dtype, gradient.shape
        sides = [side for side in (0, 1) if shape[side] <= _LONGEST_SIDE * shape[1 - side]]
        if not state:
            state |= {name: torch.zeros_like(gradient) for name in ("mean", "square")}
            state["step"] = torch.zeros(())
            for side in sides:
                state[f"covariance{side}"] = gradient.new_zeros(shape[side], shape[side])
                state[f"basis{side}"] = torch.eye(shape[side], device=gradient.device)
        done, x = int(state["step"]), gradient.to(dtype)
        state["step"] += 1
        for side in sides:
            if done % _STATISTICS_STEPS == 0 or done < _BASIS_STEPS:
                outer = product(x.T, x) if side else product(x, x.T)
                state[f"covariance{side}"].lerp_(outer.float(), _STATISTICS_SHARE)
            if done % _BASIS_STEPS == 0 or done in _EARLY_BASES:
                _renew_basis(state, side)
        bases = {side: state[f"basis{side}"].to(dtype) for side in sides}
        for side, basis in bases.items():
            x = product(x, basis) if side else product(basis.T, x)
        x = x.float()
        mean = state["mean"].lerp_(x, 1 - _MOMENTUM)
        square = state["square"].lerp_(x.square(), 1 - _SQUARES_DECAY)
        unbiased = math.sqrt(1 - _SQUARES_DECAY ** (done + 1)) / (1 - _MOMENTUM ** (done + 1))
        x = mean.div(square.sqrt().add_(1e-12)).mul_(unbiased).to(dtype)
        for side, basis in bases.items():
            x = product(x, basis.T) if side else product(basis, x)
        return x.float()


def _renew_basis(state: dict[str, Tensor], side: int) -> None:
    """One step of the power method, with the strongest vectors first. The moments follow them."""
    old = state[f"basis{side}"]
    grown = state[f"covariance{side}"] @ old
    order = (grown * old).sum(0).argsort(descending=True)
    state[f"basis{side}"] = new = torch.linalg.qr(grown[:, order]).Q.contiguous()
    state["square"] = state["square"].index_select(side, order)
    state["mean"] = state["mean"] @ (old.T @ new) if side else new.T @ old @ state["mean"]


OPTIMISERS = {"muon": Muon, "soap": Soap}
