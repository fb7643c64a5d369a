"""Alignments from transcripts alone: Viterbi training of monophone mixtures from a flat start."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.gmm import Mixtures, log_likelihoods
from asrdnn.hmm.graphs import Pronunciations, alignment_graph
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.viterbi import Graph, viterbi
from asrdnn.progress import progress

Transcript = Sequence[Pronunciations]

TRAINING_FRAMES = 250_000  # monophone mixtures gain little from more
PASSES = 24
SPLIT_AFTER = (9, 13, 16, 19)
PASSES_WITHOUT_PAUSES = 2  # until silence has a model, a pause would swallow speech


def _spread_evenly(inventory: Inventory, words: Transcript, frames: Floats) -> Ints:
    """Quiet ends are silence, and the phones share the rest equally."""
    level = frames[:, 0]
    loud = np.flatnonzero(level >= (np.percentile(level, 5) + np.percentile(level, 95)) / 2)
    silence = inventory.states[inventory.silence]
    speech = [state for word in words for phone in word[0] for state in inventory.states[phone]]
    parts = [
        (silence, loud[0]),
        (speech or silence, loud[-1] + 1 - loud[0]),
        (silence, len(frames) - loud[-1] - 1),
    ]
    return np.concatenate(
        [np.array(states)[np.arange(n) * len(states) // max(n, 1)] for states, n in parts]
    )


def _align(graph: Graph, coefficients: Floats, frames: Floats) -> Ints | None:
    path = viterbi(graph, log_likelihoods(coefficients, frames))
    return None if path is None else path.states


def train_mixtures(
    inventory: Inventory,
    transcripts: Mapping[str, Transcript],
    cepstra: Callable[[str], Floats],
    pauses: bool,
) -> Mixtures:
    """`cepstra(utterance)` is (frames, dims), of unit variance, with the level in column 0."""
    # Short utterances first: an even spread is closest to the truth in those.
    features, total = {}, 0
    for key in sorted(transcripts, key=lambda key: len(transcripts[key])):
        features[key] = cepstra(key)
        total += len(features[key])
        if total >= TRAINING_FRAMES:
            break
    frames = np.concatenate(list(features.values()))
    aligned = {key: _spread_evenly(inventory, transcripts[key], features[key]) for key in features}
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(PASSES), "flat start", "pass"):
        if done in (0, PASSES_WITHOUT_PAUSES):
            graphs = {
                key: alignment_graph(inventory, transcripts[key], pauses and done > 0)[0]
                for key in features
            }
        states = np.concatenate(list(aligned.values()))
        if done in SPLIT_AFTER:
            mixtures.split(states)
        for _ in range(2):
            mixtures.reestimate(frames, states)
        coefficients = mixtures.coefficients()
        for key, graph in graphs.items():
            if (realigned := _align(graph, coefficients, features[key])) is not None:
                aligned[key] = realigned
    return mixtures


def align_all(
    mixtures: Mixtures,
    inventory: Inventory,
    transcripts: Mapping[str, Transcript],
    cepstra: Callable[[str], Floats],
    pauses: bool,
) -> Iterator[tuple[str, Ints]]:
    """Each utterance's states. One too short for its transcript is passed over."""
    coefficients = mixtures.coefficients()
    for key in progress(list(transcripts), "aligning", "utt"):
        graph, _ = alignment_graph(inventory, transcripts[key], pauses)
        if (states := _align(graph, coefficients, cepstra(key))) is not None:
            yield key, states
