"""Phones, with times, from a network's posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.graphs import recognition_graph
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ngram import Bigram
from asrdnn.hmm.segments import Segment, segments_from_path
from asrdnn.hmm.viterbi import viterbi

FEWEST_FRAMES = 10


@dataclass(frozen=True)
class Weights:
    lm_weight: float
    insertion_penalty: float
    prior_scale: float

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in vars(self).items())


def log_priors(states: Ints, size: int) -> Floats:
    """A state that training never saw gets the mean count, and a rare one a floor.

    Dividing by a tiny prior would otherwise make such states win.
    """
    counts = np.bincount(states, minlength=size).astype(np.float64)
    counts = np.where(
        counts > 0, np.maximum(counts, FEWEST_FRAMES), max(counts.mean(), FEWEST_FRAMES)
    )
    priors: Floats = np.log(counts / counts.sum()).astype(np.float32)
    return priors


class Decoder:
    def __init__(
        self, inventory: Inventory, bigram: Bigram, priors: Floats, weights: Weights
    ) -> None:
        self._inventory = inventory
        self._scaled_priors = weights.prior_scale * priors
        self._graph, self._tokens = recognition_graph(
            inventory, bigram, weights.lm_weight, weights.insertion_penalty
        )

    def phones(self, log_posteriors: Floats) -> Sequence[str]:
        path = viterbi(self._graph, log_posteriors - self._scaled_priors)
        return (
            [self._tokens[label].phone for label in path.labels[path.labels >= 0]] if path else []
        )

    def segments(self, log_posteriors: Floats, framing: Framing) -> list[Segment]:
        """Empty for audio too short to hold one phone."""
        path = viterbi(self._graph, log_posteriors - self._scaled_priors)
        if path is None or not len(log_posteriors):
            return []
        return segments_from_path(path, self._tokens, self._inventory, log_posteriors, framing)
