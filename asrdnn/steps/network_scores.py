"""A trained network's scores for the states that a set is aligned to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrdnn.alignment.forced import scaled
from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.heard import TrainingSpeech
from asrdnn.folders.posteriors import Posteriors
from asrdnn.hmm.contexts import untied_scores
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, respelled
from asrdnn.progress import log

_UNKNOWN_PHONE_COST = 3.0  # below the best state, for a phone that the network lacks
_MOST_UNKNOWN = 0.2  # of the transcripts' phones


def _columns(own: Inventory, theirs: Inventory) -> Ints:
    """For each of our states, the network's state that is nearest to it, or -1."""
    columns = np.full(own.size, -1)
    for phone, states in own.states.items():
        name = theirs.silence if phone == own.silence else respelled(phone, theirs.states)
        if found := theirs.states.get(name):
            places = (2 * np.arange(len(states)) + 1) * len(found) // (2 * len(states))
            columns[states] = np.array(found)[places]
    return columns


@dataclass(frozen=True)
class NetworkScores:
    """The network may have another front end, frame shift and spelling of the phones.

    Its context-dependent states are searched only if its phones are ours.
    """

    posteriors: Posteriors
    own: Inventory

    @property
    def _known(self) -> Inventory:
        return self.posteriors.model.description.inventory

    @property
    def searched(self) -> Inventory:
        in_context = self._known.tied and set(self._known.phones) == set(self.own.phones)
        return self._known if in_context else self.own

    def _columns(self) -> Ints:
        known = self._known
        return np.arange(known.size) if self.searched is known else _columns(self.own, known.untied)

    def check_phones(self, data: DataDir, model: Path) -> None:
        columns, states = self._columns(), self.searched.states
        lacking = {phone for phone in states if columns[states[phone][0]] < 0} - {NOISE_PHONE}
        spoken = Counter(phone for sentence in data.text.values() for phone in sentence)
        if unknown := sorted(lacking & spoken.keys()):
            finding = f"{model} has no states for {' '.join(unknown[:10])}"
            if sum(spoken[phone] for phone in unknown) > _MOST_UNKNOWN * spoken.total():
                raise AsrdnnError(f"{finding}: align with a model of the transcripts' phones")
            log.warning(f"warning: {finding}, so any sound may stand for these")

    def heard_other_audio(self, model: Path) -> bool:
        return not TrainingSpeech.of(self.posteriors.features).covers(TrainingSpeech.read(model))

    def for_frames_of(self, features: FeatureSet) -> Callable[[str], Floats]:
        posteriors, known, searched = self.posteriors, self._known, self.searched
        lengths, columns = dict(zip(features.keys, features.lengths, strict=True)), self._columns()
        framing, its_framing = features.facts.framing, posteriors.model.description.framing

        def scores(key: str) -> Floats:
            theirs = scaled(posteriors.of(key), posteriors.model.log_priors)
            if not len(theirs):
                return np.zeros((lengths[key], searched.size), np.float32)
            theirs = theirs if searched is known else untied_scores(known, theirs)
            theirs = np.hstack([theirs, theirs.max(1, keepdims=True) - _UNKNOWN_PHONE_COST])
            times = framing.centre_time(0) + np.arange(lengths[key]) / framing.rate
            nearest = np.rint((times - its_framing.centre_time(0)) * its_framing.rate)
            ours: Floats = theirs[:, columns].take(nearest.astype(int), 0, mode="clip")
            return ours

        return scores
