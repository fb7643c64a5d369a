"""Beam search over a compiled HCLG, which gives a lattice: for words, and for tied states.

kaldi-decoder's search for lattices cannot limit its active states, or take audio in pieces.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.frame_labels import Token
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram, Phones, tabulate
from asrdnn.search.graphs import PAUSE_LOG_PROBABILITY
from asrdnn.search.hclg import Fst, Hclg, Pause, compile_hclg, grammar, transducer
from asrdnn.search.lattice import SMALLEST_LM_WEIGHT, Lattice, joined
from asrdnn.search.token_passing import LINK, TOKEN, best_token, pass_tokens, read_lattice
from asrdnn.search.weights import DecodingWeights

PHONE_BEAM, PHONE_BEAM_PER_LM_WEIGHT, PHONE_MAX_ACTIVE = 10.0, 6.0, 3000
MOST_EXACT_ARCS = 100_000
WINDOW = 3000  # frames that are searched at once
ARCS_PER_FRAME, FEWEST_ARCS = 10, 2000  # where a lattice would have more, its beam narrows
FRAMES_APART = 8  # nearer times of one word are no alternatives
_LINKS_PER_TOKEN, _MOST_LINKS = 16, 1 << 25  # only those that are used take memory
_IMPOSSIBLE = -1e4


class HclgBeamSearch:
    """The insertion penalty is for the entrances in `penalised`. Beams are in the graph's units,
    as Kaldi's are.
    """

    def __init__(
        self,
        graph: Hclg,
        priors: Floats,
        weights: DecodingWeights,
        penalised: Sequence[bool],
        beam: float,
        max_active: int,
    ) -> None:
        self._fst, self._states = graph.fst, graph.states(len(priors))
        self._priors, self._weights = priors.astype(np.float32), weights
        self._penalties = np.zeros(len(self._states), np.float32)
        self._penalties[len(priors) + 1 :] = weights.insertion_penalty * np.array(penalised)
        self._beam, self._max_active = float(beam), max_active

    def lattice(self, pieces: Iterable[Floats], lattice_beam: float) -> Lattice:
        """`pieces` are one utterance's log posteriors in order, each (frames, states).

        If no path in the beam can end there, the unfinished ones are taken.
        """
        parts, state = list[Lattice](), self._fst.start
        held, coming = np.zeros((0, len(self._priors)), np.float32), iter(pieces)
        while not parts or len(held):
            while len(held) <= WINDOW and (piece := next(coming, None)) is not None:
                held = np.concatenate([held, piece], dtype=np.float32)
            part, state = self._window(held, state, float(lattice_beam))
            parts.append(part)
            held = held[part.frames[-1] :]
        return joined(parts)

    def _window(self, held: Floats, start: int, lattice_beam: float) -> tuple[Lattice, int]:
        """The lattice of the first frames, and the state in which it ends.

        It is cut where the search was surest. What was searched beyond that is searched again.
        """
        fst, weights = self._fst, self._weights
        emissions = held[:WINDOW] - np.float32(weights.prior_scale) * self._priors
        np.fmax(emissions, _IMPOSSIBLE, out=emissions)
        active = min(self._max_active, len(fst.states)) + 100
        room = min(_LINKS_PER_TOKEN * active * (len(emissions) + 10), _MOST_LINKS)
        tokens, links = np.empty(room, TOKEN), np.empty(room, LINK)
        firsts = pass_tokens(
            *(fst.states, fst.arcs, start, emissions, self._states, self._penalties),
            1 / max(weights.lm_weight, SMALLEST_LM_WEIGHT),
            *(self._beam, self._max_active, lattice_beam, tokens, links),
        )
        frames, ends = len(firsts) - 2, np.arange(firsts[-2], firsts[-1])
        finals = fst.states["final"][tokens["state"][ends]]
        if frames < len(held):
            early, late = frames * 3 // 5 + 1, frames * 9 // 10 + 1
            frames = early + int(np.diff(firsts)[early : late + 1].argmin())
            best = ends[tokens["cost"][ends].argmin()]
            ends = np.array([best_token(tokens, links, best, firsts[frames + 1])])
            finals = np.zeros(1, np.float32)
        elif np.isinf(finals).all():
            finals[:] = 0
        extras = tokens["cost"][ends] + finals
        extras -= extras.min()
        near = extras <= lattice_beam
        rows, costs, labels = read_lattice(
            *(fst.arcs, tokens, links, ends[near], extras[near], finals[near], frames),
            *(lattice_beam, FEWEST_ARCS + ARCS_PER_FRAME * frames, FRAMES_APART),
        )
        return self._scored(rows, costs, labels, held), int(tokens["state"][ends[0]])

    def _scored(self, rows: Ints, costs: Floats, labels: Ints, log_posteriors: Floats) -> Lattice:
        words, begins, lengths = rows[:, 2], rows[:, 3], rows[:, 4] - rows[:, 3]
        nodes, frames = _in_order(rows[:, :2], rows[:, 3:])
        offsets, states = np.cumsum(lengths) - lengths, self._states[labels]
        times = np.arange(len(labels)) + np.repeat(begins - offsets, lengths)
        acoustic, prior = (
            np.add.reduceat(np.append(values, 0), offsets) * (lengths > 0)
            for values in (
                np.fmax(log_posteriors[times, states], _IMPOSSIBLE),
                self._priors[states],
            )
        )
        short = labels.astype(np.min_scalar_type(len(self._states)))
        arcs = nodes[:, 0], nodes[:, 1], words, costs, costs, acoustic, prior, offsets
        return Lattice(*arcs, frames, short).tidy()


def _in_order(nodes: Ints, times: Ints) -> tuple[Ints, Ints]:
    """Each arc's two nodes, numbered so that it goes to a later one, and each node's frame."""
    nodes = np.unique(nodes.ravel(), return_inverse=True)[1].reshape(-1, 2)
    frames, depths = np.zeros((2, nodes.max() + 1), int)
    frames[nodes] = times
    sources, targets = nodes[times[:, 0] == times[:, 1]].T
    while (depths[targets] <= depths[sources]).any():
        np.maximum.at(depths, targets, depths[sources] + 1)
    order = np.lexsort((depths, frames))
    return np.argsort(order)[nodes], frames[order]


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
        self._weights, self._size = DecodingWeights(lm_weight, insertion_penalty, 0), inventory.size
        priors, every = np.zeros(inventory.size), [True] * len(self.tokens)
        self._search = HclgBeamSearch(graph, priors, self._weights, every, beam, PHONE_MAX_ACTIVE)
        self._fewest_frames = min(map(len, inventory.states.values()))

    def labels(self, emissions: Floats) -> Ints | None:
        """The token that begins at each frame, or -1. None when no phone fits the frames."""
        if len(emissions) < self._fewest_frames:
            return None
        lattice = self._search.lattice([emissions], 0)
        path = lattice.best_path(lattice.costs(self._weights))
        return np.maximum(lattice.labels_of(path) - self._size - 1, -1)
