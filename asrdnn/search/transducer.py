"""Beam search over a compiled graph, by Kaldi's `FasterDecoder`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import kaldi_decoder
import kaldifst
import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.search.hclg import Hclg

SMALLEST_LM_WEIGHT = 0.01  # the graph's costs are fixed, so the frames' are divided by the weight
_FRAMES_AT_ONCE = 500


class Found(NamedTuple):
    labels: Ints  # the entrance that begins at each frame, or -1
    words: list[int]  # the grammar's numbers


class TransducerSearch:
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
