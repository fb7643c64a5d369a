"""CMU Sphinx's general trigram of US English, from its package, pruned to a size that compiles."""

import math
from collections.abc import Callable, Container, Iterator
from importlib import metadata
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from asrdnn.arrays import Floats, Ints
from asrdnn.atomic import write_text
from asrdnn.cache import cached
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import WORD_LM
from asrdnn.lm.arpa import format_entries
from asrdnn.lm.ngram import Entry
from asrdnn.phones import SENTENCE_END, SENTENCE_START

NAME = "PocketSphinx's English trigram"
WORDS = 40_000
LONGER_NGRAMS = 500_000

TRIE = "en-us.lm.bin"
_HEADER = b"Trie Language Model\x03"
_LOG_BASE = math.log(1.0001)
_BINS = 16  # bits, which choose a value from a table


class Level(NamedTuple):
    """The n-grams of one length, in natural logarithms."""

    words: Ints  # (n-grams, length)
    value: Floats
    backoff: Floats
    shorter: Ints  # the row, one level down, of the n-gram without its first word


def sphinx_file(name: str) -> Path:
    """One of the files of US English in the `pocketsphinx` package."""
    package = metadata.distribution("pocketsphinx")
    return Path(str(package.locate_file(f"pocketsphinx/model/en-us/{name}")))


def english_lm(dictionary: Callable[[], Container[str]]) -> Path:
    """An ARPA file over the package's dictionary, which is written to the cache on first use."""

    def write(folder: Path) -> None:
        words, levels = read_trie(sphinx_file(TRIE))
        kept = pruned(words, levels, dictionary(), WORDS, LONGER_NGRAMS)
        write_text(folder / WORD_LM, format_entries(entries_of(words, kept), decimals=3))

    key = [metadata.version("pocketsphinx"), WORDS, LONGER_NGRAMS]
    return cached("english_lm", key, write) / WORD_LM


def read_trie(path: Path) -> tuple[list[str], list[Level]]:
    """The trie leads from an n-gram's last word to its first. PocketSphinx's own ARPA writer
    crashes on this file, whose header counts a few more bigrams than it holds.
    """
    with path.open("rb") as stream:
        if stream.read(len(_HEADER)) != _HEADER:
            raise AsrdnnError(f"{path} is not the trigram that was expected; give one with --lm")
        size, pairs, triples, _ = np.fromfile(stream, "<u4", 4).tolist()
        values, backoffs, last_values = np.fromfile(stream, "<f4", 3 << _BINS).reshape(3, -1)
        first = np.fromfile(stream, "<f4,<f4,<u4", size + 1)
        widths = [size.bit_length(), _BINS, _BINS, triples.bit_length()]
        before, backoff, value, children = _fields(stream, pairs + 1, widths)
        earliest, last_value = _fields(stream, triples + 1, widths[:2])
        words = stream.read()[4:].decode().split("\0")[:size]
    levels = [Level(np.arange(size)[:, None], first["f0"][:-1], first["f1"][:-1], np.arange(0))]
    for starts, word, own, weights in (
        (first["f2"], before, values[value], backoffs[backoff]),
        (
            children[: first["f2"][-1] + 1],
            earliest,
            last_values[last_value],
            np.zeros(len(earliest)),
        ),
    ):
        shorter = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        used = slice(len(shorter))
        ngrams = np.column_stack([word[used], levels[-1].words[shorter]])
        levels.append(Level(ngrams, own[used], weights[used], shorter))
    return words, [
        each._replace(value=each.value * _LOG_BASE, backoff=each.backoff * _LOG_BASE)
        for each in levels
    ]


def _fields(stream: BinaryIO, count: int, widths: list[int]) -> list[Ints]:
    """The columns of `count` records of packed bits."""
    packed = stream.read((count * sum(widths) + 7) // 8 + 8)
    from_each_byte: Ints = np.ndarray(len(packed) - 7, "<i8", packed, strides=(1,))
    columns, bit = [], np.arange(count) * sum(widths)
    for width in widths:
        columns.append(from_each_byte[bit >> 3] >> (bit & 7) & (1 << width) - 1)
        bit += width
    return columns


def pruned(
    words: list[str], levels: list[Level], known: Container[str], size: int, longer: int
) -> list[Level]:
    """The commonest `known` words, and about so many of the n-grams that say the most about them.

    Seymore and Rosenfeld's measure: an n-gram's probability times its gain over backing off.
    """
    ones, twos, threes = levels
    common = np.array([word in known or word == SENTENCE_END for word in words])
    common &= ones.value >= np.sort(ones.value[common])[-size]
    start = words.index(SENTENCE_START)
    common[start] = True
    chance = ones.value.copy()
    chance[start] = chance[words.index(SENTENCE_END)]
    keys = twos.words @ [1, len(words)]
    by_key = np.argsort(keys)
    wanted = threes.words[:, :2] @ [1, len(words)]
    pair = by_key[np.searchsorted(keys, wanted, sorter=by_key).clip(max=len(keys) - 1)]
    histories, kept = [twos.words[:, 0], pair], [common]
    worths = []
    for below, level, history in zip(levels, levels[1:], histories, strict=False):
        chance = chance[history] + level.value
        gain = level.value - below.backoff[history] - below.value[level.shorter]
        worths.append(np.exp(chance) * np.abs(gain) * common[level.words].all(1))
    worths[1] *= keys[pair] == wanted
    least = np.sort(np.concatenate(worths))[-longer]
    kept += [(worth >= least) & (worth > 0) for worth in worths]
    kept[1][pair[kept[2]]] = kept[1][threes.shorter[kept[2]]] = True
    ones = ones._replace(value=ones.value - np.log(np.exp(ones.value[common]).sum()))
    result = [ones, twos, threes]
    for n, history in enumerate(histories):  # what is not listed shares what is left
        below, level, own = result[n], result[n + 1], kept[n + 1]
        left, left_below = (
            (1 - np.bincount(history[own], np.exp(each[own]), len(below.value))).clip(1e-6)
            for each in (level.value, below.value[level.shorter])
        )
        result[n] = below._replace(backoff=np.log(left / left_below))
    return [
        Level(level.words[own], level.value[own], level.backoff[own], np.arange(0))
        for level, own in zip(result, kept, strict=True)
    ]


def entries_of(words: list[str], levels: list[Level]) -> Iterator[Entry]:
    for level in levels:
        ngrams = map(tuple, np.array(words, object)[level.words].tolist())
        yield from zip(ngrams, level.value.tolist(), level.backoff.tolist(), strict=True)
