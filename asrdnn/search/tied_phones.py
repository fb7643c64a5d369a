"""The search for phones whose states depend on their neighbours: each phone is a word."""

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.frame_labels import Token
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram, Phones
from asrdnn.search.graphs import PAUSE_LOG_PROBABILITY
from asrdnn.search.hclg import Fst, Hclg, Pause, compile_hclg, transducer
from asrdnn.search.histories import tabulate
from asrdnn.search.transducer import SMALLEST_LM_WEIGHT, TransducerSearch

BEAM = 10.0
BEAM_PER_LM_WEIGHT = 6.0
MAX_ACTIVE = 3000
MOST_EXACT_ARCS = 100_000


def phone_graph(inventory: Inventory, lm: NGram) -> Hclg:
    """Where the n-gram has no silence, one may follow any phone, and the history stays."""
    phones = tuple(phone for phone in inventory.phones if phone in lm)
    pause = None if inventory.silence in lm else Pause(-PAUSE_LOG_PROBABILITY, 0.0)
    return compile_hclg(inventory, _grammar(lm, phones), [{(p,): 0.0} for p in phones], pause)


def _grammar(lm: NGram, phones: Phones) -> Fst:
    """A small one has an arc for every phone after every history, and so is exact.

    A large one has back-off arcs as in Kaldi, which a path may take although its n-gram is listed.
    """
    table = tabulate(lm, phones)
    if table.log_probability.size > MOST_EXACT_ARCS:
        from asrdnn.search.hclg import grammar

        entries = ((each, lm.ngrams[each], lm.backoffs.get(each, 0.0)) for each in lm.ngrams)
        return grammar(entries, {phone: number for number, phone in enumerate(phones, 1)})
    arcs = [
        (history, int(table.following[history, n]), n + 1, n + 1, -float(value))
        for (history, n), value in np.ndenumerate(table.log_probability)
    ]
    return transducer(arcs, dict(enumerate(-table.final)), table.start)


class TiedSearch:
    def __init__(
        self, inventory: Inventory, graph: Hclg, lm_weight: float, insertion_penalty: float
    ) -> None:
        self.tokens = [Token(entrance.phone) for entrance in graph.entrances]
        beam = BEAM / max(lm_weight, SMALLEST_LM_WEIGHT) + BEAM_PER_LM_WEIGHT
        penalties = [insertion_penalty] * len(self.tokens)
        self._search = TransducerSearch(graph, lm_weight, penalties, beam, MAX_ACTIVE)
        self._fewest_frames = min(map(len, inventory.states.values()))

    def labels(self, emissions: Floats) -> Ints | None:
        """The token that begins at each frame, or -1. None when no phone fits the frames."""
        if len(emissions) < self._fewest_frames:
            return None
        return self._search.best_path([emissions]).labels
