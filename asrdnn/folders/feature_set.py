"""The features of one data directory."""

import mmap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from asrdnn.arrays import Floats
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.cmvn import accumulate
from asrdnn.features.filterbank import speaker_cepstra
from asrdnn.features.framing import Framing
from asrdnn.filenames import FEATURES
from asrdnn.kaldi.archives import MATRIX_HEADER_BYTES, TWO_BYTE_HEADER
from asrdnn.kaldi.tables import read_table
from asrdnn.model.description import Description
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.settings import FeatureSettings


@dataclass(frozen=True)
class FeatureFacts:
    """`features.json`: how the features were made."""

    settings: FeatureSettings
    dims: int
    framing: Framing
    spans_audio: bool = True  # imported features may lack frames, such as the silent ones
    encoder: Encoder | None = None  # its features are many, so each takes two bytes and not four
    # For each copy at another speed, which only training reads: its original's id, and the speed.
    copies: dict[str, tuple[str, float]] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "FeatureFacts":
        try:
            return TypeAdapter(cls).validate_python(read_json(folder / FEATURES))
        except ValueError as error:
            raise DamagedFile(folder / FEATURES) from error

    def write(self, folder: Path) -> None:
        write_json(folder / FEATURES, TypeAdapter(FeatureFacts).dump_python(self, mode="json"))

    def fits(self, other: "FeatureFacts | Description") -> bool:
        """Whether this model, or one that was trained on those features, can take these."""
        settings = other.settings if isinstance(other, FeatureFacts) else other.features
        same = bool(self.settings.scp and settings.scp) or self.settings == settings
        shape = other.dims, other.framing, other.encoder
        return same and (self.dims, self.framing, self.encoder) == shape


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
    def open(cls, folder: Path, copies: bool = False) -> "FeatureSet":
        facts = FeatureFacts.read(folder)
        index, counts, speakers = (
            read_table(folder / name) for name in ("feats.scp", "utt2num_frames", "utt2spk")
        )
        index = {key: at for key, at in index.items() if copies or key not in facts.copies}
        header, value = (TWO_BYTE_HEADER.size, 2) if facts.encoder else (MATRIX_HEADER_BYTES, 4)
        try:
            offsets = [int(at.rpartition(":")[2]) + header for at in index.values()]
            lengths = [int(counts[key]) for key in index]
            with (folder / "feats.ark").open("rb") as stream:
                content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            ends = np.add(offsets, value * facts.dims * np.array(lengths))
            if ends[np.flatnonzero(lengths)].max() > len(content):
                raise ValueError
            return cls(facts, list(index), [speakers[k] for k in index], content, offsets, lengths)
        except (ValueError, KeyError) as error:
            raise AsrdnnError(
                f"{folder}: its tables do not fit its archive; make the features again"
            ) from error

    @property
    def dims(self) -> int:
        return self.facts.dims

    @property
    def bins(self) -> int:
        settings = self.facts.settings
        return settings.bins if self.facts.encoder else self.dims // (settings.deltas + 1)

    def code(self, index: int) -> tuple[float, float]:
        """Of a two-byte matrix: the value of code 0, and of one step."""
        if not self.lengths[index]:
            return 0.0, 1.0
        start = self.offsets[index] - TWO_BYTE_HEADER.size
        lowest, span = TWO_BYTE_HEADER.unpack_from(self.content, start)
        return lowest, span / 65_535

    def matrix(self, index: int, columns: int | None = None) -> Floats:
        count, kind = self.lengths[index] * self.dims, "<u2" if self.facts.encoder else "<f4"
        stored = np.frombuffer(self.content, kind, count, self.offsets[index] if count else 0)
        values: Floats = stored.reshape(-1, self.dims)[:, :columns]
        if not self.facts.encoder:
            return values
        lowest, step = self.code(index)
        return values.astype(np.float32) * step + lowest

    def matrices(self) -> Iterator[Floats]:
        return map(self.matrix, range(len(self.keys)))

    def statics(self) -> Iterator[Floats]:
        """Each matrix without its deltas, and without an encoder's outputs."""
        return (self.matrix(index, self.bins) for index in range(len(self.keys)))

    @cached_property
    def places(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @cached_property
    def length_of(self) -> dict[str, int]:
        return dict(zip(self.keys, self.lengths, strict=True))

    @cached_property
    def speaker_of(self) -> dict[str, str]:
        return dict(zip(self.keys, self.speakers, strict=True))

    @cached_property
    def speakers_places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {speaker: [] for speaker in sorted(set(self.speakers))}
        for index, speaker in enumerate(self.speakers):
            places[speaker].append(index)
        return places

    def cepstra(self) -> Callable[[str], Floats]:

        return speaker_cepstra(
            self.speaker_of, lambda key: self.matrix(self.places[key], self.bins)
        )

    def speaker_statistics(self, known: Mapping[str, Floats] | None = None) -> dict[str, Floats]:
        """Those of the `known` speakers are not computed again."""
        known, found = known or {}, dict[str, Floats]()
        for speaker, matrix in zip(self.speakers, self.matrices(), strict=True):
            if speaker not in known:
                found[speaker] = found.get(speaker, 0) + accumulate(matrix)
        return {**known, **found}
