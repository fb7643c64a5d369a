"""Interpolated, modified Kneser-Ney (Chen and Goodman, 1998), for a word n-gram."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from asrdnn.lm.ngram import NEVER, NGram
from asrdnn.phones import SENTENCE_END, SENTENCE_START

Words = tuple[str, ...]

_USUAL_DISCOUNTS = (0.5, 1.0, 1.5)  # KenLM's, for a text too small or too regular to give its own


def kneser_ney(sentences: Iterable[Sequence[str]], order: int) -> NGram:
    shares: dict[Words, float] = {}
    backoffs: dict[Words, float] = {}
    for counts in _adjusted_counts(sentences, order):
        discounts = _discounts(counts)
        totals, taken = Counter[Words](), defaultdict[Words, float](float)
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
            taken[ngram[:-1]] += discounts[min(count, 3) - 1]
        for ngram, count in counts.items():
            history = ngram[:-1]
            shorter = shares[ngram[1:]] if history else 1 / len(counts)
            kept = count - discounts[min(count, 3) - 1]
            shares[ngram] = (kept + taken[history] * shorter) / totals[history]
        backoffs |= {each: math.log(taken[each] / totals[each]) for each in totals if each}
    ngrams = {ngram: math.log(share) for ngram, share in shares.items()}
    return NGram({(SENTENCE_START,): NEVER} | ngrams, backoffs)


def _adjusted_counts(sentences: Iterable[Sequence[str]], order: int) -> list[Counter[Words]]:
    """For each length from 1. A shorter n-gram counts the different words that precede it.

    Nothing precedes one that begins a sentence, so that keeps its plain count.
    """
    counts = [Counter[Words]() for _ in range(order)]
    for sentence in sentences:
        marked = (SENTENCE_START, *sentence, SENTENCE_END)
        for end in range(2, len(marked) + 1):
            ngram = marked[max(end - order, 0) : end]
            counts[len(ngram) - 1][ngram] += 1
    for length in range(order - 1, 0, -1):
        counts[length - 1].update(ngram[1:] for ngram in counts[length])
    return counts


def _discounts(counts: Counter[Words]) -> Sequence[float]:
    """What is taken from a count of 1, of 2, and of 3 or more."""
    n = Counter(counts.values())
    if not all(n[count] for count in (1, 2, 3, 4)):
        return _USUAL_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [count - (count + 1) * y * n[count + 1] / n[count] for count in (1, 2, 3)]
    return discounts if min(discounts) > 0 else _USUAL_DISCOUNTS
