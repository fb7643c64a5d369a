"""A model's posteriors for a set's stored features, heard as a `Recognizer` hears a speaker."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from asrdnn.arrays import Computed, Floats
from asrdnn.audio.containers import cut_off
from asrdnn.audio.reading import FULL_SCALE, Audio, read_audio
from asrdnn.audio.recording import Piece, Recording
from asrdnn.errors import AsrdnnError
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.model.trained import TrainedModel
from asrdnn.progress import progress
from asrdnn.recognition.conditions import Conditions, measure
from asrdnn.recognition.listener import Listener

_NOTABLE_SHARE = 0.02  # of a set's utterances; a fault in fewer hardly moves its error rate


@dataclass(frozen=True)
class Survey:
    """How a set's audio differs from a model's training speech."""

    gains: dict[str, float] = field(default_factory=dict)  # for those far from the training level
    caveats: list[str] = field(default_factory=list)
    other_band: list[str] = field(default_factory=list)  # utterances that it can hardly hear

    @classmethod
    def of(
        cls, model: TrainedModel, features: FeatureSet, audio: Mapping[str, Audio], pipes: bool
    ) -> "Survey":
        if model.description.features.scp:  # nothing says what audio such a model heard
            return cls()
        # A pipe's output is kept for the segments that follow, so those are read in order.
        threads = 1 if any(own.is_pipe for own in audio.values()) else model.network.threads
        with ThreadPoolExecutor(threads) as pool:
            found = list(pool.map(lambda key: _conditions(model, audio[key], pipes), features.keys))
        gains = dict[str, float]()
        for places in features.speakers_places.values():
            listener = Listener(model).at_level_of(found[n].lacking for n in places)
            gains |= {features.keys[n]: listener.gain(found[n].lacking) for n in places}
        counts = Counter(fault for own in found for fault in own.faults)
        caveats = [
            f"{count} of {len(found)} utterances {fault}: that may cause errors"
            for fault, count in counts.items()
            if count >= _NOTABLE_SHARE * len(found)
        ]
        other_band = [key for key, own in zip(features.keys, found, strict=True) if own.other_band]
        return cls({key: gain for key, gain in gains.items() if gain != 1}, caveats, other_band)


def _conditions(model: TrainedModel, audio: Audio, pipes: bool) -> Conditions:
    """Stored features can be decoded after their audio has gone."""
    try:
        if audio.is_pipe:
            samples = read_audio(audio, pipes)
            return measure([Piece(samples[:, None] / FULL_SCALE, samples)], model)
        if not (recording := Recording(audio)).is_cut_off():
            return measure(recording.pieces(), model)
    except AsrdnnError as error:
        return Conditions(
            None, {"have audio that cannot be read now, and is unchecked": str(error)}
        )
    raise cut_off(audio.source)


@dataclass(frozen=True)
class Posteriors:
    model: TrainedModel
    features: FeatureSet
    remade: Mapping[str, Floats] = field(default_factory=dict)  # in place of the stored features
    _listeners: dict[str, Listener] = field(default_factory=dict, init=False)  # by speaker

    def with_gains(
        self, gains: Mapping[str, float], audio: Mapping[str, Audio], pipes: bool
    ) -> "Posteriors":
        def features(key: str) -> Floats:
            samples = read_audio(audio[key], pipes) * np.float32(gains[key])
            return self.model.front_end.compute(samples)

        return replace(self, remade=Computed(gains, features))

    def of(self, key: str) -> Floats:
        """(frames, states), as logarithms."""
        return self.model.log_posteriors(self.normalised(key))

    def for_kaldi(self) -> Iterator[tuple[str, Floats]]:
        """The log-likelihoods of the network's own outputs."""
        for key in progress(self.features.keys, "likelihoods", "utt"):
            outputs = self.model.network.log_posteriors(self.normalised(key))
            yield key, outputs - self.model.output_priors

    def _matrix(self, place: int) -> Floats:
        key = self.features.keys[place]
        return self.remade[key] if key in self.remade else self.features.matrix(place)

    def normalised(self, key: str) -> Floats:
        place = self.features.places[key]
        if (speaker := self.features.speakers[place]) not in self._listeners:
            own = self.features.speakers_places[speaker]
            listener = Listener(self.model).for_features(lambda: map(self._matrix, own))
            self._listeners[speaker] = listener
        return self._listeners[speaker].normalised(self._matrix(place))
