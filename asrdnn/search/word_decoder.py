"""Words, with times, from a network's posteriors."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.features.framing import Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.search.hclg import Hclg, Pause
from asrdnn.search.hclg_beam import Found, HclgBeamSearch
from asrdnn.search.phone_decoder import DecodingWeights
from asrdnn.transcripts.transcription import Segment

PAUSE = Pause(math.log(2), math.log(2))  # Kaldi's default: as likely as not
ACTIVE_PER_BEAM = 200  # where the model is unsure, this bounds the search before the beam does


class Spoken(NamedTuple):
    words: list[Segment]
    phones: list[Segment]  # of those words, and the pauses between them


def most_active(beam: float) -> int:
    return round(ACTIVE_PER_BEAM * max(beam, 1))


class WordDecoder:
    def __init__(
        self,
        inventory: Inventory,
        graph: Hclg,
        priors: Floats,
        weights: DecodingWeights,
        beam: float,
        max_active: int | None = None,
    ) -> None:
        self._inventory, self._graph = inventory, graph
        self._scaled_priors = np.float32(weights.prior_scale) * priors
        penalties = [weights.insertion_penalty * each.ends_word for each in graph.entrances]
        max_active = max_active or most_active(beam)
        self._search = HclgBeamSearch(graph, weights.lm_weight, penalties, beam, max_active)

    def words(self, log_posteriors: Floats) -> list[str]:
        found = self._search.best_path([log_posteriors - self._scaled_priors])
        return [word for word, _, _ in self._spans(found)]

    def segments(self, pieces: Iterable[Floats], framing: Framing) -> Spoken:
        """`pieces` are one utterance's log posteriors in order. A word may cross their edges."""
        column = {phone: n for n, phone in enumerate(self._inventory.phones)}
        owned = np.zeros((self._inventory.size, len(column)), np.float32)
        for phone, n in column.items():
            owned[self._inventory.outputs(phone), n] = 1
        kept = [np.zeros((0, len(column)), np.float16)]

        def emissions() -> Iterator[Floats]:
            for piece in pieces:
                kept.append((np.exp(piece) @ owned).astype(np.float16))
                yield piece - self._scaled_priors

        found, entrances = self._search.best_path(emissions()), self._graph.entrances
        posteriors, edges = np.concatenate(kept), _edges(found)
        names = [entrances[found.labels[start]].phone for start in edges[:-1]]
        frame_phones = np.repeat(np.array([column[name] for name in names], int), np.diff(edges))
        sureness = posteriors[np.arange(len(frame_phones)), frame_phones].astype(np.float32)

        def segment(label: str, start: int, end: int) -> Segment:
            confidence = round(min(float(sureness[start:end].mean()), 1.0), 3)
            times = framing.boundary_time(start), framing.boundary_time(end)
            return Segment(label, *times, confidence)

        return Spoken(
            [segment(*span) for span in self._spans(found)],
            list(map(segment, names, edges, edges[1:])),
        )

    def _spans(self, found: Found) -> Iterator[tuple[str, int, int]]:
        """Each word, its first frame and its end. A word that the audio cuts off is left out."""
        words, edges, first = iter(found.words), _edges(found), None
        for start, end in pairwise(edges):
            entrance = self._graph.entrances[found.labels[start]]
            if first is None and (entrance.ends_word or entrance.phone != self._inventory.silence):
                first = start
            if first is not None and entrance.ends_word:
                if number := next(words, 0):
                    yield self._graph.words[number], first, end
                first = None


def _edges(found: Found) -> list[int]:
    """The first frame of each phone, and the end of the last."""
    return [*np.flatnonzero(found.labels >= 0).tolist(), len(found.labels)]
