"""Spliced frames as if from faster or slower speakers, with other vocal tracts."""

import math

import torch
from torch import Tensor

from asrdnn.nnet.augment import warp_frequency
from asrdnn.nnet.hardware import Hardware
from asrdnn.settings import FinetuneSettings

_GROUPS = 32  # of a batch's frames, each with a change of its own


class Perturbation:
    """Frames come in random order, so every batch of an epoch can take the same changes."""

    def __init__(
        self, slots: int, planes: int, dims: int, settings: FinetuneSettings, hardware: Hardware
    ) -> None:
        self._settings, groups = settings, math.gcd(_GROUPS, settings.batch_size)
        self._over_time = hardware.empty(groups, 1, slots, slots)
        self._over_frequency = hardware.empty(groups, dims // planes, dims // planes)

    def renew(self) -> None:
        (groups, _, slots, _), bins = self._over_time.shape, self._over_frequency.shape[1]
        evenly = torch.linspace(-1, 1, groups + 2)[1:-1, None]
        speeds, warps = evenly, evenly[torch.randperm(groups)]
        offsets = torch.arange(slots) - slots // 2
        times = (offsets * torch.exp(self._settings.stretch * speeds)).clamp(*offsets[[0, -1]])
        self._over_time.copy_((1 - (times[..., None] - offsets).abs()).clamp(min=0)[:, None])
        unchanged = torch.eye(bins).repeat(groups, 1, 1)[:, :, None]
        self._over_frequency.copy_(warp_frequency(unchanged, self._settings.warp * warps)[:, :, 0])

    def __call__(self, x: Tensor) -> Tensor:
        """`x` is (batch, slots x planes x bins)."""
        (groups, _, slots, _), bins = self._over_time.shape, self._over_frequency.shape[1]
        stretched = self._over_time @ x.view(groups, len(x) // groups, slots, -1)
        return (stretched.view(groups, -1, bins) @ self._over_frequency).view_as(x)
