"""The graphs that Viterbi searches: any phones (recognition), or given words (alignment).

Inside a phone, staying and moving on weigh the same, so neither carries a weight.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asrdnn.hmm.frame_labels import Token
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram
from asrdnn.phones import SENTENCE_END, SENTENCE_START, SpokenText
from asrdnn.search.viterbi import START, Graph

GAP = "a gap"  # speech that a transcript leaves out; the space keeps it apart from any phone
SKIP = "a skip"  # one frame, in which a path passes over words that were not said
PAUSE_LOG_PROBABILITY = float(np.log(0.1))
_STRIDES = (1, 2, 4, 16, 64)  # the numbers of words that one frame can pass over


class Gaps(NamedTuple):
    """What it costs to open a gap."""

    cost: float
    pause_bonus: float = 0.0  # so much less after a pause, and so much more straight after a word


class Skips(NamedTuple):
    """What it costs to leave words of a transcript out."""

    run: float  # once, for any number of words in a row
    phone: float  # for each of their phones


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

    def add(self, token: Token, states: Sequence[int] = ()) -> _Hmm:
        first = len(self.node_state)
        for node, state in enumerate(states or self.inventory.states[token.phone], first):
            self.node_state.append(state)
            if token.phone != SKIP:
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


def phone_loop_graph(inventory: Inventory, insertion_penalty: float) -> Graph:
    """Any phones in any order. A label is a place in the inventory's list."""
    builder = _Builder(inventory)
    hmms = [builder.add(Token(phone)) for phone in inventory.phones]
    ends = [hmm.last for hmm in hmms]
    for hmm in hmms:
        builder.enter(hmm, [START, *ends], -insertion_penalty)
    return builder.finish(dict.fromkeys(ends, 0.0))[0]


class _Place(NamedTuple):
    """A phone of a transcript, which may follow any of the places in `after`."""

    token: Token
    after: Sequence[int]
    weight: float = 0.0


def _places(
    silence: str, words: SpokenText, pauses: bool, gaps: Gaps | None, skips: Skips | None
) -> list[_Place]:
    """All that may be said, with no regard to HMMs. A new way through a text is added here.

    The first and the last place stand for the ends of the utterance, and take no frames.
    """
    places = [_Place(Token(silence), [])]

    def append(token: Token, after: Sequence[int], weight: float = 0.0) -> int:
        places.append(_Place(token, after, weight))
        return len(places) - 1

    def append_word(phones: Sequence[str], word: int, after: Sequence[int]) -> int:
        # Rewarding the words that are said comes to the same as charging for the others.
        reward = skips.phone * min(map(len, words[word])) if skips else 0.0
        for phone in phones:
            after, reward = [append(Token(phone, word), after, reward)], 0.0
        return after[0]

    silent = [list(map(list, word)) == [[silence]] for word in words]
    ends = [0]  # the places that the next one may follow
    skipped: list[list[int]] = []  # for each word, the places of a skip that passes over it
    for index in range(len(words) + 1):
        at_edge = index in (0, len(words))
        between = []
        if (pauses or at_edge) and not any(silent[max(index - 1, 0) : index + 1]):
            between.append(append(Token(silence), ends))
        if gaps:
            bonus = gaps.pause_bonus if between and not at_edge else 0.0
            if bonus:
                between.append(append(Token(GAP), between[:1], bonus - gaps.cost))
            between.append(append(Token(GAP), ends, -bonus - gaps.cost))
        ends = [*ends, *between]
        if index == len(words):
            break
        said = [append_word(phones, index, ends) for phones in words[index]]
        if skips:
            earlier = [place for n in _STRIDES if n <= index for place in skipped[index - n]]
            skipped.append([append(Token(SKIP), ends, -skips.run), append(Token(SKIP), earlier)])
            said += skipped[index]
        ends = said
    append(Token(silence), ends)
    return places


def _in_contexts(
    inventory: Inventory, lefts: list[str], phone: str, rights: list[str]
) -> list[tuple[list[str], Sequence[str], Sequence[int]]]:
    """The phone's HMMs: for each, the phones that may come before and after, and its states."""
    if phone not in inventory.tied:
        return [(lefts, rights, inventory.states[phone])]
    hmms = defaultdict(list)
    for left in dict.fromkeys(lefts):
        alike = defaultdict(list)
        for right in dict.fromkeys(rights):
            alike[inventory.states_in(left, phone, right)].append(right)
        for states, own in alike.items():
            hmms[tuple(own), states].append(left)
    return [(own, *hmm) for hmm, own in hmms.items()]


def alignment_graph(
    inventory: Inventory,
    words: SpokenText,
    pauses: bool = True,
    gaps: Gaps | None = None,
    skips: Skips | None = None,
) -> tuple[Graph, list[Token]]:
    """The words in order, each by any of its pronunciations. Context reaches across words.

    Silence is optional at both ends, and with `pauses` between words too. With `gaps`,
    the inventory's `GAP` may stand before and after any word. With `skips`, its `SKIP` may take the
    place of any words.
    """
    places = _places(inventory.silence, words, pauses, gaps, skips)
    builder = _Builder(inventory)
    phones, rights = [place.token.phone for place in places], [list[str]() for _ in places]
    for phone, place in zip(phones, places, strict=True):
        for before in place.after:
            rights[before].append(phone)
    # For each place, the last node of each of its HMMs, and the phones that may follow it.
    exits: list[list[tuple[int, Sequence[str]]]] = [[(START, rights[0])]]

    def sources(place: _Place, lefts: list[str]) -> list[int]:
        found = (each for n in place.after if phones[n] in lefts for each in exits[n])
        return [node for node, following in found if place.token.phone in following]

    for place, own_rights in zip(places[1:-1], rights[1:-1], strict=True):
        exits.append([])
        every = [phones[before] for before in place.after]
        for lefts, following, states in _in_contexts(
            inventory, every, place.token.phone, own_rights
        ):
            hmm = builder.add(place.token, states)
            builder.enter(hmm, sources(place, lefts), place.weight)
            exits[-1].append((hmm.last, following))
    return builder.finish(dict.fromkeys(sources(places[-1], phones), 0.0))
