"""Muon (Jordan et al., 2024): a matrix steps along its momentum, made roughly orthogonal.

torch's own Muon always multiplies in bfloat16, which many processors only emulate.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from asrdnn.nnet.hardware import Hardware

MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 4
_ADAMW_STEP = 0.2  # the usual root mean square of AdamW's steps, so that both take one rate


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, but for the very small ones."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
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
            state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            ahead = weight.grad.lerp(state["momentum"], MOMENTUM).to(self._dtype)
            size = group["lr"] * _ADAMW_STEP * math.sqrt(max(weight.shape))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonalised(ahead), alpha=size)
