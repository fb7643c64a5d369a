"""A second language model's costs for a lattice."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from asrdnn.search.lattice import Lattice
from asrdnn.search.weights import DecodingWeights

SEARCH_SHARE = 0.6  # of the second model, while paths are pruned
SHARES = (0, 0.2, 0.35, 0.5, 0.65, 0.8, 1)  # that tuning tries

_Key = tuple[int, tuple[str, ...]]  # a node, and the last words before it


class SecondLm(Protocol):
    memory: int  # paths that reach a node with so many last words in common go on as one
    beam: float  # in the graph's units
    width: int  # the most words that are scored at each step
    start: Any  # the history before the first word

    def advance(self, steps: Sequence[tuple[Any, str | None]]) -> Sequence[tuple[float, Hashable]]:
        """For each history and next word, the cost and the new history. None ends the sentence."""


@dataclass
class _State:
    cost: float  # of the best path to it
    history: Any


def rescored(
    lattice: Lattice, words: Sequence[str], lm: SecondLm, weights: DecodingWeights
) -> Lattice:
    """A beam search that takes every path a word further at each step, and keeps all that it tried.

    Paths at different times are compared by the graph's cost of what is left. `words` has the
    graph's words by their numbers, with "" for those that the model is not to see.
    """
    costs, last = lattice.costs(weights), len(lattice.frames) - 1
    ahead = costs + lattice.to_end(costs)[lattice.targets]
    leaving, targets = lattice.leaving.tolist(), lattice.targets.tolist()
    end: _Key = (last + 1, ())
    states: dict[_Key, _State] = {(0, ()): _State(0, lm.start)}
    fresh, arcs = [*states], dict[tuple[_Key, int], tuple[_Key, float]]()

    def way(key: _Key, arc: int) -> tuple[Any, str | None]:
        return states[key].history, None if arc < 0 else words[lattice.words[arc]]

    while fresh:
        ranked = sorted(
            (states[key].cost + (ahead[arc] if arc >= 0 else 0), key, arc)
            for key in fresh
            for arc in (range(leaving[key[0]], leaving[key[0] + 1]) or [-1])
        )
        near = [(key, arc) for cost, key, arc in ranked if cost <= ranked[0][0] + lm.beam]
        ways = [way(*each) for each in near]
        asked = list(dict.fromkeys(each for each in ways if each[1] != ""))[: lm.width]
        answers = dict(zip(asked, lm.advance(asked), strict=True))
        reached = dict[_Key, _State]()
        for (key, arc), (history, word) in zip(near, ways, strict=True):
            if word != "" and (history, word) not in answers:
                continue
            own, history = answers.get((history, word), (0.0, history))
            if arc < 0:
                arcs[key, arc] = end, own
                continue
            recent = (*key[1], word) if word else key[1]
            target = (targets[arc], recent[max(len(recent) - lm.memory, 0) :])
            arcs[key, arc] = target, own
            cost = states[key].cost + costs[arc] + SEARCH_SHARE * (own - lattice.graph[arc])
            if not (known := reached.get(target, states.get(target))) or cost < known.cost:
                reached[target] = _State(cost, history)
        states |= reached
        # Every path may have joined one that was pruned. The furthest of those then goes on.
        fresh = [*reached] or [key for key in [max(states)] if (key, -1) not in arcs]
    return _expanded(lattice, [*sorted(states), end], arcs)


def _expanded(
    lattice: Lattice, keys: list[_Key], arcs: dict[tuple[_Key, int], tuple[_Key, float]]
) -> Lattice:
    """Arc -1 is the end of the sentence, which has no word and no frames."""
    numbers = {key: number for number, key in enumerate(keys)}
    (sources, old), (targets, costs) = (zip(*each, strict=True) for each in (arcs, arcs.values()))
    own, real = lattice.with_arcs(np.array(old)), np.array(old) >= 0
    return replace(
        own,
        sources=np.array([numbers[key] for key in sources]),
        targets=np.array([numbers[key] for key in targets]),
        rescored=np.array(costs),
        frames=lattice.frames.take([node for node, _ in keys], mode="clip"),
        **{name: getattr(own, name) * real for name in ("words", "graph", "acoustic", "prior")},
    ).tidy()
