"""The statistics that features are normalised by, and a set's frames once they are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from asrdnn.alignment.fmllr import (
    FEWEST_ALIGNED_FRAMES,
    SPEAKER_FRAMES,
    Adapter,
    Aligned,
    with_adapted,
)
from asrdnn.arrays import Floats, Ints, joined
from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.cmvn import mean_and_scale
from asrdnn.features.splicing import Frames
from asrdnn.filenames import ADAPTER, CMVN, TRANSFORMS
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import read_matrices
from asrdnn.progress import progress
from asrdnn.settings import NormaliseSettings

ADAPTER_FRAMES = 1_500_000  # which are held in memory


@dataclass(frozen=True)
class Normalisation:
    settings: NormaliseSettings
    statistics: Floats  # of all the training features
    adapter: Adapter | None = None
    # Of the training speakers: their statistics, and their fMLLR transforms.
    speakers: Mapping[str, Floats] = field(default_factory=dict)
    transforms: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, adapted: bool = True) -> "Normalisation":
        """Without `adapted`, it leaves out any fMLLR."""
        settings = NormaliseSettings(**read_json(folder / CMVN))
        statistics = read_matrices(folder / "global.ark")["global"]
        plain = cls(settings, statistics, None, read_matrices(folder / "speakers.ark"))
        if not (adapted and settings.adapts):
            return plain
        adapter = Adapter(**load_file(folder / ADAPTER))
        return replace(plain, adapter=adapter, transforms=read_matrices(folder / TRANSFORMS))

    def for_other_speakers(self) -> "Normalisation":
        return Normalisation(self.settings, self.statistics, self.adapter)

    def frames(self, features: FeatureSet, scratch: Path | None = None) -> Frames:
        """The adapted frames of a large set wait in a file in `scratch`."""
        plain, adapter, bins = self._normalised(features), self.adapter, features.bins
        if not adapter:
            return plain
        transforms = self._transforms(adapter, plain, features, {})

        def adapted() -> Iterator[Floats]:
            for index, speaker in enumerate(features.speakers):
                yield with_adapted(
                    plain.utterance(index), bins, self.settings, adapter, transforms[speaker]
                )

        values = joined(adapted(), np.float32, scratch)
        return Frames.laid_out(values.reshape(len(plain), -1), features.lengths)

    def train_adapter(
        self, features: FeatureSet, states: Mapping[str, Ints], inventory: Inventory
    ) -> Adapter:
        frames = self._normalised(features)
        known = sorted({features.speaker_of[key] for key in states})
        some = known[:: 1 + min(len(frames), len(known) * SPEAKER_FRAMES) // ADAPTER_FRAMES]
        aligned = [_aligned(frames, features, states, speaker) for speaker in some]
        dims = self.settings.adapted_dims(features.bins)
        return Adapter.train(aligned, inventory.size, inventory.outputs(inventory.silence), dims)

    def transforms_by(
        self, adapter: Adapter, features: FeatureSet, states: Mapping[str, Ints]
    ) -> dict[str, Floats]:
        """Each speaker's. It is estimated from their `states`, if there are enough."""
        return self._transforms(adapter, self._normalised(features), features, states)

    def _transforms(
        self, adapter: Adapter, frames: Frames, features: FeatureSet, states: Mapping[str, Ints]
    ) -> dict[str, Floats]:
        found = dict(self.transforms)
        new = [speaker for speaker in features.speakers_places if speaker not in found]
        for speaker in progress(new, "fMLLR", "speaker"):
            aligned = _aligned(frames, features, states, speaker)
            if sum(len(own) for _, own in aligned) >= FEWEST_ALIGNED_FRAMES:
                found[speaker] = adapter.aligned_transform(aligned)
            else:
                utterances = map(frames.utterance, features.speakers_places[speaker])
                found[speaker] = adapter.transform(x[:, : features.bins] for x in utterances)
        return found

    def _normalised(self, features: FeatureSet) -> Frames:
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
        return Frames(content, np.array(features.offsets), starts, speakers, means, scales, codes)


def _aligned(
    frames: Frames, features: FeatureSet, states: Mapping[str, Ints], speaker: str
) -> list[Aligned]:
    found, left = [], SPEAKER_FRAMES
    for index in features.speakers_places[speaker]:
        if left and features.keys[index] in states:
            own = states[features.keys[index]][:left]
            found.append((frames.utterance(index)[:left, : features.bins].copy(), own))
            left -= len(own)
    return found
