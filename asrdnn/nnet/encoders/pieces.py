"""A recording of any length through an encoder, in pieces.

The first convolution of the wav2vec 2.0 family gives 6.5 MB a second. Short blocks give the same
values faster, since their memory stays in the processor's cache.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.features.framing import Framing

STEPS = Framing(shift=320, window=400)  # of every encoder's outputs
LONGEST = 1000  # steps; attention's cost grows with the square of this
CONTEXT = 50  # steps that are heard on each side of a cut, and then dropped


def in_pieces(encode: Callable[[Floats], Floats], samples: Floats) -> Floats:
    """(steps, dims), for at least one step. `encode` gives that for a short piece."""
    steps = STEPS.count(len(samples))
    if steps <= LONGEST:
        return encode(samples)
    cuts = np.linspace(0, steps, 1 - (-steps // (LONGEST - 2 * CONTEXT))).astype(int)
    parts = []
    for start, end in pairwise(cuts):
        first, last = max(start - CONTEXT, 0), min(end + CONTEXT, steps)
        piece = samples[first * STEPS.shift : (last - 1) * STEPS.shift + STEPS.window]
        parts.append(encode(piece)[start - first : end - first])
    return np.concatenate(parts)


_BLOCK_STEPS = 50


class InBlocks(nn.Module):
    """Stands in for a model's `feature_extractor`."""

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self.first = extractor.conv_layers[0]
        self.rest = nn.Sequential(*extractor.conv_layers[1:])

    def forward(self, samples: Tensor) -> Tensor:
        """From (1, samples) to (1, channels, steps)."""
        shift, overlap = _BLOCK_STEPS * STEPS.shift, STEPS.window - STEPS.shift
        starts = range(0, samples.shape[1] - STEPS.window + 1, shift)
        blocks = (samples[:, None, start : start + shift + overlap] for start in starts)
        if isinstance(self.first.layer_norm, nn.GroupNorm):
            weight, bias = self._normalised_filters(samples[0])
            stride, activation = self.first.conv.stride, self.first.activation
            outputs = (activation(functional.conv1d(x, weight, bias, stride)) for x in blocks)
        else:
            outputs = (self.first(x) for x in blocks)
        return torch.cat([self.rest(x) for x in outputs], 2)

    def _normalised_filters(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """The base models normalise each first filter's output over the whole piece.

        The filters are linear, so that mean and variance follow from those of their inputs.
        """
        convolution, norm = self.first.conv, self.first.layer_norm
        windows = samples.double().unfold(0, *convolution.kernel_size, *convolution.stride)
        filters = convolution.weight[:, 0].double()
        variance = (filters @ windows.T.cov(correction=0) * filters).sum(1)
        filters = filters * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return filters[:, None].float(), (norm.bias - filters @ windows.mean(0)).float()
