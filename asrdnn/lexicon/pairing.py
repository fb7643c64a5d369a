"""Which phones each letter of a lexicon stands for, learned by expectation-maximisation.

A letter stands for no phone, one, or a few. Words of one shape are worked on together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints

PASSES = 6
SAMPLE_WORDS = 4000
SAMPLE_WORDS_A_LETTER = 20
_SLOTS = 1 << 22  # pairs are hashed, since an alphabet may have thousands of letters
_UNEVEN = 0.3  # the prior's factor for each phone more or fewer than one
_FLOOR = 1e-3  # the count of a pair that the sample lacks


class Ragged(NamedTuple):
    """Sequences of symbols, which count from 1, laid end to end."""

    symbols: Ints
    lengths: Ints

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths


class _Batch(NamedTuple):
    places: Ints  # (letters, words) in the lexicon's letters
    slots: list[Ints]  # for each size k, (letters, phones + 1 - k, words): a letter with k phones


def _batches(letters: Ragged, phones: Ragged, words: Ints, most: int) -> Iterator[_Batch]:
    shapes = (letters.lengths * (phones.lengths.max() + 1) + phones.lengths)[words]
    letter_starts, phone_starts = letters.starts, phones.starts
    for shape in np.unique(shapes):
        own = words[shapes == shape]
        places = letter_starts[own] + np.arange(letters.lengths[own[0]])[:, None]
        said = phones.symbols[phone_starts[own] + np.arange(phones.lengths[own[0]])[:, None]]
        written = (letters.symbols[places] * 2_654_435_761 % _SLOTS).astype(np.int32)[:, None]
        chunks = [np.zeros((len(said) + 1, len(own)), np.int64)]
        for size in range(1, min(most, len(said)) + 1):
            chunks.append((chunks[-1][:-1] * 40_503 + said[size - 1 :]) % _SLOTS)
        yield _Batch(places, [(written + chunk.astype(np.int32)) & _SLOTS - 1 for chunk in chunks])


def _weights(batch: _Batch, counts: Floats) -> list[Floats]:
    return [counts[slots] * _UNEVEN ** abs(size - 1) for size, slots in enumerate(batch.slots)]


def _expected(batch: _Batch, counts: Floats) -> list[Floats]:
    """Forward-backward: the posterior of each slot."""
    weights = _weights(batch, counts)
    letters, ends, words = weights[0].shape
    forward, backward = np.zeros((2, letters + 1, ends, words))
    forward[0, 0] = backward[-1, -1] = 1
    for at in range(letters):
        for size, weight in enumerate(weights):
            forward[at + 1, size:] += forward[at, : ends - size] * weight[at]
            backward[-at - 2, : ends - size] += backward[-at - 1, size:] * weight[-at - 1]
    return [
        forward[:-1, : ends - size] * weight * backward[1:, size:] / forward[-1, -1]
        for size, weight in enumerate(weights)
    ]


def _best_sizes(batch: _Batch, counts: Floats) -> Ints:
    """Viterbi: (letters, words). A tie goes to the later letter, so that `ll` is split one way."""
    weights = [np.log(weight) for weight in _weights(batch, counts)]
    letters, ends, words = weights[0].shape
    best = np.full((ends, words), -np.inf, np.float32)
    best[0] = 0
    choices = np.zeros((letters, ends, words), np.int8)
    for at in range(letters):
        before, best = best, best + weights[0][at]
        for size in range(1, len(weights)):
            score = before[:-size] + weights[size][at]
            choices[at, size:][score > best[size:] - 1e-3] = size
            np.maximum(best[size:], score, out=best[size:])
    sizes, end = np.zeros((letters, words), np.int64), np.full(words, ends - 1)
    for at in reversed(range(letters)):
        sizes[at] = choices[at, end, np.arange(words)]
        end -= sizes[at]
    return sizes


def phones_of_each_letter(letters: Ragged, phones: Ragged, most: int) -> Ints:
    """How many phones each letter takes. No word may have more than `most` for each letter."""
    words = np.arange(len(letters.lengths))
    wanted = max(SAMPLE_WORDS, SAMPLE_WORDS_A_LETTER * int(letters.symbols.max()))
    sample = list(_batches(letters, phones, words[:: max(1, len(words) // wanted)], most))
    slots = np.concatenate([each.ravel() for batch in sample for each in batch.slots])
    counts = np.ones(_SLOTS, np.float32)
    for _ in range(PASSES):
        expected = [each.ravel() for batch in sample for each in _expected(batch, counts)]
        counts = (np.bincount(slots, np.concatenate(expected), _SLOTS) + _FLOOR).astype(np.float32)
    sizes = np.zeros_like(letters.symbols)
    for batch in _batches(letters, phones, words, most):
        sizes[batch.places] = _best_sizes(batch, counts)
    return sizes
