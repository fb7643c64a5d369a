"""Products of 8-bit integers for a frozen network: over twice as fast as float32 on a processor."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

_MOST, _ZERO = 127, 128  # inputs are unsigned, about this zero
_TINY = 1e-20


class EightBitLinear(nn.Module):
    """Each row of the input has its own scale, so a loud step does not coarsen the others."""

    def __init__(self, *layers: nn.Linear) -> None:
        """The outputs of several layers come side by side."""
        super().__init__()
        weight = torch.cat([each.weight for each in layers]).detach()
        # AVX2 adds the products in pairs, in 16 bits. So no pair of weights may sum to more than
        # one weight may, and then every processor gives the same result.
        pairs = functional.avg_pool1d(weight, 2, ceil_mode=True).abs_().amax(1)
        self._scales = torch.maximum(weight.abs().amax(1), 2 * pairs).clamp(min=_TINY) / _MOST
        rounded = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = torch.cat([each(torch.zeros(each.in_features)) for each in layers]).detach()

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.maximum(x.amax(-1, True), -x.amin(-1, True)).clamp_(min=_TINY) / _MOST
        # torch converts to signed bytes several times as fast as to unsigned ones.
        rounded = (x * scales.reciprocal()).round_().to(torch.int8).view(torch.uint8).add_(_ZERO)
        weight = self._weight, self._scales, self._zeros
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, y, scales, out=y)


@cache
def has_eight_bits() -> bool:
    """oneDNN's operators are not public, so a release of torch may change them."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    layer, x = nn.Linear(64, 16, bias=False, device="meta"), torch.ones(16, 64)
    layer.weight = nn.Parameter(x)
    try:
        return torch.allclose(EightBitLinear(layer)(x), x @ x.T, rtol=0.02)
    except (AttributeError, RuntimeError, TypeError):
        return False
