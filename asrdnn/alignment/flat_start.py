"""Alignments from transcripts alone: Viterbi training of monophone mixtures from a flat start."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.cutting import fitting_pieces
from asrdnn.alignment.first_labels import LOCKED_GAIN, OPENING_SECONDS, first_labels
from asrdnn.alignment.forced import align, is_long, is_long_enough
from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.frame_labels import share_among_states
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import counted, duration, log, progress
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import viterbi

TRAINING_SECONDS = 2500  # monophone mixtures gain little from more
PASSES = 24
SPLIT_AFTER = (9, 13, 16, 19)
PASSES_WITHOUT_PAUSES = 2  # until silence has a model, a pause would swallow speech
ROUGH_SECONDS = 900  # of audio, for the mixtures that cut long recordings
CUTTINGS = 2
ENOUGH_FITTING = 0.8  # if less of the text fits, better mixtures cut the recordings again

Utterance = tuple[SpokenText, Floats]


class _Labelled(NamedTuple):
    words: SpokenText
    frames: Floats
    states: Ints


def train_mixtures(
    inventory: Inventory,
    transcripts: Mapping[str, SpokenText],
    cepstra: Callable[[str], Floats],
    pauses: bool,
    framing: Framing = STANDARD_FRAMING,
) -> Mixtures:
    """`cepstra(utterance)` is (frames, dims), of unit variance, with the level in column 0.

    Utterances that are too short for their transcripts are passed over.
    """
    outputs, inventory = inventory.size, _with_noise(inventory)
    short, long = _chosen(inventory, transcripts, cepstra, framing)
    labelled = [_Labelled(*each, _spread_evenly(inventory, *each)) for each in short]
    if long:
        mixtures = _rough_mixtures(inventory, labelled, long, pauses, framing)
        for _ in range(CUTTINGS):
            pieces, share = _pieces(mixtures, inventory, long, pauses, framing)
            if pieces or labelled:
                mixtures = _train(inventory, labelled + pieces, pauses, 0, framing)
            if not 0 < share < ENOUGH_FITTING:
                break
    else:
        mixtures = _train(inventory, labelled, pauses, PASSES_WITHOUT_PAUSES, framing)
    return Mixtures(*(array[:, :outputs].copy() for array in vars(mixtures).values()))


def _with_noise(inventory: Inventory) -> Inventory:
    """`spn` has states while the mixtures train, which keeps its frames out of the phones'."""
    if NOISE_PHONE in inventory.states:
        return inventory
    size = inventory.size + inventory.usual_length
    return inventory.with_phones({NOISE_PHONE: list(range(inventory.size, size))})


def _chosen(
    inventory: Inventory,
    transcripts: Mapping[str, SpokenText],
    cepstra: Callable[[str], Floats],
    framing: Framing,
) -> tuple[list[Utterance], list[Utterance]]:
    """The short utterances and the long ones to learn from."""
    short, long, total = list[Utterance](), list[Utterance](), 0
    # Short utterances first: an even spread is closest to the truth in those.
    for key in sorted(transcripts, key=lambda key: len(transcripts[key])):
        words, frames = transcripts[key], cepstra(key)
        if is_long_enough(inventory, words, len(frames)):
            (long if words and is_long(len(frames), framing) else short).append((words, frames))
            # A long one counts for less than it is, so that more speakers are heard.
            total += min(len(frames), round(OPENING_SECONDS * framing.rate))
        if total >= TRAINING_SECONDS * framing.rate:
            break
    if not total:
        raise AsrdnnError(
            "all training utterances are too short for their transcripts: "
            "check that the ids and audio are right"
        )
    return short, long


def _seconds(labelled: Sequence[_Labelled], framing: Framing) -> float:
    return sum(len(each.frames) for each in labelled) / framing.rate


def _spread_evenly(inventory: Inventory, words: SpokenText, frames: Floats) -> Ints:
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


def _train(
    inventory: Inventory,
    labelled: Sequence[_Labelled],
    pauses: bool,
    pauses_from: int,
    framing: Framing,
) -> Mixtures:
    log.info(f"flat start: {PASSES} passes over {duration(_seconds(labelled, framing))} of audio")
    frames = np.concatenate([each.frames for each in labelled])
    aligned = [each.states for each in labelled]
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(PASSES), "flat start", "pass"):
        if done in (0, pauses_from):
            allowed = pauses and done >= pauses_from
            graphs = [alignment_graph(inventory, each.words, allowed)[0] for each in labelled]
        states = np.concatenate(aligned)
        if done in SPLIT_AFTER:
            mixtures = mixtures.split(states)
        mixtures = mixtures.reestimated(frames, states).reestimated(frames, states)
        for index, graph in enumerate(graphs):
            if path := viterbi(graph, mixtures.log_likelihoods(labelled[index].frames)):
                aligned[index] = path.states
    return mixtures


def _rough_mixtures(
    inventory: Inventory,
    short: Sequence[_Labelled],
    long: Sequence[Utterance],
    pauses: bool,
    framing: Framing,
) -> Mixtures:
    """From the short utterances, or from the long ones' openings if those are more."""
    openings = np.cumsum([min(len(frames) / framing.rate, OPENING_SECONDS) for _, frames in long])
    if _seconds(short, framing) >= min(openings[-1], ROUGH_SECONDS):
        return _train(inventory, short, pauses, PASSES_WITHOUT_PAUSES, framing)
    used, found = long[: int(np.searchsorted(openings, ROUGH_SECONDS)) + 1], []
    for number, recording in enumerate(used, 1):
        log.info(f"flat start: finding first labels in long recording {number} of {len(used)}")
        found.append(first_labels(inventory, *recording, framing))
    found = [each for each in found if each.gain > LOCKED_GAIN] or found
    frames = np.concatenate([each.frames for each in found])
    phones = np.concatenate([each.phones for each in found])
    states = share_among_states(phones, inventory.phones, inventory)
    mixtures = Mixtures.flat(inventory.size, frames.shape[1]).reestimated(frames, states)
    return mixtures.split(states).reestimated(frames, states).reestimated(frames, states)


def _pieces(
    mixtures: Mixtures,
    inventory: Inventory,
    long: Sequence[Utterance],
    pauses: bool,
    framing: Framing,
) -> tuple[list[_Labelled], float]:
    """Pieces to train on, and the share of the words that lie in pieces which fit."""
    pieces = []
    for words, frames in progress(long, "cutting", "recording"):
        if found := align(inventory, words, mixtures.log_likelihoods(frames), pauses, framing):
            for own_words, own in fitting_pieces(found, len(words)):
                pieces.append(_Labelled(words[own_words], frames[own], found.states[own]))
    share = sum(len(each.words) for each in pieces) / sum(len(words) for words, _ in long)
    log.info(
        f"flat start: cut {counted(len(long), 'long recording')}; {share:.0%} of the text fits"
    )
    return pieces[:: 1 + int(_seconds(pieces, framing) / TRAINING_SECONDS)], share
