"""Pronunciations from spellings by a joint-sequence model (Bisani and Ney, 2008).

A graphone is a letter with the phones that it stands for. The model is an n-gram over graphones,
read from the end of the word, and a beam search finds the likeliest that spell a new word.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from asrdnn.lexicon.ngrams import BEGIN, END, Ngrams
from asrdnn.lexicon.pairing import Ragged, phones_of_each_letter

ORDER = 7
BEAM = 20
MOST_LETTERS = 40  # of a word to learn from
MOST_PHONES_A_LETTER = 5
_USUAL = 98  # the percentile of words whose phones for each letter must be allowed for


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
    def __init__(self, graphones: list[tuple[str, list[str]]], ngrams: Ngrams) -> None:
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
        sizes = phones_of_each_letter(letters, phones, most)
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
        return cls(graphones, Ngrams.estimate(text[::-1].copy(), ORDER))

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
