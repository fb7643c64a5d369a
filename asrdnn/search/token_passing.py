"""The kernels of the beam search over an HCLG: passing tokens, and reading a lattice from them.

A token is a state of the graph at one frame. A link is a way into a token, by one arc of the graph.
What a link costs more than the best way into its token is its `extra`. The extras along a path add
up to what that path costs more than the best one.
"""

import heapq
from typing import Any

import numpy as np

from asrdnn.arrays import Floats, Ints, Records
from asrdnn.compiled import compiled

TOKEN = np.dtype([("state", "i4"), ("cost", "f4"), ("link", "i4")])  # its newest link
LINK = np.dtype([("source", "i4"), ("arc", "i4"), ("cost", "f4"), ("older", "i4")])
NONE = -1

_FEWEST_ACTIVE = 20
_BINS_IN_BEAM, _BINS = 128, 512  # of the histogram that finds the cutoff
_SLACK = 0.5  # Kaldi's beam_delta


@compiled
def pass_tokens(
    states: Records,
    arcs: Records,
    start: int,
    emissions: Floats,
    columns: Ints,
    penalties: Floats,
    scale: float,
    beam: float,
    max_active: int,
    lattice_beam: float,
    tokens: Records,
    links: Records,
) -> Ints:
    """Fills `tokens` and `links`. Returns the first token after 0, 1, ... frames, and their number.

    `columns` and `penalties` are by input label. It stops early when `links` is half full.
    """
    holder = np.zeros(len(states), np.int32)  # each state's newest token, counted from 1
    waiting, firsts = np.empty(len(links), np.int32), np.zeros(len(emissions) + 2, np.int64)
    tokens[0]["state"], tokens[0]["cost"], tokens[0]["link"], holder[start] = start, 0, NONE, 1
    size, linked, first, histogram = 1, 0, 0, np.zeros(_BINS + 1, np.int32)
    # Arcs with no input and arcs that take a frame have their turns.
    for turn in range(2 * len(emissions) + 1):
        frame, emitting = turn // 2, turn % 2 == 1
        if emitting and frame and 2 * linked > len(links):
            return np.append(firsts[: frame + 1], size)
        best = first
        for token in range(first, size):
            if tokens[token]["cost"] < tokens[best]["cost"]:
                best = token
        least, width, count = tokens[best]["cost"], np.inf, 0
        histogram[:] = 0
        for token in range(first, size):
            histogram[int(min((tokens[token]["cost"] - least) * _BINS_IN_BEAM / beam, _BINS))] += 1
        for place in range(1, _BINS + 1):
            count += histogram[place - 1]
            if count >= (_FEWEST_ACTIVE if place >= _BINS_IN_BEAM else max_active):
                width = place * beam / _BINS_IN_BEAM
                break
        count = 0
        for token in range(first, size):
            waiting[count] = token
            count += tokens[token]["cost"] < least + width and token != best
        waiting[count] = best  # it goes first, so that the limit is tight from the start
        count, limit, offset = count + 1, least + width, np.float32(0)
        if emitting:
            first, limit, offset = size, np.inf, least
            firsts[frame + 1] = first
        while count:
            count -= 1
            token = waiting[count]
            state, so_far = states[tokens[token]["state"]], tokens[token]["cost"] - offset
            if state["epsilons"] == (state["arcs"] if emitting else 0):
                continue
            for number in range(state["first"], state["first"] + state["arcs"]):
                label, target = arcs[number]["label"], arcs[number]["target"]
                if (label != 0) != emitting:
                    continue
                cost = so_far + arcs[number]["cost"]
                if emitting:
                    cost += np.float32(scale) * (
                        penalties[label] - emissions[frame, columns[label]]
                    )
                if not cost < limit or linked == len(links) - 1:
                    continue
                if emitting:
                    limit = min(limit, cost + width + _SLACK)
                if holder[target] <= first:
                    new = tokens[size]
                    new["state"], new["cost"], new["link"] = target, np.inf, NONE
                    size += 1
                    holder[target] = size
                reached = tokens[holder[target] - 1]
                if cost < reached["cost"] + lattice_beam:
                    link = links[linked]
                    link["source"], link["arc"], link["cost"] = token, number, cost
                    link["older"], reached["link"] = reached["link"], linked
                    linked += 1
                if cost < reached["cost"]:
                    reached["cost"] = cost
                    if not emitting:
                        waiting[count] = holder[target] - 1
                        count += 1
        if size == first:
            raise RuntimeError("the graph has a dead end")
    firsts[-1] = size
    return firsts


