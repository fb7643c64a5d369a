"""Viterbi training of Gaussian mixtures, for monophones and for tied states."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.forced import is_long
from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import progress
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import Graph, viterbi

TRAINING_FRAMES = 3_000_000  # as many as a tree or its mixtures may hold in memory


class Labelled(NamedTuple):
    words: SpokenText | None  # without them, the states stay as they are
    frames: Floats
    states: Ints


class Schedule(NamedTuple):
    name: str
    passes: int
    splits: tuple[int, ...]  # the passes that begin by splitting the Gaussians
    steps: int  # of EM in a pass; two follow a split
    pauses_from: int = 0


# Until silence has a model, a pause would swallow speech.
MONOPHONES = Schedule("flat start", 24, (9, 13, 16, 19), steps=2, pauses_from=2)
TIED_STATES = Schedule("tied mixtures", 7, (1, 3, 4), steps=1)


def viterbi_training(
    inventory: Inventory, labelled: Sequence[Labelled], pauses: bool, schedule: Schedule
) -> Mixtures:
    """Each pass estimates the mixtures from the states, and then aligns the words again."""
    frames = np.concatenate([each.frames for each in labelled])
    aligned = [each.states for each in labelled]
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(schedule.passes), schedule.name, "pass"):
        states, splitting = np.concatenate(aligned), done in schedule.splits
        if splitting:
            mixtures = mixtures.split(states)
        for _ in range(2 if splitting else schedule.steps):
            mixtures = mixtures.reestimated(frames, states)
        if done in (0, schedule.pauses_from):
            searches = {
                index: _search(inventory, each.words, pauses and done >= schedule.pauses_from)
                for index, each in enumerate(labelled)
                if each.words is not None
            }
        for index, (graph, needed) in searches.items() if done + 1 < schedule.passes else ():
            if path := viterbi(graph, mixtures.log_likelihoods(labelled[index].frames, needed)):
                aligned[index] = needed[path.states]
    return mixtures


def tied_mixtures(
    inventory: Inventory,
    aligned: Sequence[tuple[SpokenText, Floats, Ints]],
    pauses: bool,
    framing: Framing,
) -> Mixtures:
    """Long recordings keep their first states, and so do utterances with an `spn`."""
    labelled = []
    for words, frames, states in aligned:
        noisy = any(NOISE_PHONE in way for word in words for way in word)
        fixed = noisy or is_long(len(frames), framing)
        labelled.append(Labelled(None if fixed else words, frames, states))
    return viterbi_training(inventory, labelled, pauses, TIED_STATES)


def _search(inventory: Inventory, words: SpokenText, pauses: bool) -> tuple[Graph, Ints]:
    """A graph over the few states whose scores these words need, and those states."""
    graph = alignment_graph(inventory, words, pauses)[0]
    needed, columns = np.unique(graph.node_state, return_inverse=True)
    return replace(graph, node_state=columns.astype(np.uint32)), needed
