"""A copy of a network that has learned from its own best guesses for one speaker.

It must give those states although parts of its input are blanked, or it would learn nothing new.
"""

from copy import deepcopy

import numpy as np
import torch

from asrdnn.arrays import Floats, Ints
from asrdnn.nnet.acoustic_model import AcousticModel
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import UNLABELLED

_RATE, _WARM_UP = 5e-4, 0.1  # of Adam, and the share of the steps in which it rises
_CHUNKS, _CHUNK_FRAMES = 4, 192
# The share of the features that is blanked, and for how many frames. Then the same of whole frames.
_FEATURES, _FEATURE_FRAMES = 0.3, 16
_FRAMES, _FRAME_RUN = 0.25, 4


def self_trained(
    network: AcousticModel, features: Floats, states: Ints, passes: int, hardware: Hardware
) -> AcousticModel:
    """`features` are the speaker's utterances end to end. `states` is `UNLABELLED` where unsure."""
    own, random = deepcopy(network).eval().requires_grad_(), np.random.default_rng(0)
    optimiser = torch.optim.Adam(own.parameters())
    size, dims = _CHUNKS * _CHUNK_FRAMES, features.shape[1]
    steps = passes * len(features) // size
    for step in range(steps):
        share = np.interp((step + 0.5) / steps, (0, _WARM_UP, 1), (0, 1, 0))
        optimiser.param_groups[0]["lr"] = _RATE * float(share)
        starts = random.integers(len(features), size=(_CHUNKS, 1))
        frames = (starts + np.arange(_CHUNK_FRAMES)).ravel() % len(features)
        kept = (random.random((size // _FEATURE_FRAMES, dims)) > _FEATURES).repeat(
            _FEATURE_FRAMES, 0
        )
        kept &= (random.random((size // _FRAME_RUN, 1)) > _FRAMES).repeat(_FRAME_RUN, 0)
        with hardware.autocast():
            logits = own.utterance_logits(features[frames] * kept).float()
        targets = torch.from_numpy(states[frames]).to(logits.device, torch.int64)
        cost = torch.nn.functional.cross_entropy(
            logits, targets, ignore_index=UNLABELLED, reduction="sum"
        )
        optimiser.zero_grad()
        cost.backward()
        optimiser.step()
    return own
