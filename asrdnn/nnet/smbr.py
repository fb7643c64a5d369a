"""Sequence training: state-level minimum Bayes risk on lattices (Veselý et al., 2013).

It raises the number of frames that a path through the lattice is expected to have right. As in
Kaldi's TIMIT recipe, the lattices are of phones under a bigram, and are made once.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.frame_labels import phones_from_states
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import estimate_ngram
from asrdnn.nnet.acoustic_model import AcousticModel
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import UNLABELLED, Labelled
from asrdnn.nnet.sharing import following_the_load
from asrdnn.progress import log, progress
from asrdnn.search.hclg_beam import HclgBeamSearch, phone_graph
from asrdnn.search.lattice import Lattice
from asrdnn.search.weights import DecodingWeights
from asrdnn.settings import Config

WEIGHTS = DecodingWeights(lm_weight=7, insertion_penalty=0, prior_scale=0.5)
_BEAM, _LATTICE_BEAM, _MAX_ACTIVE = 8, 6, 500
_RATE = 5e-5  # of Adam; it falls to zero
_CROSS_ENTROPY = 0.02  # a little of it keeps the outputs near posteriors
_NUDGE = 1e-3
_MOST_FRAMES, _LONGEST = 4_000_000, 3000  # that lattices are kept for, and of an utterance


def expected_accuracy(
    lattice: Lattice, states_of: Ints, scores: Floats, said: Ints
) -> tuple[float, Floats]:
    """In frames, and its gradient by `scores`, (frames, states), which are scaled likelihoods.

    `states_of` has the state of each input label, and `said` that of each frame.
    """
    arcs, times, labels = lattice.places(np.arange(len(lattice.words)))
    states, count = states_of[labels], len(lattice.words)
    costs = lattice.graph - np.bincount(arcs, scores[times, states], count)
    right = np.bincount(arcs, states == said[times], count)
    # An arc's posterior times its paths' lead in accuracy is the change in that posterior, as
    # accuracy is rewarded. So the usual forward-backward pass serves.
    more, less = (lattice.posteriors(costs + sign * _NUDGE * right) for sign in (-1, 1))
    leads = ((more - less) / (2 * _NUDGE))[arcs]
    gradient = np.bincount(times * scores.shape[1] + states, leads, scores.size)
    return float((more + less) @ right / 2), gradient.reshape(scores.shape).astype(np.float32)


def _utterances(data: Labelled) -> Iterator[tuple[int, Ints]]:
    for index, (start, end) in enumerate(pairwise(data.frames.starts)):
        if 0 < end - start <= _LONGEST and (data.states[start:end] != UNLABELLED).all():
            yield index, data.states[start:end]


@following_the_load()
def train_smbr(
    network: AcousticModel,
    data: Labelled,
    inventory: Inventory,
    log_priors: Floats,
    config: Config,
    hardware: Hardware,
) -> None:
    epochs, random = config.finetune.smbr_epochs, np.random.default_rng(config.seed)
    said = dict([*_utterances(data)][:: 1 + len(data.usable) // _MOST_FRAMES])
    if not said:
        log.warning("warning: no sMBR, which needs whole aligned utterances of at most 30 seconds")
        return
    texts = (phones_from_states(each, inventory) for each in said.values())
    graph = phone_graph(inventory, estimate_ngram(texts, inventory.phones, 2))
    every, states_of = [True] * len(graph.entrances), graph.states(inventory.size)
    search = HclgBeamSearch(graph, log_priors, WEIGHTS, every, _BEAM, _MAX_ACTIVE)
    lattices = {}
    for index in progress(said, "lattices", "utt"):
        with hardware.autocast():
            posteriors = network.log_posteriors(data.frames.utterance(index), quick=True)
        lattices[index] = search.lattice([posteriors], _LATTICE_BEAM)
    optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(said))
    for epoch in range(1, epochs + 1):
        right = 0.0
        for index in progress(random.permutation([*said]).tolist(), f"sMBR {epoch}", "utt"):
            with hardware.autocast():
                logits = network.utterance_logits(data.frames.utterance(index))
            outputs = logits.float().log_softmax(1)
            scores = outputs.detach().cpu().numpy() - WEIGHTS.prior_scale * log_priors
            own, gradient = expected_accuracy(
                lattices[index], states_of, scores / WEIGHTS.lm_weight, said[index]
            )
            gradient[np.arange(len(gradient)), said[index]] += _CROSS_ENTROPY * WEIGHTS.lm_weight
            optimiser.zero_grad()
            outputs.backward(torch.from_numpy(-gradient).to(outputs))
            optimiser.step()
            schedule.step()
            right += own
        share = right / sum(map(len, said.values()))
        log.info(f"sMBR epoch {epoch}/{epochs}: {share:.1%} of the frames are expected to be right")
