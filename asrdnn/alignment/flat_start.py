"""Alignments from transcripts alone: Viterbi training of monophone mixtures from a flat start."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from asrdnn.alignment.first_labels import LOCKED_GAIN, OPENING_SECONDS, first_labels
from asrdnn.alignment.fit import SPAN_DOUBTFUL
from asrdnn.alignment.forced import Alignment, align, is_long, is_long_enough
from asrdnn.alignment.mixture_training import MONOPHONES, Labelled, Schedule, viterbi_training
from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.frame_labels import Token, share_among_states
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import counted, duration, log, progress

TRAINING_SECONDS = 2500  # monophone mixtures gain little from more
ROUGH_SECONDS = 900  # of audio, for the mixtures that cut long recordings
CUTTINGS = 2
ENOUGH_FITTING = 0.8  # if less of the text fits, better mixtures cut the recordings again
PIECE_SECONDS = 4, 12
KEPT_PAUSE_SECONDS = 1

Utterance = tuple[SpokenText, Floats]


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
    short, long = list[Utterance](), list[Utterance]()
    for key in to_learn_from(inventory, transcripts, lambda key: len(cepstra(key)), framing):
        words, frames = transcripts[key], cepstra(key)
        (long if words and is_long(len(frames), framing) else short).append((words, frames))
    labelled = [Labelled(*each, _spread_evenly(inventory, *each)) for each in short]
    if long:
        mixtures = _rough_mixtures(inventory, labelled, long, pauses, framing)
        for _ in range(CUTTINGS):
            pieces, share = _pieces(mixtures, inventory, long, pauses, framing)
            if pieces or labelled:
                schedule = MONOPHONES._replace(pauses_from=0)
                mixtures = _train(inventory, labelled + pieces, pauses, framing, schedule)
            if not 0 < share < ENOUGH_FITTING:
                break
    else:
        mixtures = _train(inventory, labelled, pauses, framing)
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


def _seconds(labelled: Sequence[Labelled], framing: Framing) -> float:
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
    labelled: Sequence[Labelled],
    pauses: bool,
    framing: Framing,
    schedule: Schedule = MONOPHONES,
) -> Mixtures:
    audio = duration(_seconds(labelled, framing))
    log.info(f"flat start: {schedule.passes} passes over {audio} of audio")
    return viterbi_training(inventory, labelled, pauses, schedule)


def _rough_mixtures(
    inventory: Inventory,
    short: Sequence[Labelled],
    long: Sequence[Utterance],
    pauses: bool,
    framing: Framing,
) -> Mixtures:
    """From the short utterances, or from the long ones' openings if those are more."""
    openings = np.cumsum([min(len(frames) / framing.rate, OPENING_SECONDS) for _, frames in long])
    if _seconds(short, framing) >= min(openings[-1], ROUGH_SECONDS):
        return _train(inventory, short, pauses, framing)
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
) -> tuple[list[Labelled], float]:
    """Pieces to train on, and the share of the words that lie in pieces which fit."""
    pieces = []
    for words, frames in progress(long, "cutting", "recording"):
        if found := align(inventory, words, mixtures.log_likelihoods(frames), pauses, framing):
            for own_words, own in _fitting_pieces(found, len(words)):
                pieces.append(Labelled(words[own_words], frames[own], found.states[own]))
    share = sum(len(each.words or ()) for each in pieces) / sum(len(words) for words, _ in long)
    log.info(
        f"flat start: cut {counted(len(long), 'long recording')}; {share:.0%} of the text fits"
    )
    return pieces[:: 1 + int(_seconds(pieces, framing) / TRAINING_SECONDS)], share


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
