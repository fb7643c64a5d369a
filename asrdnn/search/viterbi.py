"""Exact Viterbi search over a list of arcs: for alignment, and for phones under a bigram.

Its inner loop is written twice, so that a command on one short file need not load numba.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled_when_it_pays

START = 0
BLOCK_FRAMES = 2048


@dataclass(frozen=True)
class Graph:
    """Every arc consumes one frame and emits the state of the node it enters.

    Arcs are sorted by that node: node n is entered by arcs `first_arc[n]:first_arc[n + 1]`.
    Node `START` is entered by none. Weights are natural logarithms.
    """

    node_state: Ints  # (nodes,)
    final: Floats  # (nodes,) -inf where a path may not end
    first_arc: Ints  # (nodes + 1,)
    source: Ints  # (arcs,)
    weight: Floats  # (arcs,)
    label: Ints  # (arcs,) the token that the arc begins, or -1


@dataclass(frozen=True)
class BestPath:
    score: float
    states: Ints  # (frames,)
    labels: Ints  # (frames,) the token that begins at each frame, or -1


class Window(NamedTuple):
    """The nodes that a path may visit in these frames, but for the first, which none enters."""

    frames: slice
    nodes: slice


def _advance_with_numba(
    scores: Floats,
    emissions: Floats,
    node_state: Ints,
    first_arc: Ints,
    source: Ints,
    weight: Floats,
) -> None:
    # No back-pointers are kept: finding them again along one path is far cheaper.
    for frame in range(len(emissions)):
        before, after, emission = scores[frame], scores[frame + 1], emissions[frame]
        for node in range(len(node_state)):
            best = -np.inf
            for arc in range(first_arc[node], first_arc[node + 1]):
                score = before[source[arc]] + weight[arc]
                best = score if score > best else best
            after[node] = best + emission[node_state[node]]


def _advance_without_numba(
    scores: Floats,
    emissions: Floats,
    node_state: Ints,
    first_arc: Ints,
    source: Ints,
    weight: Floats,
) -> None:
    entered = np.flatnonzero(np.diff(first_arc))
    firsts, states, sources = (
        first_arc[entered].astype(np.intp),
        node_state[entered],
        source.astype(np.intp),
    )
    scores[1:] = -np.inf
    for frame, emission in enumerate(emissions if len(entered) else ()):
        best = np.maximum.reduceat(scores[frame].take(sources) + weight, firsts)
        scores[frame + 1, entered] = best + emission.take(states)


def _follow_best_arcs(
    scores: Floats,
    node: int,
    first_arc: Ints,
    source: Ints,
    weight: Floats,
    nodes: Ints,
    arcs: Ints,
) -> int:
    for frame in range(len(arcs) - 1, -1, -1):
        best = -np.inf
        for arc in range(first_arc[node], first_arc[node + 1]):
            score = scores[frame, source[arc]] + weight[arc]
            if score > best:
                best, arcs[frame] = score, arc
        nodes[frame] = node
        node = int(source[arcs[frame]])
    return node


_advance = compiled_when_it_pays(_advance_with_numba, _advance_without_numba)
_trace_back = compiled_when_it_pays(_follow_best_arcs, _follow_best_arcs)


def viterbi(graph: Graph, emissions: Floats, block: int = BLOCK_FRAMES) -> BestPath | None:
    """The best path for `emissions` (frames, states), or None when no path fits them."""
    nodes, frames = slice(0, len(graph.final)), len(emissions)
    windows = [
        Window(slice(n, min(n + block, frames)), nodes) for n in range(0, frames or 1, block)
    ]
    return viterbi_within(graph, emissions.__getitem__, windows)


def viterbi_within(
    graph: Graph, emissions: Callable[[slice], Floats], windows: Sequence[Window]
) -> BestPath | None:
    """The best of the paths that stay in the windows, whose nodes must never move back.

    Scores are kept for one window at a time and earlier windows are computed again on the way
    back, so a long recording needs little memory.
    """

    def forward(window: Window, entry: Floats) -> tuple[Graph, Floats]:
        part = _part(graph, window.nodes)
        block = np.ascontiguousarray(emissions(window.frames), dtype=np.float32)
        scores = np.empty((len(block) + 1, len(part.final)))
        scores[0] = entry
        _advance(scores, block, part.node_state, part.first_arc, part.source, part.weight)
        return part, scores

    last = np.where(np.arange(len(graph.final)) == START, 0.0, -np.inf)
    entries = []
    for window in windows:
        entries.append(last[window.nodes].copy())
        if window.nodes.start != START:
            entries[-1][0] = -np.inf
        part, scores = forward(window, entries[-1])
        last[window.nodes] = scores[-1]
    ending = scores[-1] + part.final
    if not np.isfinite(score := float(ending.max())):
        return None
    node = int(ending.argmax()) + windows[-1].nodes.start
    states, labels = np.zeros((2, windows[-1].frames.stop), np.int64)
    for window, entry in zip(reversed(windows), reversed(entries), strict=True):
        if window is not windows[-1]:
            part, scores = forward(window, entry)
        nodes, arcs = np.zeros((2, len(scores) - 1), np.int64)
        node -= window.nodes.start
        node = _trace_back(scores, node, part.first_arc, part.source, part.weight, nodes, arcs)
        node += window.nodes.start
        states[window.frames], labels[window.frames] = part.node_state[nodes], part.label[arcs]
    return BestPath(score, states, labels)


def _part(graph: Graph, nodes: slice) -> Graph:
    """The first node takes the place of `START`, and of all the nodes before it."""
    if nodes == slice(0, len(graph.final)):
        return graph
    first_arc = np.maximum(
        graph.first_arc[nodes.start : nodes.stop + 1], graph.first_arc[nodes.start + 1]
    )
    arcs, offset = slice(first_arc[0], first_arc[-1]), np.uint32(nodes.start)
    return Graph(
        graph.node_state[nodes],
        graph.final[nodes],
        first_arc - first_arc[0],
        np.maximum(graph.source[arcs], offset) - offset,
        graph.weight[arcs],
        graph.label[arcs],
    )
