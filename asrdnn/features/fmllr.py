"""fMLLR (Gales, 1998): the affine transform that fits a speaker's frames to their states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.features.lda import state_sums

PRIOR_FRAMES = 300  # that hold a transform near the identity
_MADE_UP_FRAMES = 5  # of unit variance, that steady a rare state
_SWEEPS = 10


def identity(dims: int) -> Floats:
    return np.eye(dims, dims + 1, dtype=np.float32)


def transformed(frames: Floats, transform: Floats) -> Floats:
    return frames @ transform[:, :-1].T + transform[:, -1]


@dataclass(frozen=True)
class Target:
    """One diagonal Gaussian for each state. With mixtures, some would fit one speaker alone."""

    means: Floats  # (states, dims)
    variances: Floats
    shares: Floats  # (states,) of the frames of speech; 0 for silence, which shows no voice

    @classmethod
    def of(cls, frames: Floats, states: Ints, shares: Floats) -> "Target":
        counts = np.bincount(states, minlength=len(shares))[:, None]
        means = state_sums(frames, states, len(shares)) / counts.clip(min=1)
        spread = state_sums(frames**2, states, len(shares)) - counts * means**2
        variances = (spread.clip(min=0) + _MADE_UP_FRAMES) / (counts + _MADE_UP_FRAMES)
        return cls(means.astype(np.float32), variances.astype(np.float32), shares)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(frames, states)."""
        constants = (self.means**2 / self.variances + np.log(self.variances)).sum(1) / 2
        coefficients = np.hstack([self.means, np.full_like(self.means, -0.5)])
        coefficients /= np.tile(self.variances, 2)
        return np.asarray(np.hstack([frames, frames**2]) @ coefficients.T - constants)

    def transform(self, frames: Floats, states: Ints, start: Floats) -> Floats:
        """(dims, dims + 1), for frames in these states. The search for it begins at `start`."""
        used = np.flatnonzero(self.shares[states])[::2]  # neighbouring frames say much the same
        own, (prior_g, prior_k) = states[used], self._prior
        g, k = _statistics(frames[used], 1 / self.variances[own], self.means[own])
        g, k = g + PRIOR_FRAMES * prior_g, k + PRIOR_FRAMES * prior_k
        return _row_by_row(start, g, k, len(used) + PRIOR_FRAMES)

    @cached_property
    def _prior(self) -> tuple[Floats, Floats]:
        """G and k for one frame drawn from the Gaussians themselves, which needs no transform."""
        precisions = self.shares[:, None] / self.variances
        g, k = _statistics(self.means, precisions, self.means)
        diagonals = np.pad(precisions.T @ self.variances, ((0, 0), (0, 1)))
        return g + diagonals[:, None] * np.eye(g.shape[1]), k


def _statistics(frames: Floats, precisions: Floats, means: Floats) -> tuple[Floats, Floats]:
    """For each row i of the transform, G_i = sum x x' / var_i and k_i = sum x mean_i / var_i."""
    x = np.column_stack([frames, np.ones(len(frames), np.float32)])
    g = np.array([(x.T * column) @ x for column in precisions.T], np.float64)
    return g, (precisions * means).T @ x


def _row_by_row(transform: Floats, g: Floats, k: Floats, count: int) -> Floats:
    """Each row in turn takes its best value with the others fixed: w = G^-1 (alpha p + k)."""
    rows, inverses = transform.astype(np.float64), np.linalg.inv(g)
    units, cofactors = np.eye(len(rows)), np.zeros(len(rows) + 1)
    for _ in range(_SWEEPS):
        for i, inverse in enumerate(inverses):
            cofactors[:-1] = np.linalg.solve(rows[:, :-1], units[i])
            direction = inverse @ cofactors
            a, b = direction @ cofactors, direction @ k[i]
            alpha = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            rows[i] = alpha * direction + inverse @ k[i]
    return rows.astype(np.float32)
