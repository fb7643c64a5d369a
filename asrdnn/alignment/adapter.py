"""Speaker adaptation: a small HMM that finds a new speaker's states, and then their transform.

Its search follows a bigram of the states. So it needs no transcript, lexicon or language model.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrdnn.alignment.fmllr import (
    Aligned,
    Target,
    identity,
    spliced_cepstra,
    train_projection,
    transformed,
)
from asrdnn.arrays import Floats, Ints
from asrdnn.search.viterbi import START, Graph, viterbi
from asrdnn.settings import NormaliseSettings

SPEAKER_FRAMES = 40_000  # more would not move a transform
# With fewer frames, a transform from the true states would tell the network what they are.
FEWEST_ALIGNED_FRAMES = 6000
_ROUNDS = 3
_ACOUSTIC_SCALE = np.float32(0.15)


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

    def arrays(self) -> dict[str, Floats | Ints]:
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
