"""The features of one data directory, and their normalisation."""

import mmap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter

from asrdnn.arrays import Floats
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.cmvn import accumulate, mean_and_scale
from asrdnn.features.framing import Framing
from asrdnn.folders.files import CMVN, FEATURES
from asrdnn.kaldi.archives import MATRIX_HEADER_BYTES, read_matrices
from asrdnn.kaldi.tables import read_table
from asrdnn.settings import FeatureSettings, NormaliseSettings

if TYPE_CHECKING:
    from asrdnn.features.frames import Frames

GLOBAL = "global"


@dataclass(frozen=True)
class FeatureFacts:
    """`features.json`: how the features were made."""

    settings: FeatureSettings
    dims: int
    framing: Framing
    spans_audio: bool = True  # imported features may lack frames, such as the silent ones

    @classmethod
    def read(cls, folder: Path) -> "FeatureFacts":
        try:
            return TypeAdapter(cls).validate_python(read_json(folder / FEATURES))
        except ValueError as error:
            raise DamagedFile(folder / FEATURES) from error

    def write(self, folder: Path) -> None:
        write_json(folder / FEATURES, TypeAdapter(FeatureFacts).dump_python(self, mode="json"))

    def fits(self, settings: FeatureSettings, dims: int, framing: Framing) -> bool:
        """Whether a model that was trained on such features can take these."""
        imported = self.settings.scp and settings.scp
        same = bool(imported) or self.settings == settings
        return same and (self.dims, self.framing) == (dims, framing)


@dataclass(frozen=True)
class FeatureSet:
    """Memory-mapped, in the order of its tables."""

    facts: FeatureFacts
    keys: list[str]
    speakers: list[str]
    content: mmap.mmap
    offsets: list[int]
    lengths: list[int]

    @classmethod
    def open(cls, folder: Path) -> "FeatureSet":
        facts = FeatureFacts.read(folder)
        index, counts, speakers = (
            read_table(folder / name) for name in ("feats.scp", "utt2num_frames", "utt2spk")
        )
        try:
            offsets = [int(at.rpartition(":")[2]) + MATRIX_HEADER_BYTES for at in index.values()]
            lengths = [int(counts[key]) for key in index]
            with (folder / "feats.ark").open("rb") as stream:
                content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            if np.max(np.add(offsets, 4 * facts.dims * np.array(lengths))) > len(content):
                raise ValueError
            return cls(facts, list(index), [speakers[k] for k in index], content, offsets, lengths)
        except (ValueError, KeyError) as error:
            raise AsrdnnError(
                f"{folder}: its tables do not fit its archive; make the features again"
            ) from error

    @property
    def dims(self) -> int:
        return self.facts.dims

    def matrix(self, index: int) -> Floats:
        count = self.lengths[index] * self.dims
        return np.frombuffer(self.content, "<f4", count, self.offsets[index]).reshape(-1, self.dims)

    def matrices(self) -> Iterator[Floats]:
        return map(self.matrix, range(len(self.keys)))

    def statics(self) -> Iterator[Floats]:
        """Each matrix without its deltas."""
        width = self.dims // (self.facts.settings.deltas + 1)
        return (matrix[:, :width] for matrix in self.matrices())

    def speaker_statistics(self, known: Mapping[str, Floats] | None = None) -> dict[str, Floats]:
        """Those of the `known` speakers are not computed again."""
        known, found = known or {}, dict[str, Floats]()
        for speaker, matrix in zip(self.speakers, self.matrices(), strict=True):
            if speaker not in known:
                found[speaker] = found.get(speaker, 0) + accumulate(matrix)
        return {**known, **found}


@dataclass(frozen=True)
class Normalisation:
    settings: NormaliseSettings
    statistics: Floats  # of all the training features
    speakers: Mapping[str, Floats] | None = None  # of the training speakers

    @classmethod
    def read(cls, folder: Path) -> "Normalisation":
        settings = NormaliseSettings(**read_json(folder / CMVN))
        statistics = read_matrices(folder / "global.ark")[GLOBAL]
        return cls(settings, statistics, read_matrices(folder / "speakers.ark"))

    def frames(self, features: FeatureSet) -> "Frames":
        from asrdnn.features.frames import Frames

        if self.statistics.shape != (2, features.dims + 1):
            raise AsrdnnError("the CMVN statistics are of other features: compute them again")
        statistics = dict.fromkeys(features.speakers, self.statistics)
        if self.settings.cmvn == "speaker":
            statistics = features.speaker_statistics(self.speakers)
        norms = {speaker: mean_and_scale(statistics[speaker]) for speaker in set(features.speakers)}
        means, scales = (
            np.array([norms[speaker][part] for speaker in features.speakers]) for part in (0, 1)
        )
        content = np.frombuffer(features.content, np.uint8)
        starts = np.cumsum([0, *features.lengths])
        return Frames(content, np.array(features.offsets), starts, means, scales)
