"""A model's posteriors for a set's stored features, heard as a `Recognizer` hears a speaker."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from asrdnn.arrays import Floats
from asrdnn.folders.features import FeatureSet
from asrdnn.model.trained import TrainedModel
from asrdnn.progress import progress
from asrdnn.recognition.listener import Listener


@dataclass(frozen=True)
class Posteriors:
    model: TrainedModel
    features: FeatureSet
    _listeners: dict[str, Listener] = field(default_factory=dict, init=False)  # by speaker

    def of(self, key: str) -> Floats:
        """(frames, states), as logarithms."""
        return self.model.log_posteriors(self._normalised(key))

    def for_kaldi(self) -> Iterator[tuple[str, Floats]]:
        """The log-likelihoods of the network's own outputs."""
        for key in progress(self.features.keys, "likelihoods", "utt"):
            outputs = self.model.network.log_posteriors(self._normalised(key))
            yield key, outputs - self.model.output_priors

    def _normalised(self, key: str) -> Floats:
        features = self.features
        place = features.places[key]
        if (speaker := features.speakers[place]) not in self._listeners:
            own = features.speakers_places[speaker]
            listener = Listener(self.model).for_features(lambda: map(features.matrix, own))
            self._listeners[speaker] = listener
        return self._listeners[speaker].normalised(features.matrix(place))
