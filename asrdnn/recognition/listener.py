"""The one way from audio and features to a model's posteriors, for any front end."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.fmllr import with_adapted
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.recording import Recording
from asrdnn.features import cmvn
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ipa_states import ipa_inventory, mixed
from asrdnn.lexicon.pronouncer import Script
from asrdnn.model.trained import TrainedModel
from asrdnn.phones import NOISE_PHONE
from asrdnn.recognition.conditions import Conditions, measure

PRIOR_FRAMES = 100
# A corpus's recordings lie within so much of its mean. Those keep their level.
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
        pooled = self.at_level_of(lacking)

        def features() -> Iterator[Floats]:
            for recording, own in zip(recordings, lacking, strict=True):
                yield from (each.values for each in self._features([recording], pooled.gain(own)))

        return pooled.for_features(features)

    def at_level_of(self, lacking: Iterable[float | None]) -> "Listener":
        """`lacking` has the decibels that each of one speaker's recordings lacks."""
        known = [each for each in lacking if each is not None]
        return Listener(self.model, None, median_low(known) if known else None)

    def for_features(
        self, features: Callable[[], Iterable[Floats]], prior_frames: int = 0
    ) -> "Listener":
        """It normalises by one speaker's features, and so many frames of the training set's."""
        model = self.model
        if model.description.normalise.cmvn == "global":
            return self
        total = sum(map(cmvn.accumulate, features()), np.zeros_like(model.statistics))
        if not (total[0, -1] or prior_frames):
            return self
        own = cmvn.smoothed(total, model.statistics, prior_frames)
        statics = (cmvn.normalise(each, own)[:, : model.description.bins] for each in features())
        adaptation = model.adapter.transform(statics) if model.adapter else None
        return replace(self, speaker=own, adaptation=adaptation)

    def normalised(self, features: Floats) -> Floats:
        """What the network reads. Until a speaker is known, it goes by the training set."""
        model = self.model
        plain = cmvn.normalise(features, model.statistics if self.speaker is None else self.speaker)
        if model.adapter is None or self.adaptation is None:
            return plain
        bins, settings = model.description.bins, model.description.normalise
        return with_adapted(plain, bins, settings, model.adapter, self.adaptation)

    def conditions(self, parts: Sequence[Recording]) -> Conditions:
        return measure((piece for part in parts for piece in part.pieces()), self.model)

    def log_posteriors(
        self, parts: Sequence[Recording], found: Conditions, turns: Sequence[float] = (0,)
    ) -> Iterator[PieceFrames]:
        """`parts` are one speaker's, and are normalised together.

        `turns` has the times, in order, at which that speaker starts and stops.
        """
        for frames in self._normalised(parts, self.gain(found.lacking), turns):
            yield frames._replace(values=self.model.log_posteriors(frames.values))

    def for_script(
        self, script: Script, log_posteriors: Floats
    ) -> tuple[Inventory, Floats, Floats]:
        """The inventory of the script's phones, and the log posteriors and priors of its states.

        The states of IPA segments come after the model's own, which still show what fits best.
        """
        own, log_priors = self.model.description.inventory, self.model.log_priors
        if not script.ipa:
            return own, log_posteriors, log_priors
        segments = {phone for unit in script.units for way in unit for phone in way}
        added, shares = ipa_inventory(own, segments - {NOISE_PHONE})
        states = {phone: [own.size + n for n in each] for phone, each in added.states.items()}
        states[own.silence] = own.states[own.silence]
        return (
            Inventory(states, own.silence, own.size + added.size),
            np.hstack([log_posteriors, mixed(log_posteriors, shares)]),
            np.hstack([log_priors, mixed(log_priors, shares)]),
        )

    def gain(self, lacking: float | None) -> float:
        """A speaker's recordings get one gain, but for any that are far from the others."""
        usual = self.speaker_lacks
        if usual is not None and (lacking is None or abs(lacking - usual) < _ONE_SPEAKERS_DECIBELS):
            lacking = usual
        return 10 ** (lacking / 20) if lacking and abs(lacking) > USUAL_DECIBELS else 1

    def _normalised(
        self, parts: Sequence[Recording], gain: float, turns: Sequence[float]
    ) -> Iterator[PieceFrames]:
        if self.speaker is not None or self.model.description.normalise.cmvn == "global":
            for frames in self._features(parts, gain):
                yield frames._replace(values=self.normalised(frames.values))
            return
        # The features wait in a file until their statistics are known: an encoder's are costly.
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as waiting:
            places = []
            for frames in self._features(parts, gain):
                np.save(waiting, frames.values)
                places.append(frames[:3])

            def features() -> Iterator[Floats]:
                waiting.seek(0)
                return (np.load(waiting) for _ in places)

            def in_turns() -> Iterator[Floats]:
                rate = self.model.description.framing.rate
                for (part, start, _), values in zip(places, features(), strict=True):
                    times = parts[part].audio.start + start + np.arange(len(values)) / rate
                    yield values[np.searchsorted(turns, times, "right") % 2 == 1]

            own = self.for_features(in_turns, PRIOR_FRAMES)
            for place, values in zip(places, features(), strict=True):
                yield PieceFrames(*place, own.normalised(values))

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
