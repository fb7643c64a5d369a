"""Phones, with times, from a network's posteriors."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Protocol

from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.frame_labels import Token, segments_from_labels
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram
from asrdnn.search.graphs import recognition_graph
from asrdnn.search.viterbi import viterbi
from asrdnn.search.weights import DecodingWeights
from asrdnn.transcripts.transcription import Segment

if TYPE_CHECKING:
    from asrdnn.search.hclg import Hclg


class _Search(Protocol):
    tokens: list[Token]

    def labels(self, emissions: Floats) -> Ints | None: ...


class Decoder:
    """Exact for a unigram or a bigram, and with a beam for higher orders and for tied states."""

    def __init__(
        self,
        inventory: Inventory,
        lm: NGram,
        priors: Floats,
        weights: DecodingWeights,
        graph: "Hclg | None" = None,
    ) -> None:
        """`graph` is that of tied states, if it has been compiled already."""
        self._inventory, self._priors = inventory, priors
        self._search_with: Callable[[float, float], _Search]
        if inventory.tied:
            from asrdnn.search.hclg_beam import TiedPhoneSearch, phone_graph

            self._search_with = partial(
                TiedPhoneSearch, inventory, graph or phone_graph(inventory, lm)
            )
        elif lm.order > 2:
            from asrdnn.search.ngram_beam import NGramBeamSearch

            self._search_with = partial(NGramBeamSearch, inventory, lm)
        else:
            self._search_with = partial(_ExactSearch, inventory, lm)
        self._weigh(weights)

    def with_weights(self, weights: DecodingWeights) -> "Decoder":
        """It shares a compiled graph with this one."""
        other = copy(self)
        other._weigh(weights)
        return other

    def _weigh(self, weights: DecodingWeights) -> None:
        self._scaled_priors = weights.prior_scale * self._priors
        self._search = self._search_with(weights.lm_weight, weights.insertion_penalty)

    def phones(self, log_posteriors: Floats) -> Sequence[str]:
        labels = self._search.labels(log_posteriors - self._scaled_priors)
        return [] if labels is None else [self._search.tokens[n].phone for n in labels[labels >= 0]]

    def segments(self, log_posteriors: Floats, framing: Framing) -> list[Segment]:
        """Empty for audio too short to hold one phone."""
        labels = self._search.labels(log_posteriors - self._scaled_priors)
        if labels is None or not len(labels):
            return []
        tokens = self._search.tokens
        return segments_from_labels(labels, tokens, self._inventory, log_posteriors, framing)


class _ExactSearch:
    def __init__(
        self, inventory: Inventory, lm: NGram, lm_weight: float, insertion_penalty: float
    ) -> None:
        self._graph, self.tokens = recognition_graph(inventory, lm, lm_weight, insertion_penalty)

    def labels(self, emissions: Floats) -> Ints | None:
        path = viterbi(self._graph, emissions)
        return None if path is None else path.labels
