"""Interpolated, modified Kneser-Ney (Chen and Goodman, 1998), over words or any other tokens."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asrdnn.arrays import Floats, Ints
from asrdnn.lm.ngram import NEVER, NGram
from asrdnn.phones import SENTENCE_END, SENTENCE_START

BEGIN, END = 0, 1
_USUAL_DISCOUNTS = (0.5, 1.0, 1.5)  # KenLM's, for a text too small or too regular to give its own


class _Order(NamedTuple):
    """An n-gram's id is its place in `keys`. A history is an n-gram of the order below."""

    keys: Ints  # sorted: history * vocabulary + token
    share: Floats  # the discounted probability of each
    backoff: Floats  # for each history, and last for one that was never seen


@dataclass(frozen=True)
class KneserNey:
    """A model over integer tokens, held in sorted arrays."""

    orders: list[_Order]
    vocabulary: int

    @classmethod
    def estimate(
        cls, text: Ints, order: int, discounts: Sequence[float] = (), counts_begin: bool = False
    ) -> "KneserNey":
        """`text` holds sentences, each from `BEGIN` to `END`.

        `discounts` are taken from a count of 1, of 2, and of more; by default the text gives them.
        With `counts_begin`, `BEGIN` takes its share of the unigrams, though it is never predicted.
        """
        model = cls([], int(text.max()) + 1)
        levels = list[tuple[Ints, Ints, Ints]]()
        places, histories = np.arange(len(text)), np.zeros(len(text), np.int64)
        ids = np.zeros(len(text), np.int64)
        while len(levels) < order and len(places):
            keys, own = np.unique(histories * model.vocabulary + text[places], return_inverse=True)
            shorter = np.zeros(len(keys), np.int64)
            shorter[own] = ids[places]
            levels.append((keys, np.bincount(own), shorter))
            ids[places] = own
            going_on = text[places] != END
            places, histories = places[going_on] + 1, own[going_on]
        levels[0][1][BEGIN] *= counts_begin
        for n, (grams, counts, _) in enumerate(levels):
            if n + 1 < len(levels):
                # A shorter n-gram counts the different tokens that precede it. None precedes one
                # that begins a sentence, so that keeps its plain count.
                continued = np.bincount(levels[n + 1][2], minlength=len(grams))
                counts = np.where(continued > 0, continued, counts)
            model._add_order(grams, counts, discounts or _discounts(counts))
        return model

    def _add_order(self, keys: Ints, counts: Ints, discounts: Sequence[float]) -> None:
        history, discount = keys // self.vocabulary, np.array([0, *discounts])[counts.clip(max=3)]
        size = 1 + (len(self.orders[-1].keys) if self.orders else 1)
        total, spared = np.bincount(history, counts, size), np.bincount(history, discount, size)
        backoff = np.divide(spared, total, out=np.ones(size), where=total > 0)
        self.orders.append(_Order(keys, (counts - discount) / total[history], backoff))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"size": np.array([len(self.orders), self.vocabulary])} | {
            f"{name}{n}": array
            for n, order in enumerate(self.orders)
            for name, array in order._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> "KneserNey":
        count, vocabulary = arrays["size"].tolist()
        orders = [_Order(*(arrays[f"{name}{n}"] for name in _Order._fields)) for n in range(count)]
        return cls(orders, vocabulary)

    def start(self) -> Ints:
        """(1, order): a state holds the id of its history at each order, or -1."""
        return np.array([[0, BEGIN] + [-1] * (len(self.orders) - 2)])

    def step(self, states: Ints, tokens: Ints) -> tuple[Floats, Ints]:
        """The log-probability of each token after its state, and the state that follows."""
        probability = np.full(len(tokens), 1 / self.vocabulary)
        following = np.full((len(tokens), len(self.orders) + 1), -1)
        following[:, 0] = 0
        live = np.arange(len(tokens))
        for n, order in enumerate(self.orders):
            probability *= order.backoff[states[:, n]]
            wanted = states[live, n] * self.vocabulary + tokens[live]
            at = np.minimum(np.searchsorted(order.keys, wanted), len(order.keys) - 1)
            seen = order.keys[at] == wanted
            live, at = live[seen], at[seen]
            probability[live] += order.share[at]
            following[live, n + 1] = at
        return np.log(probability), following[:, :-1]


def _discounts(counts: Ints) -> Sequence[float]:
    n = np.bincount(counts.clip(max=5), minlength=5)
    if not n[1:5].all():
        return _USUAL_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [count - (count + 1) * y * n[count + 1] / n[count] for count in (1, 2, 3)]
    return discounts if min(discounts) > 0 else _USUAL_DISCOUNTS


def kneser_ney(sentences: Iterable[Sequence[str]], order: int) -> NGram:
    """A back-off model of words."""
    numbers = {SENTENCE_START: BEGIN, SENTENCE_END: END}
    marked = (word for each in sentences for word in (SENTENCE_START, *each, SENTENCE_END))
    text = np.array([numbers.setdefault(word, len(numbers)) for word in marked])
    words, histories = list(numbers), list[tuple[str, ...]]([()])
    shares, backoffs = dict[tuple[str, ...], float](), dict[tuple[str, ...], float]()
    for level in KneserNey.estimate(text, order).orders:
        ngrams, weights = [], level.backoff.tolist()
        for key, share in zip(level.keys.tolist(), level.share.tolist(), strict=True):
            row, token = divmod(key, len(words))
            ngrams.append(ngram := (*histories[row], words[token]))
            shorter = shares[ngram[1:]] if ngram[1:] else 1 / (len(words) - 1)
            shares[ngram] = share + weights[row] * shorter
            if ngram[1:]:
                backoffs[histories[row]] = math.log(weights[row])
        histories = ngrams
    logs = {ngram: math.log(share) for ngram, share in shares.items()}
    return NGram(logs | {(SENTENCE_START,): NEVER}, backoffs)
