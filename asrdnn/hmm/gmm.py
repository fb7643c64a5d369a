"""Diagonal Gaussian mixtures, one for each state: the small model behind a flat start."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from asrdnn.arrays import Floats, Ints

VARIANCE_FLOOR = 0.01  # the features have unit variance
FRAMES_PER_GAUSSIAN = 20
SPLIT_DISTANCE = 0.2  # standard deviations
_BLOCK_FRAMES = 4096


def with_squares(frames: Floats) -> Floats:
    return np.hstack([frames, frames**2, np.ones((len(frames), 1), frames.dtype)])


@dataclass(frozen=True, eq=False)
class Mixtures:
    weights: Floats  # (gaussians, states); 0 where a state has fewer
    means: Floats  # (gaussians, states, dims)
    variances: Floats  # (gaussians, states, dims)

    @classmethod
    def flat(cls, states: int, dims: int) -> "Mixtures":
        return cls(np.ones((1, states)), np.zeros((1, states, dims)), np.ones((1, states, dims)))

    @classmethod
    def load(cls, path: Path) -> "Mixtures":
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file(vars(self), path)

    def reestimated(self, frames: Floats, states: Ints) -> "Mixtures":
        """One step of EM with each frame's state given."""
        coefficients, dims = _coefficients(self), frames.shape[1]
        new = Mixtures(self.weights.copy(), self.means.copy(), self.variances.copy())
        order = np.argsort(states, kind="stable")
        seen, firsts = np.unique(states[order], return_index=True)
        for state, own in zip(seen, np.split(order, firsts[1:]), strict=False):
            expanded = with_squares(frames[own])
            scores = expanded @ coefficients[:, state].T
            shares = np.exp(scores - scores.max(1, keepdims=True))
            sums = (shares / shares.sum(1, keepdims=True)).T @ expanded
            counts = sums[:, -1:]
            # One made-up frame from N(0, 1) steadies Gaussians that have little data.
            means = sums[:, :dims] / (counts + 1)
            variances = (sums[:, dims:-1] + 1) / (counts + 1) - means**2
            new.weights[:, state] = counts[:, 0] / counts.sum()
            new.means[:, state] = means
            new.variances[:, state] = np.maximum(variances, VARIANCE_FLOOR)
        return new

    def split(self, states: Ints) -> "Mixtures":
        """Split in two every Gaussian that has the frames for it."""
        counts = self.weights * np.bincount(states, minlength=self.weights.shape[1])
        splits = counts >= 2 * FRAMES_PER_GAUSSIAN
        shift = SPLIT_DISTANCE * np.sqrt(self.variances) * splits[..., None]
        moved = self.weights * splits / 2
        return Mixtures(
            np.concatenate([self.weights - moved, moved]),
            np.concatenate([self.means - shift, self.means + shift]),
            np.concatenate([self.variances, self.variances]),
        )

    def pooled(self) -> "Mixtures":
        """One Gaussian a state. That is too few to have learned a wrong transcript by heart."""
        weights = self.weights[..., None]
        means = (weights * self.means).sum(0, keepdims=True)
        variances = (weights * (self.variances + (self.means - means) ** 2)).sum(0, keepdims=True)
        return Mixtures(self.weights.sum(0, keepdims=True), means, variances)

    def log_likelihoods(self, frames: Floats, only: Ints | None = None) -> Floats:
        """(frames, states), or `only` some states. The best Gaussian stands for its mixture."""
        coefficients = _coefficients(self) if only is None else _coefficients(self).take(only, 1)
        gaussians, states, width = coefficients.shape
        best = np.empty((len(frames), states), np.float32)
        for begin in range(0, len(frames), _BLOCK_FRAMES):
            block = frames[begin : begin + _BLOCK_FRAMES]
            scores = with_squares(block) @ coefficients.reshape(-1, width).T
            best[begin : begin + len(block)] = scores.reshape(-1, gaussians, states).max(1)
        return best


@lru_cache(maxsize=2)  # the same mixtures score one utterance after another
def _coefficients(mixtures: Mixtures) -> Floats:
    """(gaussians, states, 2 dims + 1): times [x, x^2, 1] they give each log density."""
    precision = 1 / mixtures.variances
    constant = np.log(mixtures.weights + 1e-300) - 0.5 * (
        mixtures.means**2 * precision + np.log(mixtures.variances)
    ).sum(-1)
    parts = [mixtures.means * precision, -0.5 * precision, constant[..., None]]
    return np.concatenate(parts, axis=-1).astype(np.float32)
