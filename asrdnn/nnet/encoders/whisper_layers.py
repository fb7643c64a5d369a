"""Whisper's encoder in plain torch. Importing transformers' would take longer than a short file.

The layers keep the names of the published weights, which a model with tuned layers stores too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.audio import SAMPLE_RATE
from asrdnn.nnet.eight_bits import EightBitLinear

_WINDOW, _SHIFT, _KERNEL = 400, 160, 3
_DECADES = 8  # of power, under the loudest


def _mel_weights(bins: int) -> Tensor:
    """(FFT bins, mel bins): triangles of equal area on Slaney's scale, linear up to 1 kHz."""
    knee, growth = 15, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(SAMPLE_RATE / 2000) / growth, bins + 2)
    edges = 1000 * np.where(mels < knee, mels / knee, np.exp(growth * (mels - knee)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    triangles = [np.interp(hertz, own, [0, 2 / (own[2] - own[0]), 0]) for own in corners]
    return torch.from_numpy(np.stack(triangles, 1)).float()


def _windows(x: Tensor, stride: int) -> Tensor:
    """From (frames, channels) to the rows whose product with a convolution's filters it is."""
    return functional.pad(x, (0, 0, 1, 1)).unfold(0, _KERNEL, stride).mT.flatten(1)


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.k_proj = heads, nn.Linear(width, width, bias=False)
        self.v_proj, self.q_proj, self.out_proj = (nn.Linear(width, width) for _ in range(3))
        self.joined: nn.Module | None = None  # in place of the three projections

    def forward(self, x: Tensor) -> Tensor:
        parts = (
            self.joined(x).chunk(3, 2)
            if self.joined
            else (self.q_proj(x), self.k_proj(x), self.v_proj(x))
        )
        query, key, value = (each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in parts)
        attended = functional.scaled_dot_product_attention(query, key, value)
        output: Tensor = self.out_proj(attended.transpose(1, 2).flatten(2))
        return output


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = _Attention(width, heads), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, _mask: None = None) -> Tensor:
        """From (batch, steps, width) to the same."""
        x = x + self.self_attn(self.self_attn_layer_norm(x))
        out: Tensor = x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))
        return out


class WhisperLayers(nn.Module):
    """It hears a piece at its own length, where the published model pads each to 30 seconds."""

    mel_weights: Tensor

    def __init__(self, config: Mapping[str, Any], depth: int) -> None:
        """Its weights are empty until `load_state_dict` assigns what `from_published` gives."""
        super().__init__()
        width, bins = config["d_model"], config["num_mel_bins"]
        sizes = width, config["encoder_attention_heads"], config["encoder_ffn_dim"]
        self.register_buffer("mel_weights", _mel_weights(bins), persistent=False)
        with torch.device("meta"):
            self.conv1 = nn.Linear(_KERNEL * bins, width)
            self.conv2 = nn.Linear(_KERNEL * width, width)
            positions = torch.empty(config["max_source_positions"], width)
            self.embed_positions = nn.ParameterDict({"weight": positions})
            self.layers = nn.ModuleList(_Layer(*sizes) for _ in range(depth))

    @staticmethod
    def from_published(tensor: Tensor) -> Tensor:
        """A convolution's filters become a matrix."""
        return (tensor.mT.flatten(1) if tensor.ndim == 3 else tensor).float()

    def use_eight_bits(self) -> None:
        """For all but the first convolution, which is small."""
        self.add_module("conv2", EightBitLinear(self.conv2))
        layer: Any
        for layer in self.layers:
            own = layer.self_attn
            own.joined = EightBitLinear(own.q_proj, own.k_proj, own.v_proj)
            del own.q_proj, own.k_proj, own.v_proj
            own.out_proj = EightBitLinear(own.out_proj)
            layer.fc1, layer.fc2 = EightBitLinear(layer.fc1), EightBitLinear(layer.fc2)

    def _log_mels(self, samples: Tensor) -> Tensor:
        """(frames, bins)."""
        window = torch.hann_window(_WINDOW, device=samples.device)
        spectra = torch.stft(samples, _WINDOW, _SHIFT, window=window, return_complex=True).T[:-1]
        with torch.autocast(samples.device.type, enabled=False):
            powers = (spectra.real.square() + spectra.imag.square()) @ self.mel_weights
        logs = powers.clamp(min=1e-10).log10()
        return (logs.clamp(min=logs.max() - _DECADES) + 4) / 4

    def forward(self, samples: Tensor) -> list[Tensor]:
        """Each layer's output, (1, steps, width)."""
        x = functional.gelu(self.conv1(_windows(self._log_mels(samples), 1)))
        x = functional.gelu(self.conv2(_windows(x, 2)))
        outputs = [x[None] + self.embed_positions["weight"][: len(x)]]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        return outputs[1:]
