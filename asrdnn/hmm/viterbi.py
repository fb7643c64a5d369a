"""Exact Viterbi search over a list of arcs."""

from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled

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


@compiled
def _advance(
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


@compiled
def _trace_back(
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


def viterbi(graph: Graph, emissions: Floats, block: int = BLOCK_FRAMES) -> BestPath | None:
    """The best path for `emissions` (frames, states), or None when no path fits them.

    Scores are kept for one block of frames at a time and earlier blocks are computed again
    on the way back, so a long recording is searched exactly in little memory.
    """
    emissions = np.ascontiguousarray(emissions, dtype=np.float32)
    frames = len(emissions)
    arc_lists = (graph.first_arc, graph.source, graph.weight)
    scores = np.empty((min(block, frames) + 1, len(graph.node_state)))
    last = np.where(np.arange(len(graph.node_state)) == START, 0.0, -np.inf)
    entries = {}
    for begin in range(0, frames, block):
        scores[0] = entries[begin] = last
        _advance(scores, emissions[begin : begin + block], graph.node_state, *arc_lists)
        last = scores[min(block, frames - begin)].copy()
    last += graph.final
    node = int(last.argmax())
    if not np.isfinite(last[node]):
        return None
    score = float(last[node])
    nodes, arcs = np.zeros(frames, np.int64), np.zeros(frames, np.int64)
    for begin in reversed(entries):
        span = slice(begin, begin + block)
        if begin + block < frames:
            scores[0] = entries[begin]
            _advance(scores, emissions[span], graph.node_state, *arc_lists)
        node = _trace_back(scores, node, *arc_lists, nodes[span], arcs[span])
    return BestPath(score, graph.node_state[nodes], graph.label[arcs])
