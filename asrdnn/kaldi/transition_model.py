"""The start of a Kaldi `final.mdl`: which phone and network output each transition id means."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.binary import HEADER, BinaryReader
from asrdnn.textfiles import read_bytes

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
