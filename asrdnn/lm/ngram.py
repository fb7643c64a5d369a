"""Back-off n-grams of phones: estimating one, fitting a user's to a model, and tabulating it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.phones import (
    NOISE_PHONE,
    SENTENCE_END,
    SENTENCE_START,
    is_pause,
    spellings,
    without_position,
)
from asrdnn.progress import counted, log

MAX_ORDER = 4
MAX_ENTRIES = 100_000_000  # in a table of `Histories`
NEVER = -99 * math.log(10)  # ARPA's logarithm of zero

Phones = tuple[str, ...]
Entry = tuple[Phones, float, float]  # an n-gram, its log probability and its back-off weight

_MARKS = (SENTENCE_START, SENTENCE_END)
_MOST_FOREIGN_SYMBOLS = 500
_ENOUGH_SHARED = 2 / 3  # unrelated alphabets share up to 60%: most of their consonants


@dataclass(frozen=True, eq=False)
class NGram:
    """A back-off model as ARPA stores it, in natural logarithms."""

    ngrams: dict[Phones, float]
    backoffs: dict[Phones, float]

    @cached_property
    def order(self) -> int:
        return max(map(len, self.ngrams))

    def __contains__(self, phone: str) -> bool:
        return (phone,) in self.ngrams

    def entries(self) -> Iterator[Entry]:
        return ((each, value, self.backoffs.get(each, 0)) for each, value in self.ngrams.items())

    def log_probability(self, history: Sequence[str], phone: str) -> float:
        context, total = tuple(history[max(len(history) - self.order + 1, 0) :]), 0.0
        while context and (*context, phone) not in self.ngrams:
            total += self.backoffs.get(context, 0.0)
            context = context[1:]
        return total + self.ngrams[(*context, phone)]


def estimate_ngram(sentences: Iterable[Sequence[str]], phones: Sequence[str], order: int) -> NGram:
    """Interpolated Witten-Bell over add-one unigrams, so that every phone may follow any."""
    followers: dict[Phones, Counter[str]] = defaultdict(Counter)
    counts = Counter([*phones, SENTENCE_END])
    for sentence in sentences:
        marked = (SENTENCE_START, *sentence, SENTENCE_END)
        counts.update(marked[1:])
        for length in range(1, order):
            for end in range(length, len(marked)):
                followers[marked[end - length : end]][marked[end]] += 1
    shares: dict[Phones, float] = {(phone,): n / counts.total() for phone, n in counts.items()}
    backoffs = {}
    for history in sorted(followers, key=len):
        seen = followers[history]
        total = seen.total() + len(seen)
        backoffs[history] = math.log(len(seen) / total)
        for phone, count in seen.items():
            shares[(*history, phone)] = (count + len(seen) * shares[(*history[1:], phone)]) / total
    ngrams = {ngram: math.log(share) for ngram, share in shares.items()}
    return NGram({(SENTENCE_START,): NEVER} | ngrams, backoffs)


def for_phones(
    lm: NGram, phones: Sequence[str], silence: str, name: str = "the language model"
) -> NGram:
    """`lm` over an acoustic model's phones, as that spells them. Messages call it `name`."""
    symbols = [ngram[0] for ngram in lm.ngrams if len(ngram) == 1 and ngram[0] not in _MARKS]
    meanings = _meanings(symbols, phones, silence)
    covered = {phone for own in meanings.values() for phone in own}
    spoken = [phone for phone in phones if phone not in (silence, NOISE_PHONE)]
    lacking = [phone for phone in spoken if phone not in covered]
    foreign = [symbol for symbol in symbols if symbol not in meanings and symbol.lower() != "<unk>"]
    if (
        len(foreign) > _MOST_FOREIGN_SYMBOLS
        or len(lacking) == len(spoken)
        or (
            len(meanings) <= _ENOUGH_SHARED * (len(meanings) + len(foreign))
            and len(spoken) - len(lacking) <= _ENOUGH_SHARED * len(spoken)
        )
    ):
        theirs, ours = (" ".join(each[:8]) for each in (foreign or symbols, lacking or spoken))
        raise AsrdnnError(
            f"{name} is over words or another phone set: it has {theirs}, and the acoustic model "
            f"has {ours}. Give an ARPA file over the acoustic model's phones"
        )
    if lacking:
        log.warning(
            f"warning: {name} lacks {counted(len(lacking), 'phone')} of the acoustic model, which "
            f"will never be recognised: {' '.join(lacking)}"
        )
    return _respelled(lm, meanings | {mark: (mark,) for mark in _MARKS if mark in lm})


