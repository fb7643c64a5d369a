"""The phone bigram."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

SENTENCE_START = "<s>"
SENTENCE_END = "</s>"


@dataclass(frozen=True)
class Bigram:
    """A back-off model as ARPA stores it, in natural logarithms."""

    unigrams: dict[str, float]
    backoffs: dict[str, float]
    bigrams: dict[tuple[str, str], float]

    def __contains__(self, phone: str) -> bool:
        return phone in self.unigrams

    def log_probability(self, history: str, phone: str) -> float:
        if (history, phone) in self.bigrams:
            return self.bigrams[history, phone]
        return self.backoffs.get(history, 0.0) + self.unigrams[phone]


def estimate_bigram(sentences: Iterable[Sequence[str]], phones: Sequence[str]) -> Bigram:
    """Interpolated Witten-Bell over add-one unigrams, so that every phone may follow any."""
    followers: dict[str, Counter[str]] = defaultdict(Counter)
    counts = Counter([*phones, SENTENCE_END])
    for sentence in sentences:
        for history, phone in pairwise([SENTENCE_START, *sentence, SENTENCE_END]):
            followers[history][phone] += 1
            counts[phone] += 1
    unigram = {phone: count / counts.total() for phone, count in counts.items()}
    backoffs, bigrams = {}, {}
    for history, seen in followers.items():
        total = seen.total() + len(seen)
        backoffs[history] = math.log(len(seen) / total)
        for phone, count in seen.items():
            bigrams[history, phone] = math.log((count + len(seen) * unigram[phone]) / total)
    never = -99 * math.log(10)
    unigrams = {SENTENCE_START: never} | {phone: math.log(p) for phone, p in unigram.items()}
    return Bigram(unigrams, backoffs, bigrams)
