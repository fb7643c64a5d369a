"""An n-gram of any size that stays on disk, and is only looked up."""

from array import array
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.cache import cached
from asrdnn.fingerprints import fingerprint
from asrdnn.lm.arpa import arpa_entries
from asrdnn.lm.ngram import NEVER
from asrdnn.phones import SENTENCE_END, SENTENCE_START
from asrdnn.progress import log, shown

_PARTS = ("keys", "values", "order")


def _key(words: Sequence[str]) -> int:
    """Case does not count."""
    return int.from_bytes(blake2b(" ".join(words).casefold().encode(), digest_size=8).digest())


def _index(arpa: Path, folder: Path) -> None:
    log.info(f"{shown(arpa)} is read once, and its index is kept in {folder}")
    keys, values, order = array("Q"), array("f"), 1
    for ngram, *own in arpa_entries(arpa, any_size=True):
        keys.append(_key(ngram))
        values.extend(own)
        order = max(order, len(ngram))
    hashes, table = np.frombuffer(keys, np.uint64), np.frombuffer(values, np.float32).reshape(-1, 2)
    places = np.lexsort((-table[:, 0], hashes))  # of "US" and "us", the likelier is found
    for name, part in zip(_PARTS, (hashes[places], table[places], np.array(order)), strict=True):
        np.save(folder / name, np.asarray(part))


class HashedNGram:
    """A history is a tuple of words. A word that the file lacks is `<unk>`, or its rarest word."""

    beam, width = 12.0, 200

    def __init__(self, arpa: Path) -> None:
        folder = cached("ngrams", fingerprint(arpa).sha256, lambda out: _index(arpa, out))
        self._keys, self._values, order = (np.load(folder / f"{n}.npy", "r") for n in _PARTS)
        self.memory, self.start = int(order) - 1, (SENTENCE_START,)
        some = self._values[:: len(self._values) // 100_000 + 1, 0]
        self._unknown = float(some[some > NEVER / 2].min())
        if (unknown := self._find(["<unk>"])) is not None and unknown[0] > NEVER / 2:
            self._unknown = float(unknown[0])

    def __contains__(self, word: str) -> bool:
        return self._find([word]) is not None

    def _find(self, words: Sequence[str]) -> Floats | None:
        key = np.uint64(_key(words))
        place = min(int(self._keys.searchsorted(key)), len(self._keys) - 1)
        return self._values[place] if self._keys[place] == key else None

    def _log_probability(self, ngram: tuple[str, ...]) -> float:
        if (found := self._find(ngram)) is not None:
            return float(found[0])
        if len(ngram) == 1:
            return self._unknown
        history = self._find(ngram[:-1])
        return (0 if history is None else float(history[1])) + self._log_probability(ngram[1:])

    def advance(
        self, steps: Sequence[tuple[tuple[str, ...], str | None]]
    ) -> list[tuple[float, tuple[str, ...]]]:
        ngrams = ((*history, word or SENTENCE_END)[-self.memory - 1 :] for history, word in steps)
        return [(-self._log_probability(ngram), ngram) for ngram in ngrams]
