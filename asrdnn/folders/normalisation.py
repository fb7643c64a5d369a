"""The statistics that features are normalised by, and a set's frames once they are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.cmvn import mean_and_scale, normalise
from asrdnn.features.fmllr import Background, speaker_cepstra
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.files import BACKGROUND, CMVN
from asrdnn.kaldi.archives import read_matrices
from asrdnn.settings import NormaliseSettings

if TYPE_CHECKING:
    from asrdnn.features.frames import Frames

GLOBAL = "global"


def each_speakers_cepstra(
    features: FeatureSet, statistics: Mapping[str, Floats]
) -> Iterator[Floats]:
    """For fMLLR, in the order of the speakers' names."""
    places = defaultdict(list)
    for index, speaker in enumerate(features.speakers):
        places[speaker].append(index)
    for speaker in sorted(places):
        own = (normalise(features.matrix(n), statistics[speaker]) for n in places[speaker])
        yield speaker_cepstra(own, features.bins)


@dataclass(frozen=True)
class Normalisation:
    settings: NormaliseSettings
    statistics: Floats  # of all the training features
    speakers: Mapping[str, Floats] | None = None  # of the training speakers
    background: Background | None = None  # for fMLLR

    @classmethod
    def read(cls, folder: Path) -> "Normalisation":
        settings = NormaliseSettings(**read_json(folder / CMVN))
        statistics = read_matrices(folder / "global.ark")[GLOBAL]
        background = (
            Background(**load_file(folder / BACKGROUND)) if settings.cmvn == "fmllr" else None
        )
        return cls(settings, statistics, read_matrices(folder / "speakers.ark"), background)

    def frames(self, features: FeatureSet) -> "Frames":
        from asrdnn.features.frames import Frames

        if self.statistics.shape != (2, features.dims + 1):
            raise AsrdnnError("the CMVN statistics are of other features: compute them again")
        statistics = dict.fromkeys(features.speakers, self.statistics)
        if self.settings.cmvn != "global":
            statistics = features.speaker_statistics(self.speakers)
        number = {speaker: index for index, speaker in enumerate(sorted(set(features.speakers)))}
        norms = [mean_and_scale(statistics[speaker]) for speaker in number]
        means, scales = map(np.array, zip(*norms, strict=True))
        speakers = np.array([number[speaker] for speaker in features.speakers])
        content = np.frombuffer(features.content, np.uint8)
        starts = np.cumsum([0, *features.lengths])
        codes = None
        if features.facts.encoder:
            codes = np.array(list(map(features.code, range(len(features.keys)))), np.float32)
        frames = Frames(content, np.array(features.offsets), starts, speakers, means, scales, codes)
        if not self.background:
            return frames
        cepstra = each_speakers_cepstra(features, statistics)
        maps = np.array([self.background.adaptation(own, features.bins) for own in cepstra])
        return replace(frames, adaptations=maps)
