"""Pronunciations from spellings by a joint-sequence model (Bisani and Ney, 2008).

A graphone is a letter with the phones that it stands for. The model is an n-gram over graphones,
read from the end of the word, and a beam search finds the likeliest that spell a new word.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from asrdnn.arrays import Floats, Ints
from asrdnn.lm.kneser_ney import BEGIN, END, KneserNey

ORDER = 7
DISCOUNTS = (0.85, 1.3, 1.7)
BEAM = 20
MOST_LETTERS = 40  # of a word to learn from
MOST_PHONES_A_LETTER = 5
_USUAL = 98  # the percentile of words whose phones for each letter must be allowed for

# For pairing letters with phones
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


def _numbered(sequences: Sequence[Sequence[str]]) -> tuple[Ragged, list[str]]:
    symbols = list(chain.from_iterable(sequences))
    names = ["", *sorted(set(symbols))]
    number = {name: index for index, name in enumerate(names)}
    numbers = np.fromiter(map(number.__getitem__, symbols), np.int64, len(symbols))
    return Ragged(numbers, np.fromiter(map(len, sequences), np.int64, len(sequences))), names


def _only(ragged: Ragged, kept: NDArray[np.bool_]) -> Ragged:
    return Ragged(ragged.symbols[np.repeat(kept, ragged.lengths)], ragged.lengths[kept])


def can_learn_from(word: str, phones: Sequence[str]) -> bool:
    return len(word) <= MOST_LETTERS and 0 < len(phones) <= MOST_PHONES_A_LETTER * len(word)


class GraphoneModel:
    def __init__(self, graphones: list[tuple[str, list[str]]], ngrams: KneserNey) -> None:
        """The n-gram's tokens after `END` are these graphones."""
        self.graphones, self.ngrams = graphones, ngrams
        self.choices: dict[str, list[int]] = {}  # each letter's tokens
        for token, (letter, _) in enumerate(graphones, END + 1):
            self.choices.setdefault(letter, []).append(token)

    @classmethod
    def learn(
        cls, words: Sequence[str], pronunciations: Sequence[Sequence[str]]
    ) -> "GraphoneModel":
        """There is at least one pair, and each passes `can_learn_from`."""
        (letters, alphabet), (phones, names) = _numbered(words), _numbered(pronunciations)
        needed = -(-phones.lengths // letters.lengths)
        most = max(2, int(np.percentile(needed, _USUAL, method="higher")))
        letters, phones = _only(letters, needed <= most), _only(phones, needed <= most)
        sizes = _phones_of_each_letter(letters, phones, most)
        starts, codes = np.cumsum(sizes) - sizes, letters.symbols
        for n in range(most):
            nth = np.where(sizes > n, phones.symbols.take(starts + n, mode="clip"), 0)
            codes = codes * len(names) + nth
        distinct, tokens = np.unique(codes, return_inverse=True)
        example = np.zeros(len(distinct), np.int64)
        example[tokens] = np.arange(len(tokens))
        graphones = []
        for at in example:
            own = phones.symbols[starts[at] : starts[at] + sizes[at]]
            graphones.append((alphabet[letters.symbols[at]], [names[phone] for phone in own]))
        edges = np.column_stack([letters.starts, letters.starts + letters.lengths]).ravel()
        text = np.insert(tokens + END + 1, edges, np.tile([END, BEGIN], len(letters.lengths)))
        return cls(
            graphones, KneserNey.estimate(text[::-1].copy(), ORDER, DISCOUNTS, counts_begin=True)
        )

    def save(self, folder: Path) -> None:
        (folder / "graphones.json").write_text(json.dumps(self.graphones))
        (folder / "ngrams.safetensors").write_bytes(save(self.ngrams.arrays()))

    @classmethod
    def load(cls, folder: Path) -> "GraphoneModel":
        graphones = json.loads((folder / "graphones.json").read_text())
        return cls(graphones, KneserNey.from_arrays(load_file(folder / "ngrams.safetensors")))

    def pronounce(self, word: str) -> list[str]:
        """Every letter must be in `choices`. Empty if the lexicon sounds none of them."""
        states, scores = self.ngrams.start(), np.zeros(1)
        paths = np.zeros((1, 0), np.int64)
        for choices in [*(self.choices[letter] for letter in reversed(word)), [END]]:
            source, choice = np.divmod(np.arange(len(scores) * len(choices)), len(choices))
            tokens = np.array(choices)[choice]
            gains, states = self.ngrams.step(states[source], tokens)
            scores = scores[source] + gains
            kept = np.argsort(-scores, kind="stable")[:BEAM]
            states, scores = states[kept], scores[kept]
            paths = np.column_stack([tokens[kept], paths[source[kept]]])
        said = (
            [phone for token in path[1:] for phone in self.graphones[token - END - 1][1]]
            for path in paths
        )
        return next(filter(None, said), [])


class _Batch(NamedTuple):
    """Words of one shape, which are worked on together."""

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


def _phones_of_each_letter(letters: Ragged, phones: Ragged, most: int) -> Ints:
    """How many phones each letter takes, up to `most`, by expectation-maximisation."""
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
