"""An encoder's outputs beside the filterbanks, at the usual frame every 10 ms."""

import threading
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from asrdnn.arrays import Floats
from asrdnn.features.filterbank import compute_features
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.encoders.families import LONGEST, STEPS, load_network
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.settings import FeatureSettings

CONTEXT = 50  # steps that are heard on each side of a cut, and then dropped
_LEVEL = 1000  # of the samples that the filterbanks see, so that the recording's has no effect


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


def _unit_variance(samples: Floats) -> Floats:
    exact = samples.astype(np.float64)
    return np.asarray((exact - exact.mean()) / np.sqrt(exact.var() + 1e-6), np.float32)


class EncoderFrontEnd:
    """An encoder knows which phone is spoken, and the filterbanks show just when it begins."""

    framing = STANDARD_FRAMING

    def __init__(
        self, settings: FeatureSettings, encoder: Encoder, hardware: Hardware, rough: bool = False
    ) -> None:
        """`rough` allows 8-bit products."""
        network = load_network(encoder.source.folder(), encoder.layers[-1])
        if rough and hardware.device == CPU and network.use_eight_bits():
            hardware = Hardware()
        self._settings, self._encoder, self._hardware = settings, encoder, hardware
        self._network = network.to(hardware.device)
        self._turn = threading.Lock()  # one piece keeps all the cores busy

    def compute(self, samples: Floats) -> Floats:
        bins = self._settings.bins * (self._settings.deltas + 1)
        frames = np.empty((self.framing.count(len(samples)), bins + self._encoder.dims), np.float32)
        if len(frames):
            frames[:, :bins] = compute_features(_LEVEL * _unit_variance(samples), self._settings)
            steps = in_pieces(self._encode, samples)
            # Every second frame has the centre of a step, and the others lie halfway between two.
            assert STEPS.shift == 2 * self.framing.shift
            frames[::2, bins:] = steps
            following = np.concatenate([steps[1:], steps[-1:]])
            frames[1::2, bins:] = ((steps + following) / 2)[: len(frames) // 2]
        return frames

    def _encode(self, samples: Floats) -> Floats:
        """(steps, dims)."""
        piece = torch.from_numpy(_unit_variance(samples)).to(self._hardware.device)
        with self._turn, torch.inference_mode(), self._hardware.autocast():
            outputs = self._network(piece)
        used = [outputs[layer - 1][0].float() for layer in self._encoder.layers]
        mean = functional.layer_norm(torch.stack(used), (self._encoder.width,)).mean(0)
        return torch.hstack([mean, used[-1]][: 1 + bool(self._encoder.tuned)]).cpu().numpy()
