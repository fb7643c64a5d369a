"""The convolutions of the wav2vec 2.0 family, over a second of audio at a time.

Their first output takes 6.5 MB a second. Short blocks give the same values faster, since the same
memory is used again and stays in the processor's cache.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.encoders.pieces import STEPS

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