@compiled
def best_token(tokens: Records, links: Records, token: int, before: int) -> int:
    """The last token under number `before` on the best path to `token`."""
    while token >= before:
        link = tokens[token]["link"]
        while links[link]["cost"] > tokens[token]["cost"]:
            link = links[link]["older"]
        token = links[link]["source"]
    return token


@compiled
def read_lattice(
    arcs: Records,
    tokens: Records,
    links: Records,
    ends: Ints,
    end_extras: Floats,
    finals: Floats,
    frames: int,
    lattice_beam: float,
    most_arcs: int,
    apart: int,
) -> tuple[Ints, Floats, Ints]:
    """The ways to the tokens `ends` that are within the beam, as arcs from one word to the next.

    A node is a token and a word that leads into it, and has the number of the newest such link.
    The nodes are expanded backwards, best first, so `most_arcs` only narrows the beam. Of the times
    at which a word may come before a node, a worse one is kept only if it is `apart` frames from
    the better ones (Ney's word-pair approximation).

    Returns a row for each arc: its two nodes, its word, its first frame and its end. Then the
    graph's cost for each, and all their input labels. The start is NONE, and the end `len(links)`.
    """
    end = len(links)
    expanded = np.zeros(end + 1, np.bool_)
    # For a token: the last node that reached it, and the next link and token towards that node.
    seen = np.zeros(len(tokens), np.int32)
    onward, after = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.int32)
    rows: list[Any] = [0][:0]  # numba must see an element to know an empty list's type
    costs, labels, visit = [0.0][:0], [np.int32(0)][:0], 0
    nodes: list[Any] = [(0.0, end, frames, NONE, 0.0)]
    while nodes:
        own, node, frame, token, beyond = heapq.heappop(nodes)
        if own > 0 and len(costs) > most_arcs:
            break
        if expanded[node]:
            continue
        expanded[node], visit = True, visit + 1
        before: list[Any] = [(0, 0, 0)][:0]
        # Dijkstra's search over links: extra, link, and the token and frame that it leads to.
        if node == end:  # the way out from `ends[n]` is link -2 - n
            word = np.int32(0)
            ways: list[Any] = [
                (np.float64(end_extras[n]), -2 - n, NONE, frame) for n in range(len(ends))
            ]
            heapq.heapify(ways)
        else:
            word, link = arcs[links[node]["arc"]]["word"], node
            ways = [(0.0, np.int64(0), 0, 0)][:0]
            while link != NONE:
                extra = beyond + (links[link]["cost"] - tokens[token]["cost"])
                if arcs[links[link]["arc"]]["word"] == word and extra <= lattice_beam:
                    heapq.heappush(ways, (extra, np.int64(link), NONE, frame))
                link = links[link]["older"]
        while ways:
            extra, link, target, time = heapq.heappop(ways)
            arc = arcs[links[link]["arc"] if link >= 0 else 0]
            if target != NONE and arc["word"]:
                known = False
                for other, state, when in before:
                    known |= (
                        other == arc["word"] and state == arc["target"] and abs(when - time) < apart
                    )
                if known:
                    continue
                before.append((np.int64(arc["word"]), np.int64(arc["target"]), time))
                beyond = extra - (links[link]["cost"] - tokens[target]["cost"])
                link = tokens[target]["link"]
                while arcs[links[link]["arc"]]["word"] != arc["word"]:
                    link = links[link]["older"]
                heapq.heappush(nodes, (extra, np.int64(link), time, target, beyond))
            else:
                token = links[link]["source"] if link >= 0 else ends[-2 - link]
                if seen[token] == visit:
                    continue
                seen[token], onward[token], after[token] = visit, link, target
                time -= link >= 0 and arc["label"] != 0
                older = tokens[token]["link"]
                while older != NONE:
                    more = extra + (links[older]["cost"] - tokens[token]["cost"])
                    if more <= lattice_beam:
                        heapq.heappush(ways, (more, np.int64(older), np.int64(token), time))
                    older = links[older]["older"]
                if token:
                    continue
                link, target = NONE, 0
            cost = 0.0
            while target != NONE:
                if onward[target] < 0:
                    cost += finals[-2 - onward[target]]
                    break
                arc = arcs[links[onward[target]]["arc"]]
                cost += arc["cost"]
                if arc["label"]:
                    labels.append(arc["label"])
                target = after[target]
            rows += [link, node, np.int64(word), time, frame]
            costs.append(cost)
    return np.array(rows).reshape(-1, 5), np.array(costs), np.array(labels)
