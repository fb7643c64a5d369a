"""Cutting a long recording that has been aligned into pieces of an utterance's length."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from asrdnn.alignment.fit import SPAN_DOUBTFUL
from asrdnn.alignment.forced import Alignment
from asrdnn.arrays import Ints
from asrdnn.hmm.frame_labels import Token

PIECE_SECONDS = 4, 12
KEPT_PAUSE_SECONDS = 1


def fitting_pieces(found: Alignment, words: int) -> Iterator[tuple[slice, slice]]:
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
