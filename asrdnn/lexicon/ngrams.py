"""An interpolated Kneser-Ney n-gram over integer tokens, held in sorted arrays."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asrdnn.arrays import Floats, Ints

BEGIN, END = 0, 1
DISCOUNTS = np.array([0, 0.85, 1.3, 1.7])  # for a count of 0, 1, 2, and more


class _Order(NamedTuple):
    """An n-gram's id is its place in `keys`. A history is an n-gram of the order below."""

    keys: Ints  # sorted: history * vocabulary + token
    share: Floats  # the discounted probability of each
    backoff: Floats  # for each history, and last for one that was never seen


@dataclass(frozen=True)
class Ngrams:
    orders: list[_Order]
    vocabulary: int

    @classmethod
    def estimate(cls, text: Ints, order: int) -> "Ngrams":
        """`text` holds sentences, each from `BEGIN` to `END`."""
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
        for n, (grams, counts, _) in enumerate(levels):
            if n + 1 < len(levels):
                # Only an n-gram that begins a sentence continues nothing, and it keeps its count.
                continued = np.bincount(levels[n + 1][2], minlength=len(grams))
                counts = np.where(continued > 0, continued, counts)
            model.orders.append(model._smoothed(grams, counts, len(levels[n - 1][0]) if n else 1))
        return model

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"size": np.array([len(self.orders), self.vocabulary])} | {
            f"{name}{n}": array
            for n, order in enumerate(self.orders)
            for name, array in order._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> "Ngrams":
        count, vocabulary = arrays["size"].tolist()
        orders = [_Order(*(arrays[f"{name}{n}"] for name in _Order._fields)) for n in range(count)]
        return cls(orders, vocabulary)

    def _smoothed(self, keys: Ints, counts: Ints, histories: int) -> _Order:
        history, discount = keys // self.vocabulary, DISCOUNTS[np.minimum(counts, 3)]
        total = np.bincount(history, counts, histories + 1)
        spared = np.bincount(history, discount, histories + 1)
        backoff = np.divide(spared, total, out=np.ones(histories + 1), where=total > 0)
        return _Order(keys, (counts - discount) / total[history], backoff)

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
