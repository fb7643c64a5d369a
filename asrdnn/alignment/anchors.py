"""Roughly when each word of a long transcript is spoken, so that a search need look only there.

The phones that are heard with no transcript are set beside the transcript's by edit distance.
Where the two agree for a while, they are anchors. The comparison is of the whole recording, so
a pause or a stretch of wrong text cannot lead it astray for good.
"""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrdnn.arrays import Floats, Ints
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import SpokenText
from asrdnn.search.graphs import phone_loop_graph
from asrdnn.search.viterbi import viterbi

# All of these count phones.
WINDOW = 61
AGREEING = 22  # of a window's; unrelated phones agree in about 12
SLACK = 30  # how far a word may pass an anchor
DRIFT = 500  # how far it may stray from an even pace, where there is no anchor


def word_start_bounds(
    inventory: Inventory, words: SpokenText, scores: Floats, penalty: float, skips: bool
) -> tuple[Ints, Ints]:
    """The earliest and the latest frame at which each word may start. Some path fits them.

    With `skips`, words that were not said may be passed over.
    """
    path = viterbi(phone_loop_graph(inventory, penalty), scores)
    assert path
    starts = np.flatnonzero(path.labels >= 0)
    starts = starts[path.labels[starts] != inventory.phones.index(inventory.silence)]
    frame_of = np.append(starts, len(scores))
    number = {phone: index for index, phone in enumerate(inventory.phones)}
    said = [
        [number.get(phone, len(number)) for phone in word[0] if phone != inventory.silence]
        for word in words
    ]
    places = np.cumsum([0, *map(len, said)])[:-1]
    in_text, in_audio = _anchors([n for word in said for n in word], path.labels[starts].tolist())

    def paced(places: Ints, further: int = 0) -> Ints:
        heard = np.interp(places, in_text, in_audio).astype(int)
        return np.asarray(frame_of.take(heard + further, mode="clip"))

    before = np.maximum(np.searchsorted(in_text, places - SLACK, "right") - 1, 0)
    after = np.minimum(np.searchsorted(in_text, places + SLACK), len(in_text) - 1)
    # An even pace through a passage that was not said hardly moves in the audio.
    further = DRIFT * skips
    earliest = np.maximum(frame_of[in_audio[before]], paced(places - DRIFT, -further))
    latest = np.minimum(frame_of[in_audio[after]], paced(places + DRIFT, further))
    earliest[places < SLACK] = 0
    if skips:
        return earliest, latest

    # Words that were never spoken still take frames, and push their neighbours aside.
    needed = np.cumsum([0, *(inventory.fewest_frames(word) for word in words)])
    spare = np.clip(paced(places) - needed[:-1], 0, len(scores) - needed[-1])
    pushed_back = needed[:-1] + np.minimum.accumulate(spare[::-1])[::-1]
    pushed_on = needed[:-1] + np.maximum.accumulate(spare)
    return np.minimum(earliest, pushed_back), np.maximum(latest, pushed_on)


def _anchors(said: Sequence[int], heard: Sequence[int]) -> tuple[Ints, Ints]:
    """Their places in each sequence. The start and the end are always anchors."""
    steps = np.array(
        [
            (block.tag == "equal", block.src_start + n, block.dest_start + n)
            for block in Levenshtein.opcodes(said, heard)
            for n in range(max(block.src_end - block.src_start, block.dest_end - block.dest_start))
        ]
        + [(False, 0, 0)] * WINDOW
    )
    agreeing = np.convolve(steps[:, 0], np.ones(WINDOW, int), "same")
    _, in_text, in_audio = steps[(steps[:, 0] == 1) & (agreeing >= AGREEING)].T
    return np.r_[-1, in_text, len(said)], np.r_[0, in_audio, len(heard)]
