"""Alignments from transcripts alone: Viterbi training of Gaussian mixtures from a flat start."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.first_labels import LOCKED_GAIN, OPENING_SECONDS, first_labels
from asrdnn.alignment.fit import SPAN_DOUBTFUL
from asrdnn.alignment.forced import Alignment, align, is_long, is_long_enough
from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.frame_labels import Token, share_among_states
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import counted, duration, log, progress
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import Graph, viterbi

TRAINING_FRAMES = 3_000_000  # as many as a tree or its mixtures may hold in memory
TRAINING_SECONDS = 2500  # monophone mixtures gain little from more
ROUGH_SECONDS = 900  # of audio, for the mixtures that cut long recordings
CUTTINGS = 2
ENOUGH_FITTING = 0.8  # if less of the text fits, better mixtures cut the recordings again
PIECE_SECONDS = 4, 12
KEPT_PAUSE_SECONDS = 1

Utterance = tuple[SpokenText, Floats]


class Example(NamedTuple):
    words: SpokenText | None  # without them, the states stay as they are
    frames: Floats
    states: Ints


class Passes(NamedTuple):
    name: str
    total: int
    splits: tuple[int, ...]  # the passes that begin by splitting the Gaussians
    steps: int  # of EM in a pass; two follow a split
    pauses_from: int = 0


# Until silence has a model, a pause would swallow speech.
MONOPHONES = Passes("flat start", 24, (9, 13, 16, 19), steps=2, pauses_from=2)
TIED_STATES = Passes("tied mixtures", 7, (1, 3, 4), steps=1)


def viterbi_training(
    inventory: Inventory, examples: Sequence[Example], pauses: bool, passes: Passes
) -> Mixtures:
    """Each pass estimates the mixtures from the states, and then aligns the words again."""
    frames = np.concatenate([each.frames for each in examples])
    aligned = [each.states for each in examples]
    mixtures = Mixtures.flat(inventory.size, frames.shape[1])
    for done in progress(range(passes.total), passes.name, "pass"):
        states, splitting = np.concatenate(aligned), done in passes.splits
        if splitting:
            mixtures = mixtures.split(states)
        for _ in range(2 if splitting else passes.steps):
            mixtures = mixtures.reestimated(frames, states)
        if done in (0, passes.pauses_from):
            searches = {
                index: _search(inventory, each.words, pauses and done >= passes.pauses_from)
                for index, each in enumerate(examples)
                if each.words is not None
            }
        for index, (graph, needed) in searches.items() if done + 1 < passes.total else ():
            if path := viterbi(graph, mixtures.log_likelihoods(examples[index].frames, needed)):
                aligned[index] = needed[path.states]
    return mixtures


def tied_mixtures(
    inventory: Inventory,
    aligned: Sequence[tuple[SpokenText, Floats, Ints]],
    pauses: bool,
    framing: Framing,
) -> Mixtures:
    """Long recordings keep their first states, and so do utterances with an `spn`."""
    examples = []
    for words, frames, states in aligned:
        noisy = any(NOISE_PHONE in way for word in words for way in word)
        fixed = noisy or is_long(len(frames), framing)
        examples.append(Example(None if fixed else words, frames, states))
    return viterbi_training(inventory, examples, pauses, TIED_STATES)


def _search(inventory: Inventory, words: SpokenText, pauses: bool) -> tuple[Graph, Ints]:
    """A graph over the few states whose scores these words need, and those states."""
    graph = alignment_graph(inventory, words, pauses)[0]
    needed, columns = np.unique(graph.node_state, return_inverse=True)
    return replace(graph, node_state=columns.astype(np.uint32)), needed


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
    short, long = list[Example](), list[Utterance]()
    for key in to_learn_from(inventory, transcripts, lambda key: len(cepstra(key)), framing):
        words, frames = transcripts[key], cepstra(key)
        if words and is_long(len(frames), framing):
            long.append((words, frames))
        else:
            short.append(Example(words, frames, _spread_evenly(inventory, words, frames)))
    trainer = _Monophones(inventory, pauses, framing)
    mixtures = trainer.rough_mixtures(short, long) if long else trainer.train(short)
    for _ in range(CUTTINGS if long else 0):
        pieces, share = trainer.pieces(mixtures, long)
        if pieces or short:
            mixtures = trainer.train(short + pieces, MONOPHONES._replace(pauses_from=0))
        if not 0 < share < ENOUGH_FITTING:
            break
    return Mixtures(*(array[:, :outputs].copy() for array in vars(mixtures).values()))


def _with_noise(inventory: Inventory) -> Inventory:
    """`spn` has states while the mixtures train, which keeps its frames out of the phones'."""
    if NOISE_PHONE in inventory.states:
        return inventory
    size = inventory.size + inventory.usual_length
    return inventory.with_phones({NOISE_PHONE: list(range(inventory.size, size))})


