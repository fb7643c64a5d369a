"""The chance that a recognised word is right: what a lattice says of it, and its calibration."""

from collections.abc import Sequence

import numpy as np

from asrdnn.arrays import Flags, Floats, Ints
from asrdnn.search.lattice import Lattice

Calibration = tuple[float, ...]  # a logistic regression's weights on the columns of `evidence`

# For a model that was never tuned. They were fitted to read English.
UNCALIBRATED: Calibration = (0.5, 0.5, 0.0, 0.5)
_REACH = 40  # frames; the graph may be sure of a word sooner on one path than on another
_FLOOR = 1e-3
_TRUST = 2.0  # in UNCALIBRATED, so that a few words or a set with no errors give sane weights


def word_posteriors(lattice: Lattice, costs: Floats, path: Ints) -> Floats:
    """For each word of `path`, the share of all paths that have it at about that time."""
    own, times = path[lattice.words[path] > 0], lattice.frames[lattice.targets]
    if not len(own):
        return np.zeros(0)
    # On this line, an arc's nearest neighbour is the nearest time of its own word, if there is one.
    line = lattice.words * (lattice.frames[-1] + 2 * _REACH) + times
    order = np.argsort(line[own], kind="stable")
    marks = line[own][order]
    nearest = np.searchsorted((marks[1:] + marks[:-1]) / 2, line)
    shares = lattice.posteriors(costs) * (abs(line - marks[nearest]) <= _REACH)
    posteriors: Floats = np.minimum(np.bincount(order[nearest], shares, len(own)), 1)
    return posteriors


def evidence(posteriors: Floats, sureness: Sequence[float]) -> Floats:
    """(words, 4). `sureness` is the network's mean posterior for each word's phones.

    That shows a word that is wrong although it has no rival, as when the right one is unknown.
    """
    odds = np.log((posteriors + _FLOOR) / (1 - posteriors + _FLOOR))
    padded = np.r_[-np.log(_FLOOR), odds, -np.log(_FLOOR)]
    beside = np.minimum(padded[:-2], padded[2:])
    return np.column_stack([np.ones(len(odds)), odds, beside, np.log(np.add(sureness, _FLOOR))])


def confidences(evidence: Floats, calibration: Calibration | Floats) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -evidence @ calibration))
    return chances


def calibrated(evidence: Floats, right: Flags) -> Calibration:
    from scipy.optimize import minimize

    def cost(weights: Floats) -> tuple[float, Floats]:
        away, signs = weights - UNCALIBRATED, np.where(right, -1, 1)
        loss = np.logaddexp(0, signs * (evidence @ weights)).sum() + _TRUST / 2 * away @ away
        return loss, (confidences(evidence, weights) - right) @ evidence + _TRUST * away

    return tuple(minimize(cost, UNCALIBRATED, jac=True).x.round(4).tolist())
