"""Kaldi's `tree`: which network output each state of a phone has, among which neighbours."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.binary import HEADER, BinaryReader
from asrdnn.textfiles import read_bytes

PDF_CLASS = -1  # the key that asks about the state; the others are places in the window of phones
Sets = dict[int, frozenset[int]]  # the values that each key may have


class _Question(NamedTuple):
    key: int
    branches: "list[tuple[set[int], _Node]]"
    otherwise: "_Node"


_Node: TypeAlias = _Question | int | None


@dataclass(frozen=True)
class Tree:
    width: int  # of the window of phones
    centre: int
    root: _Node

    def leaves(self, sets: Sets) -> Iterator[tuple[int | None, Sets]]:
        """Each output that these values can reach, with those that reach it."""
        waiting = [(self.root, sets)]
        while waiting:
            node, sets = waiting.pop()
            if not isinstance(node, _Question):
                yield node, sets
                continue
            rest = sets[node.key]
            for values, child in [*node.branches, (set(rest), node.otherwise)]:
                if own := rest & values:
                    waiting.append((child, sets | {node.key: own}))
                    rest -= own


class _TextReader:
    def __init__(self, content: bytes) -> None:
        self._words = iter(content.split())

    def token(self) -> bytes:
        return next(self._words, b"")

    def integer(self) -> int:
        return int(self.token())

    def integers(self) -> list[int]:
        self.token()
        return list(map(int, iter(self.token, b"]")))


def _node(reader: BinaryReader | _TextReader, width: int) -> _Node:
    kind = reader.token()
    if kind in (b"NULL", b"CE"):
        return reader.integer() if kind == b"CE" else None
    if kind not in (b"TE", b"SE") or not PDF_CLASS <= (key := reader.integer()) < width:
        raise ValueError
    if kind == b"TE":
        size, _ = reader.integer(), reader.token()
        question = _Question(key, [({value}, _node(reader, width)) for value in range(size)], None)
    else:
        values, _ = set(reader.integers()), reader.token()
        question = _Question(key, [(values, _node(reader, width))], _node(reader, width))
    if reader.token() not in (b")", b"}"):
        raise ValueError
    return question


def read_tree(path: Path) -> Tree:
    content = read_bytes(path)
    reader = BinaryReader(content[2:]) if content.startswith(HEADER) else _TextReader(content)
    try:
        title, width, centre = reader.token(), reader.integer(), reader.integer()
        if (title, reader.token()) != (b"ContextDependency", b"ToPdf") or not 0 <= centre < width:
            raise ValueError
        return Tree(width, centre, _node(reader, width))
    except (ValueError, OverflowError, RecursionError, struct.error) as error:
        raise AsrdnnError(f"{path}: not a Kaldi tree; copy it again from its model") from error
