"""How far a PER can be trusted, and whether two differ by more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.scoring.errors import Errors

RESAMPLES = 2000
LEVEL = 0.05


def bootstrap_interval(errors: Errors) -> tuple[float, float]:
    """The 95% interval, from resampling utterances (Bisani and Ney's method)."""
    random = np.random.default_rng(0)
    counts = np.array([errors.by_utterance, errors.lengths])
    size = counts.shape[1]
    sums = np.array([counts[:, random.integers(size, size=size)].sum(1) for _ in range(RESAMPLES)])
    low, high = np.percentile(100 * sums[:, 0] / np.maximum(sums[:, 1], 1), [2.5, 97.5])
    return float(low), float(high)


@dataclass(frozen=True)
class Difference:
    points: float  # the first PER minus the second
    margin: float  # half of the 95% interval
    p: float

    @property
    def real(self) -> bool:
        return self.p < LEVEL


def paired_difference(first: Sequence[Errors], second: Sequence[Errors]) -> Difference:
    """A t test on the same utterances, with one `Errors` a seed on each side.

    The variance has two parts: which utterances were drawn, and which seeds. Satterthwaite's
    rule gives the degrees of freedom of their sum. With one seed only the first can be seen.
    """
    lengths = np.array(first[0].lengths)
    gaps = np.array(
        [np.subtract(a.by_utterance, b.by_utterance) for a, b in zip(first, second, strict=True)]
    )
    gaps = 100 * gaps / lengths.sum()
    seeds, utterances = gaps.shape
    points = float(gaps.sum() / seeds)
    residuals = gaps.mean(0) - points * lengths / lengths.sum()
    parts = [(utterances * residuals.var(ddof=1), utterances - 1)] if utterances > 1 else []
    parts += [(gaps.sum(1).var(ddof=1) / seeds, seeds - 1)] if seeds > 1 else []
    return _t_test(points, parts)


def seed_difference(gaps: Floats) -> Difference:
    """A paired t test on one difference a seed."""
    return _t_test(
        float(gaps.mean()), [(gaps.var(ddof=1) / len(gaps), len(gaps) - 1)] if len(gaps) > 1 else []
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, corrected for being one of several tests."""
    order, corrected = np.argsort(p_values), np.zeros(len(p_values))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in corrected]


def _t_test(points: float, parts: Sequence[tuple[Any, int]]) -> Difference:
    """`parts` are the terms of the variance of `points`, each with its degrees of freedom."""
    from scipy.special import stdtr, stdtrit

    if not parts:
        return Difference(points, np.inf, 1.0)
    if not (variance := float(sum(part for part, _ in parts))):
        return Difference(points, 0.0, float(points == 0))
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    margin = stdtrit(freedom, 1 - LEVEL / 2) * variance**0.5
    return Difference(
        points, float(margin), float(2 * stdtr(freedom, -abs(points) / variance**0.5))
    )
