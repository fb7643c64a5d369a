"""From recordings to a model's posteriors, piece by piece, whatever its front end."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.adapter import with_adapted
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.recording import Recording
from asrdnn.features import cmvn
from asrdnn.model.trained import TrainedModel
from asrdnn.recognition.conditions import Conditions, measure

PRIOR_FRAMES = 100
# A corpus's recordings lie within so much of its mean. Those are heard as the recipe hears them.
USUAL_DECIBELS = 10
_ONE_SPEAKERS_DECIBELS = 12
_IN_MEMORY_BYTES = 1 << 22


class PieceFrames(NamedTuple):
    """A piece's frames. They carry on from those of the piece before, with none left out."""

    part: int
    start: float  # seconds into the part
    end: float
    values: Floats


@dataclass(frozen=True)
class Listener:
    model: TrainedModel
    speaker: Floats | None = None  # statistics to normalise by, in place of each recording's own
    speaker_lacks: float | None = None  # decibels, in most of the speaker's recordings
    adaptation: Floats | None = None  # the speaker's fMLLR transform

    def for_speaker(self, recordings: Sequence[Recording]) -> "Listener":
        if self.model.description.normalise.cmvn == "global":
            return self
        lacking = [self.conditions([each]).lacking for each in recordings]
        known = [each for each in lacking if each is not None]
        pooled = Listener(self.model, None, median_low(known) if known else None)

        def features() -> Iterator[Floats]:
            for recording, own in zip(recordings, lacking, strict=True):
                yield from (each.values for each in self._features([recording], pooled._gain(own)))

        total = sum(map(cmvn.accumulate, features()), np.zeros_like(self.model.statistics))
        if not total[0, -1]:
            return pooled
        return replace(pooled, speaker=total, adaptation=self._adaptation(features(), total))

    def _adaptation(self, features: Iterable[Floats], statistics: Floats) -> Floats | None:
        if not self.model.adapter:
            return None
        normalised = (cmvn.normalise(each, statistics) for each in features)
        return self.model.adapter.transform(x[:, : self.model.description.bins] for x in normalised)

    def _as_trained(
        self, features: Floats, statistics: Floats, adaptation: Floats | None
    ) -> Floats:
        normalised, model = cmvn.normalise(features, statistics), self.model
        if model.adapter is None or adaptation is None:
            return normalised
        bins, settings = model.description.bins, model.description.normalise
        return with_adapted(normalised, bins, settings, model.adapter, adaptation)

    def conditions(self, parts: Sequence[Recording]) -> Conditions:
        return measure((piece for part in parts for piece in part.pieces()), self.model)

    def log_posteriors(
        self, parts: Sequence[Recording], found: Conditions
    ) -> Iterator[PieceFrames]:
        """`parts` are one speaker's, and are normalised together."""
        for frames in self._normalised(parts, self._gain(found.lacking)):
            yield frames._replace(values=self.model.log_posteriors(frames.values))

    def _gain(self, lacking: float | None) -> float:
        """A speaker's recordings get one gain, but for any that are far from the others."""
        usual = self.speaker_lacks
        if usual is not None and (lacking is None or abs(lacking - usual) < _ONE_SPEAKERS_DECIBELS):
            lacking = usual
        return 10 ** (lacking / 20) if lacking and abs(lacking) > USUAL_DECIBELS else 1

    def _normalised(self, parts: Sequence[Recording], gain: float) -> Iterator[PieceFrames]:
        known = self.speaker
        if self.model.description.normalise.cmvn == "global":
            known = self.model.statistics
        if known is not None:
            for frames in self._features(parts, gain):
                yield frames._replace(
                    values=self._as_trained(frames.values, known, self.adaptation)
                )
            return
        # The features wait in a file until their statistics are known: an encoder's are costly.
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as waiting:
            total, places = np.zeros_like(self.model.statistics), []
            for frames in self._features(parts, gain):
                total += cmvn.accumulate(frames.values)
                np.save(waiting, frames.values)
                places.append(frames[:3])
            own = cmvn.smoothed(total, self.model.statistics, PRIOR_FRAMES)
            waiting.seek(0)
            adaptation = self._adaptation((np.load(waiting) for _ in places), own)
            waiting.seek(0)
            for place in places:
                yield PieceFrames(*place, self._as_trained(np.load(waiting), own, adaptation))

    def _features(self, parts: Sequence[Recording], gain: float) -> Iterator[PieceFrames]:
        shift = self.model.description.framing.shift
        for number, part in enumerate(parts):
            start, left = 0, np.zeros(0, np.float32)
            for piece in part.pieces():
                samples = np.concatenate([left, piece.samples * np.float32(gain)])
                features = self.model.front_end.compute(samples)
                end = start + len(samples)
                yield PieceFrames(number, start / SAMPLE_RATE, end / SAMPLE_RATE, features)
                start, left = start + len(features) * shift, samples[len(features) * shift :]
