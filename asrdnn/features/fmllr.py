"""Speaker adaptation by fMLLR (Gales, 1998), with no transcripts and no first pass of decoding.

A speaker's cepstra are given the affine transform that makes them likeliest under one mixture of
Gaussians for all speech. Their deltas share the transform, so a few seconds can start to estimate
it. The filterbanks that go in are normalised, and those that come out are filterbanks again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.features.filterbank import add_deltas

CEPSTRA = 20  # that are transformed
PLANES = 3  # the cepstra, and two orders of deltas
SPEAKER_FRAMES = 60_000  # are read, and a quarter of them used; more would not move a transform
PRIOR_FRAMES = 300  # that hold a transform near the identity
_SPLITS = 8  # make 256 Gaussians
_FRAMES_PER_GAUSSIAN = 100
_TRAINING_FRAMES = 120_000
_ADAPTED_SPLITS = 4
_ROUNDS, _ROW_SWEEPS = 5, 5
_VARIANCE_FLOOR = 0.01  # as a share of all the frames' variance


@cache
def _basis(bins: int) -> Floats:
    """(cepstra, bins), with orthonormal rows."""
    cosines = np.cos(np.outer(np.arange(min(CEPSTRA, bins)), np.arange(bins) + 0.5) * np.pi / bins)
    return np.asarray(cosines / np.linalg.norm(cosines, axis=1, keepdims=True), np.float32)


def speaker_cepstra(filterbanks: Iterable[Floats], bins: int) -> Floats:
    """(frames, planes, cepstra + 1). The last value is 1 for the cepstra, and 0 for deltas.

    `filterbanks` are one speaker's utterances. Any columns after `bins` are passed over.
    """
    basis, left = _basis(bins), SPEAKER_FRAMES
    parts = [np.zeros((0, PLANES * (len(basis) + 1)), np.float32)]
    for each in filterbanks:
        values = each[:left, :bins] @ basis.T
        parts.append(add_deltas(np.c_[values, np.ones(len(values), np.float32)], PLANES - 1))
        if not (left := left - len(values)):
            break
    frames = np.concatenate(parts).reshape(-1, PLANES, len(basis) + 1)
    return _thinned(frames, SPEAKER_FRAMES // 4)


def _thinned(frames: Floats, most: int) -> Floats:
    return frames[:: max(1, -(-len(frames) // most))].copy()


def _identity(frames: Floats) -> Floats:
    return np.eye(frames.shape[2] - 1, frames.shape[2], dtype=np.float32)


def _transformed(frames: Floats, transform: Floats) -> Floats:
    """(frames, planes x cepstra)."""
    return (frames.reshape(-1, frames.shape[2]) @ transform.T).reshape(-1, PLANES * len(transform))


@dataclass(frozen=True)
class Background:
    """The mixture for all speech. `vars(background)` are the arrays to save."""

    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, planes x cepstra)
    variances: Floats

    @classmethod
    def train(cls, cepstra: Iterable[Floats], count: int) -> "Background":
        """From the cepstra of `count` speakers. The later Gaussians learn from adapted speech."""
        speakers = [_thinned(each, 1 + _TRAINING_FRAMES // count) for each in cepstra]
        x = np.concatenate([_transformed(each, _identity(each)) for each in speakers])
        model = cls(np.ones(1, np.float32), x.mean(0)[None], x.var(0)[None] + 1e-6)
        random = np.random.default_rng(0)
        splits = min(_SPLITS, (len(x) // _FRAMES_PER_GAUSSIAN).bit_length() - 1)
        for split in range(splits):
            if split >= splits - _ADAPTED_SPLITS:
                x = np.concatenate([_transformed(own, model._transform(own)) for own in speakers])
            model = model._split(random)
            for _ in range(_ROUNDS):
                model = model._reestimated(x)
        return model

    def _split(self, random: np.random.Generator) -> "Background":
        shift = 0.2 * np.sqrt(self.variances) * random.standard_normal(self.means.shape, np.float32)
        means = np.vstack([self.means - shift, self.means + shift])
        return Background(np.tile(self.weights / 2, 2), means, np.tile(self.variances, (2, 1)))

    def _posteriors(self, x: Floats) -> Floats:
        """(frames, gaussians)."""
        scores = x @ (self.means / self.variances).T - x**2 @ (0.5 / self.variances).T
        constants = (self.means**2 / self.variances + np.log(self.variances)).sum(1) / 2
        scores += np.log(self.weights) - constants
        scores -= scores.max(1, keepdims=True)
        np.exp(scores.clip(min=-30), out=scores)
        return np.asarray(scores / scores.sum(1, keepdims=True))

    def _reestimated(self, x: Floats) -> "Background":
        """One step of EM. Each Gaussian also gets one frame of the whole set's spread."""
        shares, spread = self._posteriors(x).T, x.var(0) + 1e-6
        counts = shares.sum(1, keepdims=True) + 1
        means = (shares @ x + self.means) / counts
        variances = (shares @ x**2 + self.means**2 + spread) / counts - means**2
        floored = np.maximum(variances, _VARIANCE_FLOOR * spread)
        return Background(counts[:, 0] / counts.sum(), means, floored)

    def _prior(self) -> tuple[Floats, Floats]:
        """Gales's G and k for one frame drawn from the mixture, which needs no transform."""
        means = self.means.reshape(len(self.means), PLANES, -1)
        variances = self.variances.reshape(means.shape)
        extended, spreads = (np.pad(each, ((0, 0), (0, 0), (0, 1))) for each in (means, variances))
        extended[:, 0, -1] = 1
        g, k = _statistics(extended, self.weights[:, None, None] / variances, means)
        diagonals = np.einsum("m,mpi,mpj->ij", self.weights, 1 / variances, spreads)
        return g + diagonals[:, None] * np.eye(g.shape[1]), k

    def _transform(self, frames: Floats) -> Floats:
        """(cepstra, cepstra + 1)."""
        transform, (prior_g, prior_k) = _identity(frames), self._prior()
        shape = len(frames), PLANES, len(transform)
        for _ in range(_ROUNDS):
            shares = self._posteriors(_transformed(frames, transform))
            precisions = (shares @ (1 / self.variances)).reshape(shape)
            means = (shares @ (self.means / self.variances)).reshape(shape) / precisions
            g, k = _statistics(frames, precisions, means)
            g, k = g + PRIOR_FRAMES * prior_g, k + PRIOR_FRAMES * prior_k
            transform = _row_by_row(transform, g, k, PLANES * (len(frames) + PRIOR_FRAMES))
        return transform

    def adaptation(self, frames: Floats, bins: int) -> Floats:
        """(bins, bins + 1): the map of the filterbanks, for a speaker with these cepstra."""
        change = self._transform(frames) - _identity(frames)
        basis = _basis(bins)
        matrix = np.eye(bins) + basis.T @ change[:, :-1] @ basis
        return np.column_stack([matrix, basis.T @ change[:, -1]]).astype(np.float32)


