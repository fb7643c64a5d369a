"""Diagonal Gaussian mixtures, one for each state: the small model behind a flat start."""

from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats, Ints

VARIANCE_FLOOR = 0.01  # the features have unit variance
FRAMES_PER_GAUSSIAN = 20
SPLIT_DISTANCE = 0.2  # standard deviations


def _with_squares(frames: Floats) -> Floats:
    return np.hstack([frames, frames**2, np.ones((len(frames), 1), frames.dtype)])


@dataclass
class Mixtures:
    weights: Floats  # (gaussians, states); 0 where a state has fewer
    means: Floats  # (gaussians, states, dims)
    variances: Floats  # (gaussians, states, dims)

    @classmethod
    def flat(cls, states: int, dims: int) -> "Mixtures":
        return cls(np.ones((1, states)), np.zeros((1, states, dims)), np.ones((1, states, dims)))

    def coefficients(self) -> Floats:
        """(gaussians, states, 2 dims + 1): times [x, x^2, 1] they give each log density."""
        precision = 1 / self.variances
        constant = np.log(self.weights + 1e-300) - 0.5 * (
            self.means**2 * precision + np.log(self.variances)
        ).sum(-1)
        parts = [self.means * precision, -0.5 * precision, constant[..., None]]
        return np.concatenate(parts, axis=-1).astype(np.float32)

    def reestimate(self, frames: Floats, states: Ints) -> None:
        """One step of EM with each frame's state given."""
        coefficients, dims = self.coefficients(), frames.shape[1]
        for state in np.unique(states):
            expanded = _with_squares(frames[states == state])
            scores = expanded @ coefficients[:, state].T
            shares = np.exp(scores - scores.max(1, keepdims=True))
            sums = (shares / shares.sum(1, keepdims=True)).T @ expanded
            counts = sums[:, -1:]
            # One made-up frame from N(0, 1) steadies Gaussians that have little data.
            means = sums[:, :dims] / (counts + 1)
            variances = (sums[:, dims:-1] + 1) / (counts + 1) - means**2
            self.weights[:, state] = counts[:, 0] / counts.sum()
            self.means[:, state] = means
            self.variances[:, state] = np.maximum(variances, VARIANCE_FLOOR)

    def split(self, states: Ints) -> None:
        """Split in two every Gaussian that has the frames for it."""
        counts = self.weights * np.bincount(states, minlength=self.weights.shape[1])
        splits = counts >= 2 * FRAMES_PER_GAUSSIAN
        shift = SPLIT_DISTANCE * np.sqrt(self.variances) * splits[..., None]
        moved = self.weights * splits / 2
        self.weights = np.concatenate([self.weights - moved, moved])
        self.means = np.concatenate([self.means - shift, self.means + shift])
        self.variances = np.concatenate([self.variances, self.variances])


def log_likelihoods(coefficients: Floats, frames: Floats) -> Floats:
    """(frames, states). The best Gaussian stands for its mixture, which spares the exponentials."""
    gaussians, states, width = coefficients.shape
    scores = _with_squares(frames) @ coefficients.reshape(-1, width).T
    best: Floats = scores.reshape(len(frames), gaussians, states).max(1)
    return best
