"""The alternatives that a search kept for one utterance, and the paths through them."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled
from asrdnn.search.weights import DecodingWeights

SMALLEST_LM_WEIGHT = 0.01  # the graph's costs are fixed, so the frames' are divided by the weight
_OF_ARCS = ("sources", "targets", "words", "graph", "rescored", "acoustic", "prior", "offsets")


@dataclass(frozen=True, eq=False)
class Lattice:
    """Every arc goes to a later node, and they are sorted by their sources. Paths go from the
    first node to the last, and are arrays of arcs.

    An arc ends where the graph became sure of its word, which is not where the word ends.
    """

    sources: Ints
    targets: Ints
    words: Ints  # the graph's numbers, or 0
    graph: Floats  # the cost of the language model, the pronunciation and the pauses
    rescored: Floats  # the cost of a second language model, or else the graph's again
    acoustic: Floats  # the sum of the log posteriors of its frames' states
    prior: Floats  # the sum of their log priors
    offsets: Ints  # where its frames begin in `labels`
    frames: Ints  # of each node
    labels: Ints  # the graph's input labels

    def with_arcs(self, arcs: Ints) -> "Lattice":
        return replace(self, **{name: getattr(self, name)[arcs] for name in _OF_ARCS})

    def tidy(self) -> "Lattice":
        """With its arcs in order, and without those that lie on no path."""
        own = self.with_arcs(np.argsort(self.sources, kind="stable"))
        own = own.with_arcs(np.flatnonzero(np.isfinite(own.best_through(own.graph))))
        kept, nodes = np.unique(np.r_[own.sources, own.targets], return_inverse=True)
        sources, targets = nodes.reshape(2, -1)
        return replace(own, sources=sources, targets=targets, frames=own.frames[kept])

    def acoustic_costs(self, weights: DecodingWeights) -> Floats:
        return weights.prior_scale * self.prior - self.acoustic

    def language_costs(self, share: float) -> Floats:
        """`share` is that of the second language model."""
        return self.graph + share * (self.rescored - self.graph)

    def costs(self, weights: DecodingWeights, share: float = 0.0) -> Floats:
        """Of each arc, in the graph's units."""
        heard = self.acoustic_costs(weights) + weights.insertion_penalty * (self.words > 0)
        return self.language_costs(share) + heard / max(weights.lm_weight, SMALLEST_LM_WEIGHT)

    def to_end(self, costs: Floats, summed: bool = False) -> Floats:
        """From each node, the cost of the best path, or of all paths together."""
        return _sweep(self.targets, self.sources, costs, len(self.frames), True, summed)

    def best_through(self, costs: Floats, summed: bool = False) -> Floats:
        """For each arc, how much more the paths through it cost than those of the whole lattice."""
        before = _sweep(self.sources, self.targets, costs, len(self.frames), False, summed)
        after = self.to_end(costs, summed)
        return np.asarray(before[self.sources] + costs + after[self.targets] - before[-1])

    def posteriors(self, costs: Floats) -> Floats:
        """Of each arc, by the forward-backward algorithm."""
        return np.exp(-self.best_through(costs, summed=True))

    @cached_property
    def leaving(self) -> Ints:
        """The first arc that leaves each node."""
        return np.searchsorted(self.sources, np.arange(len(self.frames) + 1))

    def best_path(self, costs: Floats) -> Ints:
        return _follow(self.leaving, self.targets, costs, self.to_end(costs))

    def best_paths(self, costs: Floats) -> Iterator[Ints]:
        """The best path of each sequence of words, best first. It is an A* search."""
        after = self.to_end(costs)
        extras = (costs + after[self.targets] - after[self.sources]).tolist()
        leaving, targets, words = (a.tolist() for a in (self.leaving, self.targets, self.words))
        histories, reached = dict[tuple[int, int], int](), set[tuple[int, int]]()
        steps = list[tuple[int, int]]()  # an arc, and the step before it
        # Of equal ones, the last arc goes first, so that one path is finished before the next.
        waiting = [(extras[arc], -arc, -1, 0) for arc in range(leaving[1])]
        heapq.heapify(waiting)
        while waiting:
            extra, arc, step, history = heapq.heappop(waiting)
            if word := words[arc := -arc]:
                history = histories.setdefault((history, word), len(histories) + 1)
            if (node := targets[arc], history) in reached:
                continue
            reached.add((node, history))
            steps.append((arc, step))
            step = len(steps) - 1
            for arc in range(leaving[node], leaving[node + 1]):
                heapq.heappush(waiting, (extra + extras[arc], -arc, step, history))
            if node == len(self.frames) - 1:
                path = []
                while step >= 0:
                    arc, step = steps[step]
                    path.append(arc)
                yield np.array(path[::-1])

    def words_of(self, path: Ints) -> list[int]:
        return [word for word in self.words[path].tolist() if word]

    def places(self, arcs: Ints) -> tuple[Ints, Ints, Ints]:
        """For every frame of these arcs: its arc, its time and its input label."""
        begins = self.frames[self.sources[arcs]]
        lengths = self.frames[self.targets[arcs]] - begins
        owners = np.repeat(arcs, lengths)
        within = np.arange(len(owners)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        labels = self.labels[self.offsets[owners] + within].astype(int)
        return owners, np.repeat(begins, lengths) + within, labels

    def labels_of(self, path: Ints) -> Ints:
        return self.places(path)[2]

    def fewest_errors(self, said: Sequence[int], words: Ints) -> int:
        """Those of the path nearest to `said`, as an oracle would choose it. `words` has each
        arc's word in the same numbers, with 0 for none.
        """
        return _fewest_errors(self.sources, self.targets, words, np.array(said, int))


def joined(parts: Sequence[Lattice]) -> Lattice:
    """One after another."""
    moved, nodes, frames, labels = list[dict[str, Any]](), 0, 0, 0
    for part in parts:
        own = {"sources": part.sources + nodes, "targets": part.targets + nodes}
        own |= {"offsets": part.offsets + labels, "frames": part.frames[bool(moved) :] + frames}
        moved.append(vars(part) | own)
        nodes, frames = nodes + len(part.frames) - 1, frames + part.frames[-1]
        labels += len(part.labels)
    names = Lattice.__dataclass_fields__
    return Lattice(**{name: np.concatenate([each[name] for each in moved]) for name in names})


@compiled
def _sweep(
    origins: Ints, goals: Ints, costs: Floats, nodes: int, backwards: bool, summed: bool
) -> Floats:
    totals = np.full(nodes, np.inf)
    totals[-1 if backwards else 0] = 0
    for place in range(len(costs)):
        arc = len(costs) - 1 - place if backwards else place
        new, old = totals[origins[arc]] + costs[arc], totals[goals[arc]]
        totals[goals[arc]] = -np.logaddexp(-new, -old) if summed else min(new, old)
    return totals


@compiled
def _follow(leaving: Ints, targets: Ints, costs: Floats, to_end: Floats) -> Ints:
    path, node, length = np.empty(len(to_end), np.int64), 0, 0
    while node < len(to_end) - 1:
        best = leaving[node]
        for arc in range(best + 1, leaving[node + 1]):
            if costs[arc] + to_end[targets[arc]] < costs[best] + to_end[targets[best]]:
                best = arc
        path[length], node, length = best, targets[best], length + 1
    return path[:length]


@compiled
def _fewest_errors(sources: Ints, targets: Ints, words: Ints, said: Ints) -> int:
    """Levenshtein's table, with a row for each node."""
    table = np.full((targets[-1] + 1, len(said) + 1), 1 << 30, np.int32)
    for place in range(len(said) + 1):
        table[0, place] = place
    for arc in range(len(words)):
        before, after, word = table[sources[arc]], table[targets[arc]], words[arc]
        for place in range(len(said) + 1):
            errors = before[place] + (word != 0)
            if place:
                errors = min(errors, after[place - 1] + 1)
                errors = min(errors, before[place - 1] + (word != said[place - 1]))
            after[place] = min(after[place], errors)
    return int(table[-1, -1])
