"""Kaldi's `final.mdl` and `tree`: the phone and the network output of each transition and state."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import read_bytes

HEADER = b"\0B"


class BinaryReader(io.BytesIO):
    def token(self) -> bytes:
        return b"".join(iter(lambda: self.read(1).strip(), b""))

    def integer(self) -> int:
        """A size byte, then four bytes. A float that is not needed can be passed over by it."""
        return int(struct.unpack("<xi", self.read(5))[0])

    def integers(self) -> list[int]:
        count = self.integer()
        return list(struct.unpack(f"<{count}i", self.read(4 * count)))


Tuple = tuple[int, int, int, int]  # phone, HMM state, forward pdf, self-loop pdf
Topology = dict[int, list[list[int]]]  # phone: for each HMM state, the states it leads to


@dataclass(frozen=True)
class TransitionModel:
    tuples: list[Tuple]
    pdf_of_transition: Ints  # ids count from 1, so entry 0 is -1

    @property
    def pdfs(self) -> int:
        return int(self.pdf_of_transition.max()) + 1


def _parse_binary(content: bytes) -> tuple[Topology, list[Tuple]]:
    reader = BinaryReader(content[2:])
    if (reader.token(), reader.token()) != (b"<TransitionModel>", b"<Topology>"):
        raise ValueError
    phones, entry_of_phone = reader.integers(), reader.integers()
    count = reader.integer()
    two_classes = count == -1
    entries = []
    for _ in range(reader.integer() if two_classes else count):
        states = []
        for _ in range(reader.integer()):
            reader.read(10 if two_classes else 5)
            states.append([reader.integer() for _ in range(2 * reader.integer())][::2])
        entries.append(states)
    _, kind = reader.token(), reader.token()
    width = {b"<Triples>": 3, b"<Tuples>": 4}[kind]
    rows = [[reader.integer() for _ in range(width)] for _ in range(reader.integer())]
    topology = {phone: entries[entry_of_phone[phone]] for phone in phones}
    return topology, [(row[0], row[1], row[2], row[-1]) for row in rows]


def _parse_text(content: bytes) -> tuple[Topology, list[Tuple]]:
    words = iter(content[: content.index(b"<LogProbs>")].split())
    topology: Topology = {}
    states: list[list[int]] = []
    for word in words:
        if word == b"<ForPhones>":
            states = []
            topology |= {int(phone): states for phone in iter(words.__next__, b"</ForPhones>")}
        elif word == b"<State>":
            states.append([])
        elif word == b"<Transition>":
            states[-1].append(int(next(words)))
        elif width := {b"<Triples>": 3, b"<Tuples>": 4}.get(word):
            rows = [[int(next(words)) for _ in range(width)] for _ in range(int(next(words)))]
            return topology, [(row[0], row[1], row[2], row[-1]) for row in rows]
    raise ValueError


def read_transition_model(path: Path) -> TransitionModel:
    content = read_bytes(path)
    try:
        topology, tuples = (_parse_binary if content.startswith(HEADER) else _parse_text)(content)
        pdfs = [
            loop_pdf if target == state else forward_pdf
            for phone, state, forward_pdf, loop_pdf in tuples
            for target in topology[phone][state]
        ]
        if min(pdfs) < 0 or max(pdfs) >= len(pdfs):
            raise ValueError
    except (ValueError, LookupError, StopIteration, OverflowError, struct.error) as error:
        raise AsrdnnError(
            f"{path}: not a Kaldi model that starts with a <TransitionModel>"
        ) from error
    return TransitionModel(tuples, np.array([-1, *pdfs]))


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