def to_learn_from(
    inventory: Inventory,
    transcripts: Mapping[str, SpokenText],
    frames: Callable[[str], int],
    framing: Framing,
) -> list[str]:
    """Short utterances first: an even spread is closest to the truth in those."""
    chosen, total = [], 0
    for key in sorted(transcripts, key=lambda key: len(transcripts[key])):
        if is_long_enough(inventory, transcripts[key], frames(key)):
            chosen.append(key)
            # A long one counts for less than it is, so that more speakers are heard.
            total += min(frames(key), round(OPENING_SECONDS * framing.rate))
        if total >= TRAINING_SECONDS * framing.rate:
            break
    return chosen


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


@dataclass(frozen=True)
class _Monophones:
    inventory: Inventory
    pauses: bool
    framing: Framing

    def _seconds(self, examples: Sequence[Example]) -> float:
        return sum(len(each.frames) for each in examples) / self.framing.rate

    def train(self, examples: Sequence[Example], passes: Passes = MONOPHONES) -> Mixtures:
        audio = duration(self._seconds(examples))
        log.info(f"flat start: {passes.total} passes over {audio} of audio")
        return viterbi_training(self.inventory, examples, self.pauses, passes)

    def rough_mixtures(self, short: Sequence[Example], long: Sequence[Utterance]) -> Mixtures:
        """From the short utterances, or from the long ones' openings if those are more."""
        inventory, rate = self.inventory, self.framing.rate
        openings = np.cumsum([min(len(frames) / rate, OPENING_SECONDS) for _, frames in long])
        if self._seconds(short) >= min(openings[-1], ROUGH_SECONDS):
            return self.train(short)
        used, found = long[: int(np.searchsorted(openings, ROUGH_SECONDS)) + 1], []
        for number, recording in enumerate(used, 1):
            log.info(f"flat start: finding first labels in long recording {number} of {len(used)}")
            found.append(first_labels(inventory, *recording, self.framing))
        found = [each for each in found if each.gain > LOCKED_GAIN] or found
        frames = np.concatenate([each.frames for each in found])
        phones = np.concatenate([each.phones for each in found])
        states = share_among_states(phones, inventory.phones, inventory)
        mixtures = Mixtures.flat(inventory.size, frames.shape[1]).reestimated(frames, states)
        return mixtures.split(states).reestimated(frames, states).reestimated(frames, states)

    def pieces(self, mixtures: Mixtures, long: Sequence[Utterance]) -> tuple[list[Example], float]:
        """Pieces to train on, and the share of the words that lie in pieces which fit."""
        pieces = []
        for words, frames in progress(long, "cutting", "recording"):
            scores = mixtures.log_likelihoods(frames)
            if found := align(self.inventory, words, scores, self.pauses, self.framing):
                for own_words, own in _fitting_pieces(found, len(words)):
                    pieces.append(Example(words[own_words], frames[own], found.states[own]))
        share = sum(len(each.words or ()) for each in pieces) / sum(len(words) for words, _ in long)
        cut = counted(len(long), "long recording")
        log.info(f"flat start: cut {cut}; {share:.0%} of the text fits")
        return pieces[:: 1 + int(self._seconds(pieces) / TRAINING_SECONDS)], share


def _fitting_pieces(found: Alignment, words: int) -> Iterator[tuple[slice, slice]]:
    """The words and the frames of each piece that fits. Cuts fall in the longest pauses."""
    starts, ends = word_frames(found.labels, found.tokens, words)
    shortest, longest = (round(seconds * found.framing.rate) for seconds in PIECE_SECONDS)
    # Each side of a cut takes half of the pause there.
    pauses = np.r_[2 * starts[0], starts[1:] - ends[:-1], 2 * (len(found.states) - ends[-1])]
    margins = np.minimum(pauses // 2, round(KEPT_PAUSE_SECONDS * found.framing.rate))
    first = 0
    while first < words:
        low, high = np.searchsorted(ends, starts[first] + np.array([shortest, longest]))
        high = max(high, first + 1)
        low = min(low + 1, high)
        stop = int(low + pauses[low : high + 1].argmax())
        frames = slice(starts[first] - margins[first], ends[stop - 1] + margins[stop])
        if found.losses.misfit(frames) < SPAN_DOUBTFUL and frames.stop - frames.start < 2 * longest:
            yield slice(first, stop), frames
        first = stop


def word_frames(labels: Ints, tokens: Sequence[Token], words: int) -> tuple[Ints, Ints]:
    """The first frame of each word, and the one after its last."""
    starts, ends = np.full(words, len(labels)), np.zeros(words, int)
    for start, end in pairwise([*np.flatnonzero(labels >= 0), len(labels)]):
        if (word := tokens[labels[start]].word) is not None:
            starts[word], ends[word] = min(starts[word], start), end
    return starts, ends
