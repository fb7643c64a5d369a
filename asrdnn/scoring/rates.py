"""Error rates by Levenshtein's distance, how far one can be trusted, and whether two differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrdnn.arrays import Floats

RESAMPLES = 2000
LEVEL = 0.05

Phones = Sequence[str]


@dataclass(frozen=True)
class Errors:
    by_utterance: list[int]
    lengths: list[int]
    kinds: Counter[str]

    @property
    def per(self) -> float:
        return 100 * sum(self.by_utterance) / max(sum(self.lengths), 1)

    def __str__(self) -> str:
        return self.line("PER")

    def line(self, measure: str) -> str:
        return (
            f"%{measure} {self.per:.2f} [ {sum(self.by_utterance)} / {sum(self.lengths)}, "
            f"{self.kinds['insert']} ins, {self.kinds['delete']} del, {self.kinds['replace']} sub ]"
        )


def count_errors(pairs: Sequence[tuple[Phones, Phones]]) -> Errors:
    edits = [Levenshtein.editops(reference, hypothesis) for reference, hypothesis in pairs]
    kinds = Counter(str(edit.tag) for each in edits for edit in each)
    return Errors([len(each) for each in edits], [len(reference) for reference, _ in pairs], kinds)


def paired_phones(reference: Phones, hypothesis: Phones) -> list[tuple[str, str]]:
    """The two side by side, with "" opposite an insertion or a deletion."""
    pairs: list[tuple[str, str]] = []
    for block in Levenshtein.opcodes(reference, hypothesis):
        said = reference[block.src_start : block.src_end]
        heard = hypothesis[block.dest_start : block.dest_end]
        pairs += zip(said or [""] * len(heard), heard or [""] * len(said), strict=True)
    return pairs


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
