"""Kaldi's decoding graph, HCLG: states (H), context (C), lexicon (L) and n-gram (G) in one.

The arc that enters a phone has an input label of its own, which also says whether the phone ends a
word. So a path gives the times of phones and words, and an insertion penalty needs no new graph.
"""

import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple, TypeAlias

import kaldifst
import kaldilm
import numpy as np

from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.arpa import format_entries
from asrdnn.lm.ngram import NEVER, Entry
from asrdnn.phones import EPSILON, SENTENCE_END, SENTENCE_START
from asrdnn.search.const_fst import ConstFst

Fst: TypeAlias = kaldifst.StdVectorFst
Arc = tuple[int, int, int, int, float]  # source, target, input, output, cost
Ways = Mapping[tuple[str, ...], float]  # a word's pronunciations, each with its cost


def grammar(entries: Iterable[Entry], numbers: Mapping[str, int]) -> Fst:
    """Words are numbered from 1, and the next number labels the back-off arcs.

    N-grams with any other word are left out.
    """
    with tempfile.TemporaryDirectory() as name:
        arpa, table = Path(name, "arpa"), Path(name, "words")
        arpa.write_text(format_entries(_plain(entries, numbers)))
        symbols = [EPSILON, *range(1, len(numbers) + 1), "#0", SENTENCE_START, SENTENCE_END]
        table.write_text("".join(f"{symbol} {n}\n" for n, symbol in enumerate(symbols)))
        with _quietly():
            text = kaldilm.arpa2fst(str(arpa), disambig_symbol="#0", read_symbol_table=str(table))
    fst = kaldifst.compile(_without_idle_states(text))
    kaldifst.arcsort(fst)
    return fst


def _without_idle_states(text: str) -> str:
    """Most histories of a pruned model can only back off, so their arcs may go on at once.

    Kaldi's arpa2fst does this, and kaldilm leaves it out. The graph is then a third of the size.
    """
    values = np.fromstring(f"{text.strip()}\n".replace("\n", " nan "), sep=" ")  # NaN ends a line
    ends = np.flatnonzero(np.isnan(values))
    starts = np.r_[0, ends[:-1] + 1]
    # A line is a final state, or an arc's two states and two labels. Any cost comes last.
    is_arc, costs = ends - starts >= 4, values[ends - 1] * np.isin(ends - starts, (2, 5))
    source, target, label, word = (values[starts[is_arc] + n].astype(int) for n in range(4))
    states, cost = values[starts].astype(int), costs[is_arc]
    lines = np.bincount(states)
    idle = (lines[source] == 1) & (word == 0) & (source != states[0])
    beyond, toll = np.arange(len(lines)), np.zeros(len(lines))
    beyond[source[idle]], toll[source[idle]] = target[idle], cost[idle]
    while (beyond[target] != target).any():
        target, cost = beyond[target], cost + toll[target]
    arcs = zip(*(each[~idle].tolist() for each in (source, target, label, word, cost)), strict=True)
    finals = zip(states[~is_arc], costs[~is_arc], strict=True)
    return "".join(
        [*starmap("{} {} {} {} {:.5f}\n".format, arcs), *starmap("{} {}\n".format, finals)]
    )


def _plain(entries: Iterable[Entry], numbers: Mapping[str, int]) -> Iterator[Entry]:
    """kaldilm ends the process at anything that it does not expect, so it reads only these."""
    names = {mark: mark for mark in (SENTENCE_START, SENTENCE_END)}
    names |= {word: str(number) for word, number in numbers.items()}
    start, has_start = (SENTENCE_START,), False
    for ngram, value, backoff in entries:
        words = tuple([names.get(word, "") for word in ngram])
        if all(words) and SENTENCE_START not in ngram[1:] and SENTENCE_END not in ngram[:-1]:
            has_start |= ngram == start
            if value > NEVER or ngram == start:
                yield words, value, backoff
    if not has_start:
        yield start, NEVER, 0


@contextmanager
def _quietly() -> Iterator[None]:
    """kaldilm logs each section that it reads, straight to the process's standard error."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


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

    fst: ConstFst
    entrances: list[Entrance]
    words: Sequence[str] = ()  # by their output labels; 0 is no word

    def states(self, size: int) -> Ints:
        """The state of each input label, for an inventory of `size` states."""
        return np.array([0, *range(size), *(each.state for each in self.entrances)], np.int32)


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
    with tempfile.TemporaryDirectory() as name:  # kaldifst shows its arcs only one at a time
        if not kaldifst.StdConstFst(fst).write(str(path := Path(name, "fst"))):
            raise AsrdnnError(f"{path} could not be written; check that the disk has room")
        del fst
        return Hclg(ConstFst.read(path), list(entrances))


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