def _statistics(frames: Floats, precisions: Floats, means: Floats) -> tuple[Floats, Floats]:
    """For each row i of the transform, G_i = sum x x' / var_i and k_i = sum x mean_i / var_i."""
    x, precisions, means = (a.reshape(-1, a.shape[2]) for a in (frames, precisions, means))
    g = np.array([(x.T * column) @ x for column in precisions.T], np.float64)
    return g, (precisions * means).T @ x


def _row_by_row(transform: Floats, g: Floats, k: Floats, count: int) -> Floats:
    """Each row in turn takes its best value with the others fixed: w = G^-1 (alpha p + k)."""
    rows, inverses = transform.astype(np.float64), np.linalg.inv(g)
    for _ in range(_ROW_SWEEPS):
        for i, inverse in enumerate(inverses):
            cofactors = np.append(np.linalg.inv(rows[:, :-1])[:, i], 0)
            a, b = cofactors @ inverse @ cofactors, cofactors @ inverse @ k[i]
            alpha = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            rows[i] = inverse @ (alpha * cofactors + k[i])
    return rows.astype(np.float32)


def adapted(features: Floats, adaptation: Floats) -> Floats:
    """`features` are the filterbanks and any deltas, side by side."""
    planes = features.reshape(-1, len(adaptation)) @ adaptation[:, :-1].T
    result = planes.reshape(features.shape)
    result[:, : len(adaptation)] += adaptation[:, -1]
    return result
