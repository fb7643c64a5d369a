"""An n-gram as tables that a search can index: a row for each history, a column for each phone."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.lm.ngram import NGram, Phones
from asrdnn.phones import SENTENCE_END, SENTENCE_START

MAX_ENTRIES = 100_000_000


@dataclass(frozen=True)
class Histories:
    """Back-off is worked out, so a phone has exactly one probability after each history."""

    start: int
    log_probability: Floats  # (histories, phones)
    following: Ints  # (histories, phones) the history once the phone is said
    final: Floats  # (histories,) the log probability that the sentence ends


@lru_cache(maxsize=1)  # tuning asks for the same tables with every set of weights
def tabulate(lm: NGram, phones: Phones) -> Histories:
    column = {phone: index for index, phone in enumerate([*phones, SENTENCE_END])}
    histories = _histories(lm, phones)
    if len(histories) * len(column) > MAX_ENTRIES:
        raise AsrdnnError(
            f"the language model has {len(histories):,} histories of {len(phones)} phones, past "
            f"the limit of {MAX_ENTRIES:,} pairs; prune it, or lower its order"
        )
    row = {history: index for index, history in enumerate(histories)}
    listed: dict[Phones, dict[int, float]] = {history: {} for history in histories}
    for ngram, value in lm.ngrams.items():
        if ngram[:-1] in row and ngram[-1] in column:
            listed[ngram[:-1]][column[ngram[-1]]] = value
    longer: dict[Phones, dict[int, int]] = {history: {} for history in histories}
    for history in histories[1:]:
        if history[-1] in column:
            longer[history[:-1]][column[history[-1]]] = row[history]
    values = np.zeros((len(histories), len(column)), np.float32)
    following = np.zeros(values.shape, np.uint32)
    for index, history in enumerate(histories):
        if history:
            shorter = next(row[history[n:]] for n in range(1, lm.order + 1) if history[n:] in row)
            values[index] = values[shorter] + lm.backoffs.get(history, 0.0)
            following[index] = following[shorter]
        values[index, list(listed[history])] = list(listed[history].values())
        following[index, list(longer[history])] = list(longer[history].values())
    return Histories(
        row[(SENTENCE_START,)],
        np.ascontiguousarray(values[:, :-1]),
        np.ascontiguousarray(following[:, :-1]),
        values[:, -1].copy(),
    )


def _histories(lm: NGram, phones: Phones) -> list[Phones]:
    """All that the model tells apart, shortest first. A pruned model may not list every one."""
    found = {(), (SENTENCE_START,), *((phone,) for phone in phones)}
    found |= {ngram[:n] for ngram in lm.ngrams for n in range(len(ngram))}
    found |= {each[: n + 1] for each in lm.backoffs for n in range(min(len(each), lm.order - 1))}
    known = set(phones)
    possible = (each for each in found if known.issuperset(each[each[:1] == (SENTENCE_START,) :]))
    return sorted(possible, key=lambda history: (len(history), history))
