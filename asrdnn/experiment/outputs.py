"""Reading back what the shared stages wrote."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json
from asrdnn.corpus.phones import ScoringRule
from asrdnn.experiment.job import Job
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import MATRIX_HEADER_BYTES, read_matrices
from asrdnn.kaldi.tables import read_table
from asrdnn.settings import Config

EPOCHS = "epochs.csv"
GLOBAL = "global"
STACK = "stack.safetensors"


def scoring_rule(data: Path) -> ScoringRule:
    facts = read_json(data / "corpus.json")
    return ScoringRule(facts["scoring"], facts["silence"])


def read_inventory(alignments: Path) -> Inventory:
    return Inventory(**read_json(alignments / "inventory.json"))


@dataclass(frozen=True)
class FeatureSet:
    """One set of stage 1, memory-mapped, in the order of its tables."""

    keys: list[str]
    speakers: list[str]
    content: mmap.mmap
    offsets: list[int]
    lengths: list[int]
    dims: int

    @classmethod
    def open(cls, job: Job, subset: str) -> "FeatureSet":
        folder = job.inputs["features"]
        index = read_table(folder / subset / "feats.scp")
        lengths = read_table(folder / subset / "utt2num_frames")
        speakers = read_table(job.inputs["prepare"] / subset / "utt2spk")
        with (folder / subset / "feats.ark").open("rb") as stream:
            content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        return cls(
            list(index),
            [speakers[key] for key in index],
            content,
            [int(entry.rpartition(":")[2]) + MATRIX_HEADER_BYTES for entry in index.values()],
            [int(lengths[key]) for key in index],
            read_json(folder / "features.json")["dims"],
        )

    def matrix(self, index: int) -> Floats:
        count = self.lengths[index] * self.dims
        return np.frombuffer(self.content, "<f4", count, self.offsets[index]).reshape(-1, self.dims)

    def matrices(self) -> Iterator[Floats]:
        return map(self.matrix, range(len(self.keys)))


def training_statistics(job: Job) -> Floats:
    return read_matrices(job.inputs["normalise"] / "global.ark")[GLOBAL]


def applied_config(job: Job) -> Config:
    """The job's settings, with the `scarce` ones in their places if its training set is short."""
    lengths = read_table(job.inputs["features"] / "train" / "utt2num_frames")
    return job.config.for_training_set(sum(map(int, lengths.values())))
