"""Viterbi training of mixtures for tied states, which align better than monophones do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import SpokenText
from asrdnn.progress import progress
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import viterbi

PASSES = 6
SPLIT_AFTER = (1, 3, 4)


def train_tied_mixtures(
    inventory: Inventory,
    aligned: Sequence[tuple[Floats, Ints]],
    transcripts: Sequence[SpokenText | None],
    pauses: bool,
) -> Mixtures:
    """`aligned` has each utterance's cepstra and first states, which stay if it has no words."""
    frames, labels = np.concatenate([x for x, _ in aligned]), [states for _, states in aligned]
    searches = {}
    for index, words in enumerate(transcripts):
        if words is not None:
            graph = alignment_graph(inventory, words, pauses)[0]
            # An utterance needs the scores of few of the states.
            needed, columns = np.unique(graph.node_state, return_inverse=True)
            searches[index] = replace(graph, node_state=columns.astype(np.uint32)), needed
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(PASSES + 1), "tied mixtures", "pass"):
        states = np.concatenate(labels)
        if done in SPLIT_AFTER:
            mixtures = mixtures.split(states).reestimated(frames, states)
        mixtures = mixtures.reestimated(frames, states)
        for index, (graph, needed) in searches.items() if done < PASSES else ():
            if path := viterbi(graph, mixtures.log_likelihoods(aligned[index][0], needed)):
                labels[index] = needed[path.states]
    return mixtures
