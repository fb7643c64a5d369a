"""The two graphs that Viterbi searches: any phones (recognition), or given words (alignment).

Inside a phone, staying and moving on weigh the same, so neither carries a weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ngram import SENTENCE_END, SENTENCE_START, NGram
from asrdnn.hmm.viterbi import START, Graph

Pronunciations = Sequence[Sequence[str]]
Transcript = Sequence[Pronunciations]

GAP = "a gap"  # speech that a transcript leaves out; the space keeps it apart from any phone
PAUSE_LOG_PROBABILITY = float(np.log(0.1))


class Token(NamedTuple):
    """What a label in a graph stands for. `word` indexes the transcript, or is None."""

    phone: str
    word: int | None = None


class _Hmm(NamedTuple):
    first: int
    last: int
    token: int


class _Builder:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.node_state = [0]
        self.arcs: list[tuple[int, int, float, int]] = []
        self.tokens: list[Token] = []

    def add(self, token: Token) -> _Hmm:
        first = len(self.node_state)
        for node, state in enumerate(self.inventory.states[token.phone], first):
            self.node_state.append(state)
            self.arcs.append((node, node, 0.0, -1))
            if node > first:
                self.arcs.append((node, node - 1, 0.0, -1))
        self.tokens.append(token)
        return _Hmm(first, len(self.node_state) - 1, len(self.tokens) - 1)

    def enter(self, hmm: _Hmm, sources: Sequence[int], weight: float = 0.0) -> None:
        self.arcs += [(hmm.first, source, weight, hmm.token) for source in sources]

    def append(self, token: Token, sources: Sequence[int], weight: float = 0.0) -> int:
        hmm = self.add(token)
        self.enter(hmm, sources, weight)
        return hmm.last

    def finish(self, final_weights: dict[int, float]) -> tuple[Graph, list[Token]]:
        target, source, weight, label = map(np.array, zip(*sorted(self.arcs), strict=True))
        final = np.full(len(self.node_state), -np.inf)
        final[list(final_weights)] = list(final_weights.values())
        # Unsigned indices spare the compiled search its test for negative ones.
        first_arc = np.searchsorted(target, np.arange(len(final) + 1)).astype(np.uint32)
        node_state = np.array(self.node_state, np.uint32)
        graph = Graph(node_state, final, first_arc, source.astype(np.uint32), weight, label)
        return graph, self.tokens


def recognition_graph(
    inventory: Inventory, bigram: NGram, lm_weight: float, insertion_penalty: float
) -> tuple[Graph, list[Token]]:
    """A loop over the bigram's phones.

    Where the bigram has no silence, one may follow any phone, and the phone stays the history.
    """
    builder = _Builder(inventory)
    hmms = {phone: builder.add(Token(phone)) for phone in inventory.phones if phone in bigram}
    ends = {SENTENCE_START: [START]} | {phone: [hmm.last] for phone, hmm in hmms.items()}
    final: dict[int, float] = {}
    for history, nodes in ends.items():
        if inventory.silence not in bigram:
            pause = -insertion_penalty + lm_weight * PAUSE_LOG_PROBABILITY
            nodes.append(builder.append(Token(inventory.silence), nodes, pause))
        for phone, hmm in hmms.items():
            weight = lm_weight * bigram.log_probability([history], phone) - insertion_penalty
            builder.enter(hmm, nodes, weight)
        final |= dict.fromkeys(nodes, lm_weight * bigram.log_probability([history], SENTENCE_END))
    return builder.finish(final)


def alignment_graph(
    inventory: Inventory, words: Transcript, pauses: bool = True, gap_weight: float | None = None
) -> tuple[Graph, list[Token]]:
    """The words in order, each by any of its pronunciations.

    Silence is optional at both ends, and with `pauses` between words too. With `gap_weight`,
    the inventory's `GAP` may stand before and after any word.
    """
    builder = _Builder(inventory)
    silence = Token(inventory.silence)
    silent = [list(map(list, word)) == [[inventory.silence]] for word in words]
    ends = [START]
    for index in range(len(words) + 1):
        at_edge = index in (0, len(words))
        between = []
        if (pauses or at_edge) and not any(silent[max(index - 1, 0) : index + 1]):
            between.append(builder.append(silence, ends))
        if gap_weight is not None:
            between.append(builder.append(Token(GAP), ends, gap_weight))
        ends = [*ends, *between]
        if index < len(words):
            ends = [_add_word(builder, phones, index, ends) for phones in words[index]]
    return builder.finish(dict.fromkeys(ends, 0.0))


def _add_word(builder: _Builder, phones: Sequence[str], word: int, sources: list[int]) -> int:
    for phone in phones:
        sources = [builder.append(Token(phone, word), sources)]
    return sources[0]
