"""Words, with times and confidences, from a network's posteriors."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.search.confidence import (
    UNCALIBRATED,
    Calibration,
    confidences,
    evidence,
    word_posteriors,
)
from asrdnn.search.hclg import Hclg, Pause
from asrdnn.search.hclg_beam import HclgBeamSearch
from asrdnn.search.lattice import Lattice
from asrdnn.search.weights import DecodingWeights
from asrdnn.transcripts.transcription import Segment

PAUSE = Pause(math.log(2), math.log(2))  # Kaldi's default: as likely as not
ACTIVE_PER_BEAM = 200  # where the model is unsure, this bounds the search before the beam does
LATTICE_SHARE = 0.75  # of the beam
_UNLIKELY = 1e-3


class Choice(NamedTuple):
    """How words are chosen from a lattice."""

    weights: DecodingWeights
    share: float = 0.0  # of the second language model
    calibration: Calibration = UNCALIBRATED


class Heard(NamedTuple):
    lattice: Lattice
    phones: Floats  # (frames, phones) posteriors


class Spoken(NamedTuple):
    words: list[Segment]
    phones: list[Segment]  # of those words, and the pauses between them
    evidence: Floats  # on which the words' confidences rest


class Alternative(NamedTuple):
    words: list[str]
    acoustic_cost: float
    language_cost: float


def most_active(beam: float) -> int:
    return round(ACTIVE_PER_BEAM * max(beam, 1))


class WordDecoder:
    """It searches with `weights`, and unless `choice` is given it also chooses with them."""

    def __init__(
        self,
        inventory: Inventory,
        graph: Hclg,
        priors: Floats,
        weights: DecodingWeights,
        beam: float,
        max_active: int | None = None,
        choice: Choice | None = None,
    ) -> None:
        self._inventory, self._graph, self._weights = inventory, graph, weights
        self.choice, self._lattice_beam = choice or Choice(weights), LATTICE_SHARE * beam
        ends = [each.ends_word for each in graph.entrances]
        max_active = max_active or most_active(beam)
        self._search = HclgBeamSearch(graph, priors, weights, ends, beam, max_active)
        self._column = {phone: n for n, phone in enumerate(inventory.phones)}
        self._owned = np.zeros((inventory.size, len(self._column)), np.float32)
        for phone, n in self._column.items():
            self._owned[inventory.outputs(phone), n] = 1

    def lattice(self, pieces: Iterable[Floats]) -> Lattice:
        """`pieces` are one utterance's log posteriors in order. A word may cross their edges."""
        return self._search.lattice(pieces, self._lattice_beam)

    def words(self, log_posteriors: Floats) -> list[str]:
        """Those of the search's best path. It is quicker than keeping the alternatives."""
        lattice = self._search.lattice([log_posteriors], 0)
        path = lattice.best_path(lattice.costs(self._weights))
        return [self._graph.words[word] for word in lattice.words_of(path)]

    def states(self, log_posteriors: Floats) -> tuple[Ints, Floats]:
        """The state at each frame of the best path, and the share of all paths that have it."""
        lattice, states = self.lattice([log_posteriors]), self._graph.states(self._inventory.size)
        costs = lattice.costs(self._weights)
        best = states[lattice.labels_of(lattice.best_path(costs))]
        chances = lattice.posteriors(costs)
        arcs, times, labels = lattice.places(np.flatnonzero(chances > _UNLIKELY))
        agreeing = chances[arcs] * (states[labels] == best[times])
        return best, np.bincount(times, agreeing, len(best)).astype(np.float64)

    def hear(self, pieces: Iterable[Floats]) -> Heard:
        kept = [np.zeros((0, len(self._column)), np.float16)]

        def noted() -> Iterator[Floats]:
            for piece in pieces:
                kept.append((np.exp(piece) @ self._owned).astype(np.float16))
                yield piece

        return Heard(self.lattice(noted()), np.concatenate(kept))

    def segments(self, pieces: Iterable[Floats], framing: Framing) -> Spoken:
        return self.spoken(self.hear(pieces), framing)

    def spoken(self, heard: Heard, framing: Framing) -> Spoken:
        lattice, (weights, share, calibration) = heard.lattice, self.choice
        path = lattice.best_path(costs := lattice.costs(weights, share))
        entered = lattice.labels_of(path) - self._inventory.size - 1
        edges = [*np.flatnonzero(entered >= 0).tolist(), len(entered)]
        names = [self._graph.entrances[entered[start]].phone for start in edges[:-1]]
        phones = np.repeat(np.array([self._column[name] for name in names], int), np.diff(edges))
        sureness = heard.phones[np.arange(len(phones)), phones].astype(np.float32)

        def mean(start: int, end: int) -> float:
            return min(float(sureness[start:end].mean()), 1.0)

        def segment(label: str, start: int, end: int, confidence: float) -> Segment:
            times = framing.boundary_time(start), framing.boundary_time(end)
            return Segment(label, *times, round(confidence, 3))

        # A word that the audio cuts off is left out.
        spans = list(zip(lattice.words_of(path), self._spans(entered, edges), strict=False))
        posteriors = word_posteriors(lattice, costs, path)[: len(spans)]
        grounds = evidence(posteriors, [mean(*span) for _, span in spans])
        words = zip(spans, confidences(grounds, calibration).tolist(), strict=True)
        timed = zip(names, pairwise(edges), strict=True)
        return Spoken(
            [segment(self._graph.words[word], *span, chance) for (word, span), chance in words],
            [segment(name, *span, mean(*span)) for name, span in timed],
            grounds,
        )

    def alternatives(self, lattice: Lattice, most: int) -> Iterator[Alternative]:
        """The best sequences of words, in order."""
        weights, share, _ = self.choice
        acoustic, language = lattice.acoustic_costs(weights), lattice.language_costs(share)
        for path in islice(lattice.best_paths(lattice.costs(weights, share)), most):
            words = [self._graph.words[word] for word in lattice.words_of(path)]
            yield Alternative(words, float(acoustic[path].sum()), float(language[path].sum()))

    def _spans(self, entered: Ints, edges: list[int]) -> Iterator[tuple[int, int]]:
        """Each word's first frame and its end."""
        first = None
        for start, end in pairwise(edges):
            entrance = self._graph.entrances[entered[start]]
            if first is None and (entrance.ends_word or entrance.phone != self._inventory.silence):
                first = start
            if first is not None and entrance.ends_word:
                yield first, end
                first = None