def _meanings(symbols: Collection[str], phones: Collection[str], silence: str) -> dict[str, Phones]:
    """The phones that each symbol means. `AH0_B` may be `ah`, and `ah` both `AH0` and `AH1`."""
    meanings: dict[str, Phones] = {}
    own, unstressed = spellings(symbols, phones), spellings(phones, symbols)
    for symbol in symbols:
        if symbol in own:
            meanings[symbol] = (own[symbol],)
        elif is_pause(without_position(symbol)):
            meanings[symbol] = (silence,)
        elif stressed := tuple(phone for phone in phones if unstressed.get(phone) == symbol):
            meanings[symbol] = stressed
    return meanings


def _respelled(lm: NGram, meanings: dict[str, Phones]) -> NGram:
    """A symbol that stands for several phones shares its probability equally among them."""
    known = NGram(
        *(
            {ngram: value for ngram, value in table.items() if meanings.keys() >= set(ngram)}
            for table in (lm.ngrams, lm.backoffs)
        )
    )
    first_with = {own: symbol for symbol, own in reversed(meanings.items())}
    if len(first_with) < len(meanings):
        known = _merged(known, {symbol: first_with[own] for symbol, own in meanings.items()})
    ngrams = {
        spelling: value - math.log(len(meanings[ngram[-1]]))
        for ngram, value in known.ngrams.items()
        for spelling in product(*map(meanings.__getitem__, ngram))
    }
    backoffs = {
        spelling: value
        for history, value in known.backoffs.items()
        for spelling in product(*map(meanings.__getitem__, history))
    }
    return NGram(ngrams, backoffs)


def _merged(lm: NGram, into: dict[str, str]) -> NGram:
    """Symbols that become one add their probabilities. Histories that become one are averaged,
    each by its own probability, and the back-off weights are found again.
    """
    variants = {new: [old for old in into if into[old] == new] for new in into.values()}
    histories: dict[Phones, set[Phones]] = defaultdict(set)
    followers: dict[Phones, set[str]] = defaultdict(set)
    for ngram in lm.ngrams:
        history = tuple(into[symbol] for symbol in ngram[:-1])
        histories[history].add(ngram[:-1])
        followers[history].add(into[ngram[-1]])

    def chance(history: Phones) -> float:
        steps = [(history[:n], each) for n, each in enumerate(history) if each != SENTENCE_START]
        return math.exp(sum(lm.log_probability(*step) for step in steps)) or math.exp(NEVER)

    ngrams, backoffs = dict[Phones, float](), dict[Phones, float]()
    for length in range(lm.order):
        shorter = NGram(dict(ngrams), dict(backoffs))
        for history in (each for each in histories if len(each) == length):
            chances = {old: chance(old) for old in sorted(histories[history])}
            left = left_in_shorter = 1.0
            for symbol in sorted(followers[history]):
                share = sum(
                    weight * math.exp(lm.log_probability(old, variant))
                    for old, weight in chances.items()
                    for variant in variants[symbol]
                ) / sum(chances.values())
                ngrams[(*history, symbol)] = math.log(share) if share else NEVER
                if history:
                    left -= share
                    left_in_shorter -= math.exp(shorter.log_probability(history[1:], symbol))
            if history:
                backoffs[history] = math.log(max(left, 1e-9) / max(left_in_shorter, 1e-9))
    return NGram(ngrams, backoffs)


@dataclass(frozen=True)
class Histories:
    """An n-gram as tables that a search can index.

    Back-off is worked out, so a phone has exactly one probability after each history.
    """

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
