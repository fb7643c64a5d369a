"""Posteriors for words from a model that is adapted to each speaker by a first pass's words.

Phones are never decoded with it, so a PER stays free of the language model over words.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from asrdnn.alignment.fmllr import SPEAKER_FRAMES
from asrdnn.arrays import Floats
from asrdnn.folders.posteriors import Posteriors
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import UNLABELLED
from asrdnn.nnet.self_training import self_trained
from asrdnn.search.word_decoder import WordDecoder

FEWEST_FRAMES = 1000  # of a speaker; with less, the model stays as it is
FIRST_BEAM_SHARE = 0.85
_SURE = 0.6  # the least share of the lattice's paths that have a state which is learned from
_KEPT_SPEAKERS = 16


class SecondPass:
    def __init__(
        self, posteriors: Posteriors, first: WordDecoder, passes: int, hardware: Hardware
    ) -> None:
        self._posteriors, self._first = posteriors, first
        self._passes, self._hardware = passes, hardware
        self._hearing = lru_cache(_KEPT_SPEAKERS)(self._adapted)

    def of(self, key: str) -> Floats:
        """(frames, states), as logarithms."""
        own = self._posteriors
        return self._hearing(own.features.speaker_of[key])(own.normalised(key))

    def _adapted(self, speaker: str) -> Callable[[Floats], Floats]:
        own, model = self._posteriors, self._posteriors.model
        parts, left = list[Floats](), SPEAKER_FRAMES
        for place in own.features.speakers_places[speaker]:
            if left > 0:
                parts.append(own.normalised(own.features.keys[place])[:left])
                left -= len(parts[-1])
        if SPEAKER_FRAMES - left < FEWEST_FRAMES or model.description.pools:
            return model.log_posteriors
        heard = (self._first.states(model.network.log_posteriors(x, quick=True)) for x in parts)
        states, shares = map(np.concatenate, zip(*heard, strict=True))
        features = np.concatenate(parts)
        refit = model.adapter.refitted(features, states) if model.adapter else np.asarray
        states[shares < _SURE] = UNLABELLED
        network = self_trained(model.network, refit(features), states, self._passes, self._hardware)
        return lambda x: network.log_posteriors(refit(x))
