"""`training.json`: what a model heard in training, so that a PER can say when it is flattered.

It holds hashes of the speakers' ids and a coarse outline of each utterance, and no speech.
"""

import base64
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.atomic import DamagedFile, read_json, write_json
from asrdnn.filenames import TRAINING
from asrdnn.fingerprints import digest_of
from asrdnn.folders.feature_set import FeatureSet

# How two caveats begin.
OUTSIDE_AUDIO, OUTSIDE_TEXT = "outside audio", "outside text"
RATE_LOWERED = "rate lowered after training diverged"

_STRETCHES, _BANDS = 32, 4
_SAME = 0.995  # a correlation that survives a change of level or format, and not a second take
_FRAME_SLACK = 2


def outline(features: Floats) -> str:
    """The count of frames, and the mean of each band in each stretch of time."""
    if len(features) < 2:
        return "0:"
    bands = np.array_split(features, min(_BANDS, features.shape[1]), 1)
    edges, frames = np.linspace(0, len(features), _STRETCHES + 1), np.arange(len(features) + 1)
    sums = [np.cumsum([0, *band.mean(1, dtype=np.float64)]) for band in bands]
    means = np.diff([np.interp(edges, frames, each) for each in sums])
    means -= means.mean(1, keepdims=True)
    scaled = np.round(127 * means / max(np.abs(means).max(), 1e-6)).astype(np.int8)
    return f"{len(features)}:{base64.b64encode(scaled.tobytes()).decode()}"


def _parsed(text: str) -> tuple[int, Floats]:
    frames, _, encoded = text.partition(":")
    values = np.frombuffer(base64.b64decode(encoded), np.int8).astype(np.float32)
    return int(frames), values / max(float(np.linalg.norm(values)), 1)


def _hashed(speaker: str) -> str:
    return digest_of(speaker)[:12]


@dataclass(frozen=True)
class TrainingSpeech:
    speakers: list[str] = field(default_factory=list)
    utterances: list[str] = field(default_factory=list)
    outside_audio: list[str] = field(default_factory=list)  # how any came in, in a few words
    left_out: list[str] = field(default_factory=list)  # caveats: what training did not do as asked
    misfits: list[str] = field(default_factory=list)  # digests of texts that did not fit, dev's too

    @classmethod
    def of(cls, features: FeatureSet) -> "TrainingSpeech":
        speakers = sorted(set(map(_hashed, features.speakers)))
        return cls(speakers, list(map(outline, features.statics())))

    @classmethod
    def read(cls, model: Path) -> "TrainingSpeech | None":
        if not (model / TRAINING).exists():
            return None
        try:
            return cls(**read_json(model / TRAINING))
        except TypeError as error:
            raise DamagedFile(model / TRAINING) from error

    def write(self, model: Path) -> None:
        write_json(model / TRAINING, asdict(self))

    def with_also(self, other: "TrainingSpeech") -> "TrainingSpeech":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingSpeech(*(list(dict.fromkeys([*mine, *theirs])) for mine, theirs in parts))

    def count_in(self, outlines: Iterable[str]) -> int:
        """How many of these utterances it heard."""
        by_length = defaultdict(list)
        for frames, values in map(_parsed, self.utterances):
            by_length[frames, len(values)].append(values)
        stacked = {shape: np.array(each) for shape, each in by_length.items()}
        count = 0
        for frames, values in map(_parsed, outlines):
            near = [(frames + off, len(values)) for off in range(-_FRAME_SLACK, _FRAME_SLACK + 1)]
            count += any((stacked[n] @ values).max() > _SAME for n in near if n in stacked)
        return count

    def covers(self, other: "TrainingSpeech | None") -> bool:
        """Whether `other` is known to have heard nothing but this audio."""
        if other is None or other.outside_audio:
            return False
        rest = set(other.utterances) - set(self.utterances)
        return self.count_in(rest) == len(rest)

    def caveats(self, test: "TrainingSpeech") -> list[str]:
        lines = []
        if shared := self.count_in(test.utterances):
            lines.append(f"{shared} of {len(test.utterances)} utterances are also in training")
        if known := len(set(self.speakers) & set(test.speakers)):
            whose = f"{known} of {len(test.speakers)} speakers were"
            lines.append(
                f"{'the speaker was' if len(test.speakers) == 1 else whose} heard in training"
            )
        return lines + self.left_out + [f"{OUTSIDE_AUDIO}: {how}" for how in self.outside_audio]
