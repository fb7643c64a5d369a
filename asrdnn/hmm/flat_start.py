"""Alignments from transcripts alone: Viterbi training of monophone mixtures from a flat start."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.alignment import fits
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.graphs import Transcript, alignment_graph
from asrdnn.hmm.inventory import NOISE, Inventory
from asrdnn.hmm.viterbi import viterbi
from asrdnn.progress import progress

Utterance = tuple[Transcript, Floats]

TRAINING_SECONDS = 2500  # monophone mixtures gain little from more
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


def train_mixtures(
    inventory: Inventory,
    transcripts: Mapping[str, Transcript],
    cepstra: Callable[[str], Floats],
    pauses: bool,
    framing: Framing = STANDARD_FRAMING,
) -> Mixtures:
    """`cepstra(utterance)` is (frames, dims), of unit variance, with the level in column 0.

    Utterances that are too short for their transcripts are passed over.
    """
    utterances, total = list[Utterance](), 0
    # Short utterances first: an even spread is closest to the truth in those.
    for key in sorted(transcripts, key=lambda key: len(transcripts[key])):
        if fits(inventory, transcripts[key], len(frames := cepstra(key))):
            utterances.append((transcripts[key], frames))
            total += len(frames)
        if total >= TRAINING_SECONDS * framing.rate:
            break
    if not utterances:
        raise AsrdnnError(
            "all training utterances are too short for their transcripts: "
            "check that the ids and audio are right"
        )
    return _train(inventory, utterances, pauses)


def _train(inventory: Inventory, utterances: Sequence[Utterance], pauses: bool) -> Mixtures:
    outputs = inventory.size
    if NOISE not in inventory.states:  # it has states while training, to keep it out of the phones'
        size = outputs + inventory.usual_length
        noise = {NOISE: list(range(outputs, size))}
        inventory = Inventory(inventory.states | noise, inventory.silence, size)
    frames = np.concatenate([own for _, own in utterances])
    aligned = [_spread_evenly(inventory, *each) for each in utterances]
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(PASSES), "flat start", "pass"):
        if done in (0, PASSES_WITHOUT_PAUSES):
            graphs = [
                alignment_graph(inventory, words, pauses and done > 0)[0] for words, _ in utterances
            ]
        states = np.concatenate(aligned)
        if done in SPLIT_AFTER:
            mixtures = mixtures.split(states)
        mixtures = mixtures.reestimated(frames, states).reestimated(frames, states)
        for index, (graph, (_, own)) in enumerate(zip(graphs, utterances, strict=True)):
            if path := viterbi(graph, mixtures.log_likelihoods(own)):
                aligned[index] = path.states
    return Mixtures(*(array[:, :outputs].copy() for array in vars(mixtures).values()))
