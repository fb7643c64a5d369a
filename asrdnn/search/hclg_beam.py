"""Beam search over a compiled HCLG, by Kaldi's `FasterDecoder`: for words, and for tied states."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import kaldi_decoder
import kaldifst
import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.frame_labels import Token
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram, Phones, tabulate
from asrdnn.search.graphs import PAUSE_LOG_PROBABILITY
from asrdnn.search.hclg import Fst, Hclg, Pause, compile_hclg, grammar, transducer

SMALLEST_LM_WEIGHT = 0.01  # the graph's costs are fixed, so the frames' are divided by the weight
PHONE_BEAM, PHONE_BEAM_PER_LM_WEIGHT, PHONE_MAX_ACTIVE = 10.0, 6.0, 3000
MOST_EXACT_ARCS = 100_000
_FRAMES_AT_ONCE = 500


class Found(NamedTuple):
    labels: Ints  # the entrance that begins at each frame, or -1
    words: list[int]  # the grammar's numbers


class HclgBeamSearch:
    """`penalties` has one for each entrance. `beam` is in the graph's units, as Kaldi's is."""

    def __init__(
        self,
        graph: Hclg,
        lm_weight: float,
        penalties: Sequence[float],
        beam: float,
        max_active: int,
    ) -> None:
        self._graph, self._scale = graph, 1 / max(lm_weight, SMALLEST_LM_WEIGHT)
        self._entered = np.array([entrance.state for entrance in graph.entrances])
        self._penalties = np.array(penalties, np.float32)
        self._options = kaldi_decoder.FasterDecoderOptions(beam=beam, max_active=max_active)

    def best_path(self, pieces: Iterable[Floats]) -> Found:
        """`pieces` are one utterance's emissions in order, each (frames, states).

        If no path in the beam can end there, the best unfinished one is taken.
        """
        decoder = kaldi_decoder.FasterDecoder(self._graph.fst, self._options)
        decoder.init_decoding()
        frames = states = 0
        for piece in pieces:
            for start in range(0, len(piece), _FRAMES_AT_ONCE):
                part, states = piece[start : start + _FRAMES_AT_ONCE], piece.shape[1]
                scores = np.hstack([part, part.take(self._entered, 1) - self._penalties])
                scores *= self._scale
                decoder.advance_decoding(kaldi_decoder.DecodableCtc(scores, frames))
                frames += len(part)
        exists, path = decoder.get_best_path()
        if not (exists and frames):
            return Found(np.full(frames, -1), [])
        _, labels, words, _ = kaldifst.get_linear_symbol_sequence(path)
        return Found(np.maximum(np.array(labels) - states - 1, -1), words)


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
        return grammar(lm.entries(), {phone: number for number, phone in enumerate(phones, 1)})
    arcs = [
        (history, int(table.following[history, n]), n + 1, n + 1, -float(value))
        for (history, n), value in np.ndenumerate(table.log_probability)
    ]
    return transducer(arcs, dict(enumerate(-table.final)), table.start)


class TiedPhoneSearch:
    """For phones whose states depend on their neighbours: each phone is a word of the graph."""

    def __init__(
        self, inventory: Inventory, graph: Hclg, lm_weight: float, insertion_penalty: float
    ) -> None:
        self.tokens = [Token(entrance.phone) for entrance in graph.entrances]
        beam = PHONE_BEAM / max(lm_weight, SMALLEST_LM_WEIGHT) + PHONE_BEAM_PER_LM_WEIGHT
        penalties = [insertion_penalty] * len(self.tokens)
        self._search = HclgBeamSearch(graph, lm_weight, penalties, beam, PHONE_MAX_ACTIVE)
        self._fewest_frames = min(map(len, inventory.states.values()))

    def labels(self, emissions: Floats) -> Ints | None:
        """The token that begins at each frame, or -1. None when no phone fits the frames."""
        if len(emissions) < self._fewest_frames:
            return None
        return self._search.best_path([emissions]).labels
