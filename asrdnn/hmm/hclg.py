"""Kaldi's decoding graph, HCLG: states (H), context (C), lexicon (L) and n-gram (G) in one.

The arc that enters a phone has an input label of its own, which also says whether the phone ends a
word. So a path gives the times of phones and words, and an insertion penalty needs no new graph.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import kaldifst

from asrdnn.hmm.inventory import Inventory

Fst: TypeAlias = kaldifst.StdVectorFst
Arc = tuple[int, int, int, int, float]  # source, target, input, output, cost
Ways = Mapping[tuple[str, ...], float]  # a word's pronunciations, each with its cost


class Entrance(NamedTuple):
    """The first frame of a phone."""

    state: int
    phone: str
    ends_word: bool


class Pause(NamedTuple):
    """What it costs to have a silence after a word or before the first, and to have none."""

    cost: float
    cost_of_none: float


@dataclass(frozen=True)
class Hclg:
    """Input label n + 1 is state n, and the labels after the states' are the `entrances`."""

    fst: kaldifst.StdConstFst
    entrances: list[Entrance]


def compile_hclg(
    inventory: Inventory, grammar: Fst, words: Sequence[Ways], pause: Pause | None
) -> Hclg:
    """`words` has the pronunciations of the grammar's words, from number 1 on."""
    phones = [(phone, ends_word) for phone in inventory.phones for ends_word in (False, True)]
    numbers = {phone: number for number, phone in enumerate(phones, 1)}
    lexicon, marks = _lexicon(words, numbers, numbers[inventory.silence, False], pause)
    fst = _composed(lexicon, grammar)
    del lexicon, grammar
    # In the log semiring, a shared arc carries the summed probability of the words behind it.
    kaldifst.determinize_star(fst, use_log=True)
    kaldifst.minimize_encoded(fst)
    # Each window is a phone between its neighbours. Zero stands for an end of the utterance.
    if inventory.tied:
        fst, windows = kaldifst.compose_context(marks, 3, 1, fst)
    else:
        windows = [[], *([0, n, 0] for n in numbers.values()), *([-mark] for mark in marks)]
    names = [inventory.silence, *(phone for phone, _ in phones)]
    entrances: dict[Entrance, int] = {}
    hmms = {}
    for label, window in enumerate(windows):
        if len(window) == 3:
            first, *rest = inventory.states_in(*(names[n] for n in window))
            entrance = Entrance(first, *phones[window[1] - 1])
            number = entrances.setdefault(entrance, inventory.size + len(entrances) + 1)
            hmms[label] = (number, *(state + 1 for state in rest))
    states = [*range(inventory.size), *(entrance.state for entrance in entrances)]
    others = [label for label, window in enumerate(windows) if len(window) == 1]
    own_marks = {label: len(states) + n for n, label in enumerate(others, 1)}
    fst = _composed(_hmms(hmms, own_marks), fst)
    kaldifst.determinize_star(fst)  # minimising it would add half to the time, and save 1%
    fst = _composed(_self_loops(set(hmms.values()), states, own_marks.values()), fst)
    return Hclg(kaldifst.StdConstFst(fst), list(entrances))


def _composed(left: Fst, right: Fst) -> Fst:
    """None of these compositions has dead ends, so they are not looked for."""
    kaldifst.arcsort(right)
    return kaldifst.compose(left, right, connect=False)


def transducer(arcs: Iterable[Arc], finals: Mapping[int, float], start: int = 0) -> Fst:
    """It is sorted to stand on the left of a composition. `finals` has the costs of ending."""
    lines = [*sorted(arcs, key=lambda arc: arc[0] != start), *finals.items()]
    fst = kaldifst.compile("\n".join(" ".join(map(str, line)) for line in lines))
    kaldifst.arcsort(fst, "olabel")
    return fst


def _lexicon(
    words: Sequence[Ways],
    numbers: Mapping[tuple[str, bool], int],
    silence: int,
    pause: Pause | None,
) -> tuple[Fst, list[int]]:
    """L, and its disambiguation symbols: one for backing off, and those that part homophones."""
    word_end, word_start, backoff = 0, int(pause is not None), len(numbers) + 1
    arcs: list[Arc] = [(word_start, word_start, backoff, len(words) + 1, 0)]
    if pause:
        arcs += [(word_end, word_start, silence, 0, pause.cost)]
        arcs += [(word_end, word_start, 0, 0, pause.cost_of_none)]
    sharing, seen = Counter(way for ways in words for way in ways), Counter[tuple[str, ...]]()
    size = 2
    for word, ways in enumerate(words, 1):
        for way, cost in ways.items():
            seen[way] += 1
            labels = [numbers[phone, n == len(way)] for n, phone in enumerate(way, 1)]
            labels += [backoff + seen[way]] * (sharing[way] > 1)
            path = [word_start, *range(size, size + len(labels) - 1), word_end]
            size += len(labels) - 1
            arcs.append((path[0], path[1], labels[0], word, cost))
            arcs += [(path[n], path[n + 1], labels[n], 0, 0) for n in range(1, len(labels))]
    return transducer(arcs, {word_start: 0}), [*range(backoff, backoff + max(seen.values()) + 1)]


def _hmms(hmms: Mapping[int, tuple[int, ...]], marks: Mapping[int, int]) -> Fst:
    """H without its self-loops, which would make determinisation far more costly."""
    nodes: dict[tuple[int, ...], int] = {(): 0}  # by the labels that are still to come
    for labels in hmms.values():
        for place in range(1, len(labels)):
            nodes.setdefault(labels[place:], len(nodes))
    arcs: list[Arc] = [(0, 0, own, label, 0) for label, own in marks.items()]
    arcs += [(0, nodes[own[1:]], own[0], label, 0) for label, own in hmms.items()]
    arcs += [(node, nodes[rest[1:]], rest[0], 0, 0) for rest, node in nodes.items() if rest]
    return transducer(arcs, {0: 0})


def _self_loops(hmms: set[tuple[int, ...]], states: Sequence[int], marks: Iterable[int]) -> Fst:
    """Lets the last state repeat, and removes the disambiguation symbols.

    Node n + 1 has just heard state n. Node 0 has heard none, or has passed such a symbol.
    """
    following = defaultdict[int, set[int]](set)
    for labels in hmms:
        for label, after in pairwise(labels):
            following[states[label - 1] + 1].add(after)
    entering = {labels[0] for labels in hmms}
    for node in {states[labels[-1] - 1] + 1 for labels in hmms}:
        following[node] |= entering
    arcs: list[Arc] = [(node, node, node, 0, 0) for node in following]
    following[0] = set(range(1, len(states) + 1))
    marks = list(marks)
    for node, labels_after in following.items():
        arcs += [(node, states[label - 1] + 1, label, label, 0) for label in labels_after]
        arcs += [(node, 0, 0, mark, 0) for mark in marks]
    return transducer(arcs, dict.fromkeys(following, 0))
