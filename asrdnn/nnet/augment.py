"""Random changes that make one speaker sound like another."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import AugmentSettings, FinetuneSettings

_COLOURS = 5  # the smoothest shapes that a change of microphone or room gives a spectrum
_WIDEST_MASK = {1: 10, 3: 7}  # by axis: frames, and bins
_MASKS_AN_AXIS = 2
_MIXING = 1.5  # of the fMLLR features with each other, as a multiple of `augment.colour`
_LEFT_OUT = 0.25  # the share of chunks without those features, where `augment.masks` is 1
_NOISE_GRAIN = 4  # frames and bins; a convolution would average finer noise away
_GROUPS = 32  # of a batch's frames, each with a `Perturbation` of its own


def stretched_times(chunks: int, frames: int, most: float) -> Tensor:
    """(chunks, frames): where to read the original, at one random speed for each chunk."""
    return torch.arange(frames) * torch.exp(torch.empty(chunks, 1).uniform_(-most, most))


def jumping_starts(chunks: int, frames: int, corpus: int, chance: float) -> Tensor:
    """(chunks, frames or 1): a random place in the corpus, which any frame may leave for another.

    No sentence is then heard whole, so a small corpus cannot be learned by heart.
    """
    starts = torch.randint(corpus, (chunks, 1))
    if not chance:
        return starts
    jumps = torch.randint(corpus, (chunks, frames)) * (torch.rand(chunks, frames) < chance)
    return starts + jumps.cumsum(1)


def warp_frequency(x: Tensor, warps: Tensor) -> Tensor:
    """As a longer or shorter vocal tract would: the middle bins move most. One warp a chunk."""
    bins = torch.arange(x.shape[3], device=x.device)
    shift = warps * len(bins) / 2
    source = (bins + shift * torch.sin(2.4 * bins / bins[-1])).clamp(0, len(bins) - 1)
    interpolation = (1 - (bins[:, None] - source[:, None, :]).abs()).clamp(min=0)
    return (x.flatten(1, 2) @ interpolation).view(x.shape)


def colour(x: Tensor, strength: float) -> Tensor:
    """Add a smooth curve to the spectrum, and widen or narrow its range."""
    angles = torch.arange(_COLOURS)[:, None] * torch.linspace(0, math.pi, x.shape[3])
    curve = x.new_empty(len(x), _COLOURS).normal_(0, 0.6 * strength) @ angles.cos().to(x.device)
    x = x * x.new_empty(len(x), 1, 1, 1).normal_(0, 0.5 * strength).exp()
    x[:, :, 0] += curve[:, None]
    return x


def mask(x: Tensor, strength: float) -> Tensor:
    """SpecAugment: blank two stretches of time and two bands."""
    for axis, widest in _WIDEST_MASK.items():
        places = torch.arange(x.shape[axis], device=x.device)
        width = x.new_empty(len(x), _MASKS_AN_AXIS, 1).uniform_(0, widest * strength)
        start = torch.rand_like(width) * (len(places) - width)
        hidden = ((places >= start) & (places < start + width)).any(1)
        x = x * ~hidden.view(len(x), *(-1 if other == axis else 1 for other in (1, 2, 3)))
    return x


def add_noise(x: Tensor, spread: float) -> Tensor:
    if not spread:
        return x
    chunks, frames, planes, bins = x.shape
    coarse = x.new_empty(chunks, planes, frames // _NOISE_GRAIN, bins // _NOISE_GRAIN)
    smooth = functional.interpolate(coarse.normal_(0, spread), (frames, bins), mode="bilinear")
    return x + smooth.transpose(1, 2)


def apart(x: Tensor, sizes: Sizes) -> tuple[Tensor, Tensor]:
    """From (chunks, frames, dims) to the planes, and to the fMLLR features that follow them."""
    plain = sizes.dims - sizes.adapted
    return x[..., :plain].unflatten(2, (sizes.planes, -1)), x[..., plain:]


def misadapted(x: Tensor, settings: AugmentSettings) -> Tensor:
    """fMLLR features, (chunks, frames, dims), as a worse transform would give them, or none."""
    chunks, _, dims = x.shape
    error = x.new_empty(chunks, dims, dims).normal_(0, _MIXING * settings.colour / math.sqrt(dims))
    x = x + x @ error + x.new_empty(chunks, 1, dims).normal_(0, 0.5 * settings.colour)
    kept = torch.rand_like(x[:, :1, :1]) >= _LEFT_OUT * settings.masks
    return mask(x[:, :, None], settings.masks)[:, :, 0] * kept


def augment(features: Tensor, sizes: Sizes, settings: AugmentSettings) -> Tensor:
    """`features` and the result are (chunks, frames, dims)."""
    x, adapted = apart(features, sizes)
    warps = x.new_empty(len(x), 1).uniform_(-settings.frequency_warp, settings.frequency_warp)
    x = mask(colour(warp_frequency(x, warps), settings.colour), settings.masks)
    x = add_noise(x, settings.noise).flatten(2)
    return torch.cat([x, misadapted(adapted, settings)], 2) if sizes.adapted else x


class Perturbation:
    """Stretches, warps, mixes and masks spliced frames, by one matrix over each axis.

    They come in random order, so many batches can take the same changes.
    """

    def __init__(
        self, slots: int, planes: int, dims: int, settings: FinetuneSettings, hardware: Hardware
    ) -> None:
        self._settings, groups = settings, math.gcd(_GROUPS, settings.batch_size)
        self._over_time = hardware.zeros(groups, 1, slots, slots)
        self._over_frequency = hardware.zeros(groups, dims // planes, dims // planes)

    def renew(self) -> None:
        (groups, _, slots, _), bins = self._over_time.shape, self._over_frequency.shape[1]
        evenly = torch.linspace(-1, 1, groups + 2)[1:-1, None]
        speeds, warps = evenly, evenly[torch.randperm(groups)]
        offsets = torch.arange(slots) - slots // 2
        times = (offsets * torch.exp(self._settings.stretch * speeds)).clamp(*offsets[[0, -1]])
        self._over_time.copy_((1 - (times[..., None] - offsets).abs()).clamp(min=0)[:, None])
        unchanged = torch.eye(bins).repeat(groups, 1, 1)[:, :, None]
        self._over_frequency.copy_(warp_frequency(unchanged, self._settings.warp * warps)[:, :, 0])
        if mixing := self._settings.mixing:
            errors = torch.randn(groups, bins, bins) * mixing / math.sqrt(bins)
            self._over_frequency.add_(errors.to(self._over_frequency))
        if share := self._settings.input_dropout:
            width = 2 * share * slots * torch.rand(groups, 1)
            start = torch.rand(groups, 1) * (slots + width) - width
            heard = (torch.arange(slots) < start) | (torch.arange(slots) >= start + width)
            self._over_time.mul_(heard.view(groups, 1, slots, 1).to(self._over_time))
            kept = torch.rand(groups, 1, bins) >= share
            self._over_frequency.mul_(kept.to(self._over_frequency))

    def __call__(self, x: Tensor) -> Tensor:
        """`x` is (batch, slots x planes x bins)."""
        (groups, _, slots, _), bins = self._over_time.shape, self._over_frequency.shape[1]
        stretched = self._over_time @ x.view(groups, len(x) // groups, slots, -1)
        return (stretched.view(groups, -1, bins) @ self._over_frequency).view_as(x)
