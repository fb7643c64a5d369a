"""Speaker adaptation: LDA and MLLT for all speakers, and fMLLR (Gales, 1998) for each one.

The `Adapter` is a small HMM that finds a new speaker's states, and then their transform. Its search
follows a bigram of the states. So it needs no transcript, lexicon or language model.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asrdnn.arrays import Floats, Ints
from asrdnn.search.viterbi import START, Graph, viterbi
from asrdnn.settings import NormaliseSettings

CEPSTRA = 20
CONTEXT = 4  # frames on each side
PRIOR_FRAMES = 300  # that hold a transform near the identity
SPEAKER_FRAMES = 40_000  # more would not move a transform
# With fewer frames, a transform from the true states would tell the network what they are.
FEWEST_ALIGNED_FRAMES = 6000
_RIDGE = 1e-3  # the features have unit variance, unless they are constant
_MADE_UP_FRAMES = 5  # of unit variance, that steady a rare state
_MLLT_ROUNDS, _MLLT_SWEEPS = 15, 3
_ROUNDS, _SWEEPS = 3, 10  # of fMLLR
_ACOUSTIC_SCALE = np.float32(0.15)

Aligned = tuple[Floats, Ints]  # frames, and the state of each


def spliced_cepstra(filterbanks: Floats) -> Floats:
    frames, bins = filterbanks.shape
    cosines = np.cos(np.outer(np.arange(bins) + 0.5, np.arange(min(CEPSTRA, bins))) * np.pi / bins)
    cepstra = filterbanks @ (cosines / np.linalg.norm(cosines, axis=0)).astype(np.float32)
    near = np.add.outer(np.arange(frames), np.arange(-CONTEXT, CONTEXT + 1))
    return np.asarray(
        cepstra.take(near, 0, mode="clip").reshape(frames, near.shape[1] * len(cosines.T))
    )


def state_sums(frames: Floats, states: Ints, size: int) -> Floats:
    """(size, dims)."""
    from scipy.sparse import csr_array

    places = (states, np.arange(len(states)))
    members = csr_array((np.ones(len(states), np.float32), places), (size, len(states)))
    return np.asarray(members @ frames, np.float64)


def train_projection(aligned: Sequence[Aligned], size: int, dims: int) -> Floats:
    """(spliced cepstra, dims), from filterbanks. Within a state, the result has unit variance."""
    from scipy.linalg import eigh

    counts = np.bincount(np.concatenate([states for _, states in aligned]), minlength=size)
    width = spliced_cepstra(aligned[0][0][:1]).shape[1]
    sums, squares = np.zeros((size, width)), np.zeros((width, width))
    for filterbanks, states in aligned:
        x = spliced_cepstra(filterbanks)
        sums, squares = sums + state_sums(x, states, size), squares + x.T @ x
    means = sums / counts.clip(min=1)[:, None]
    between = sums.T @ means / counts.sum()
    within = squares / counts.sum() - between + _RIDGE * np.eye(width)
    lda = eigh(between, within)[1][:, : -dims - 1 : -1].astype(np.float32)

    centres = (means @ lda).astype(np.float32)
    residuals = np.concatenate([spliced_cepstra(x) @ lda - centres[own] for x, own in aligned])
    order = np.argsort(np.concatenate([states for _, states in aligned]), kind="stable")
    groups = (residuals[own] for own in np.split(order, counts.cumsum()[:-1]))
    steadying = _MADE_UP_FRAMES * np.eye(dims)
    covariances = np.array([(x.T @ x + steadying) / (len(x) + _MADE_UP_FRAMES) for x in groups])
    return np.asarray(lda @ _mllt(covariances, counts).T, np.float32)


def _mllt(covariances: Floats, counts: Ints) -> Floats:
    """The rotation after which diagonal Gaussians fit the states best (Gales, 1999)."""
    rows = np.eye(covariances.shape[1])
    for _ in range(_MLLT_ROUNDS):
        variances = np.einsum("sij,ij->si", rows @ covariances, rows)
        inverses = np.linalg.inv(np.tensordot(counts / variances.T, covariances, 1))
        for _ in range(_MLLT_SWEEPS):
            for i, inverse in enumerate(inverses):
                cofactors = np.linalg.inv(rows)[:, i]
                direction = inverse @ cofactors
                rows[i] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return rows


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


@dataclass(frozen=True)
class Adapter:
    """`arrays()` are those to save, and `Adapter(**arrays)` loads them."""

    projection: Floats  # (spliced cepstra, dims)
    means: Floats  # (2, states, dims): of speech as it comes, and of adapted speech
    variances: Floats
    shares: Floats  # (states,)
    changes: Ints  # (arcs, 2): a state, and another that can follow it
    change_weights: Floats  # (arcs,) as logarithms

    @classmethod
    def train(
        cls, speakers: Sequence[Sequence[Aligned]], size: int, silence: Sequence[int], dims: int
    ) -> "Adapter":
        """From each speaker's normalised filterbanks and their states, which are below `size`."""
        projection = train_projection([each for own in speakers for each in own], size, dims)
        heard = [_projected(own, projection) for own in speakers]
        states = np.concatenate([own for _, own in heard])
        counts = np.bincount(states, minlength=size).astype(np.float32)
        if not np.isin(states, silence).all():
            counts[list(silence)] = 0
        shares, transforms = counts / counts.sum(), [identity(dims)] * len(heard)
        plain = adapted = Target.of(np.concatenate([x for x, _ in heard]), states, shares)
        for _ in range(_ROUNDS):
            transforms = [
                adapted.transform(*own, t) for own, t in zip(heard, transforms, strict=True)
            ]
            frames = [transformed(x, own) for (x, _), own in zip(heard, transforms, strict=True)]
            adapted = Target.of(np.concatenate(frames), states, shares)
        means = np.array([plain.means, adapted.means])
        variances = np.array([plain.variances, adapted.variances])
        return cls(projection, means, variances, shares, *_bigram(states))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: np.ascontiguousarray(vars(self)[name]) for name in self.__dataclass_fields__}

    @property
    def dims(self) -> int:
        return int(self.projection.shape[1])

    def apply(self, filterbanks: Floats, transform: Floats) -> Floats:
        return transformed(spliced_cepstra(filterbanks) @ self.projection, transform)

    def transform(self, filterbanks: Iterable[Floats]) -> Floats:
        """(dims, dims + 1), from the normalised filterbanks of one speaker's utterances."""
        parts, left = list[Floats]([np.zeros((0, self.dims), np.float32)]), SPEAKER_FRAMES
        for each in filterbanks:
            parts.append(spliced_cepstra(each[:left]) @ self.projection)
            if not (left := left - len(parts[-1])):
                break
        frames, transform = np.concatenate(parts), identity(self.dims)
        plain, adapted = self._targets
        for listener in (plain, *[adapted] * (_ROUNDS - 1)):
            blocks = np.array_split(transformed(frames, transform), 1 + len(frames) // 2000)
            states = np.concatenate([self._states(listener, block) for block in blocks])
            transform = adapted.transform(frames, states, transform)
        return transform

    def aligned_transform(self, aligned: Sequence[Aligned]) -> Floats:
        """The same for a training speaker, whose states are known."""
        (frames, states), transform = _projected(aligned, self.projection), identity(self.dims)
        for _ in range(_ROUNDS):
            transform = self._targets[1].transform(frames, states, transform)
        return transform

    def refitted(self, read: Floats, states: Ints) -> Callable[[Floats], Floats]:
        """A second transform for what a network reads, which ends in the adapted features."""
        first, transform = read.shape[1] - self.dims, identity(self.dims)
        for _ in range(_ROUNDS - 1):
            transform = self._targets[1].transform(read[:, first:], states, transform)
        return lambda x: np.hstack([x[:, :first], transformed(x[:, first:], transform)])

    def _states(self, target: Target, frames: Floats) -> Ints:
        path = viterbi(self._graph, _ACOUSTIC_SCALE * target.log_likelihoods(frames))
        return path.states if path else np.zeros(len(frames), np.int64)

    @cached_property
    def _targets(self) -> list[Target]:
        return [Target(*own, self.shares) for own in zip(self.means, self.variances, strict=True)]

    @cached_property
    def _graph(self) -> Graph:
        """Node n + 1 is state n. Any state may begin, and may stay."""
        nodes = np.arange(1, len(self.shares) + 1)
        sources = np.r_[self.changes[:, 0] + 1, nodes, np.full_like(nodes, START)]
        entered = np.r_[self.changes[:, 1] + 1, nodes, nodes]
        order = np.argsort(entered, kind="stable")
        return Graph(
            np.r_[0, nodes - 1].astype(np.uint32),
            np.zeros(len(nodes) + 1),
            np.searchsorted(entered[order], np.arange(len(nodes) + 2)).astype(np.uint32),
            sources[order].astype(np.uint32),
            np.r_[self.change_weights, np.zeros(2 * len(nodes))][order],
            np.full(len(order), -1),
        )


def _projected(aligned: Sequence[Aligned], projection: Floats) -> Aligned:
    frames = [spliced_cepstra(filterbanks) @ projection for filterbanks, _ in aligned]
    return np.concatenate(frames), np.concatenate([states for _, states in aligned])


def _bigram(states: Ints) -> tuple[Ints, Floats]:
    runs = states[np.diff(states, prepend=-1) != 0].astype(np.int64)
    changes, counts = np.unique(np.column_stack([runs[:-1], runs[1:]]), axis=0, return_counts=True)
    return changes, np.log(counts / np.bincount(runs[:-1])[changes[:, 0]]).astype(np.float32)


def with_adapted(
    normalised: Floats, bins: int, settings: NormaliseSettings, adapter: Adapter, transform: Floats
) -> Floats:
    """What the network reads: the adapted features, alone or after the others."""
    adapted = adapter.apply(normalised[:, :bins], transform)
    return adapted if settings.cmvn == "fmllr" else np.hstack([normalised, adapted])
