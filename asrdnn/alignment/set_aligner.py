"""Aligning and judging the utterances of a set, by the scores of mixtures or of a network."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from asrdnn.alignment.fit import TOO_SHORT, Verdict, judge
from asrdnn.alignment.forced import Alignment, align, is_long, scaled
from asrdnn.arrays import Floats, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import Framing
from asrdnn.hmm.frame_labels import relabelled, untied_scores
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ipa_states import ipa_inventory, letters, mixed
from asrdnn.lexicon.alphabets import sound_of
from asrdnn.phones import (
    NOISE_PHONE,
    SpokenText,
    bare,
    has_arpabet_vowels,
    is_arpabet,
    is_non_speech,
    respelled,
)
from asrdnn.progress import log

_UNKNOWN_PHONE_COST = 3.0  # below the best state, for a phone that the network lacks
_MOST_UNKNOWN = 0.2  # of the transcripts' phones


@dataclass(frozen=True)
class Speech:
    """A set of utterances, each under its id."""

    lengths: Mapping[str, int]  # in frames
    speakers: Mapping[str, str]
    transcripts: Mapping[str, SpokenText]
    cepstra: Callable[[str], Floats]
    framing: Framing
    pauses: bool  # whether silence may stand between words


@dataclass(frozen=True)
class MixtureScorer:
    searched: Inventory
    mixtures: Mixtures

    def scores(self, speech: Speech, key: str) -> Floats:
        return self.mixtures.log_likelihoods(speech.cepstra(key))

    @cached_property
    def for_judging(self) -> "MixtureScorer":
        return replace(self, mixtures=self.mixtures.pooled())


@dataclass(frozen=True)
class NetworkScorer:
    """The network may have another front end, frame shift and spelling of the phones."""

    own: Inventory  # the set's; all the rest are the network's
    known: Inventory
    framing: Framing
    log_priors: Floats
    log_posteriors: Callable[[str], Floats]

    @property
    def for_judging(self) -> "NetworkScorer":
        return self

    def through_ipa(self) -> "NetworkScorer":
        """For a network of any language. It hears the set's phones as IPA, or as letters."""
        spoken = [phone for phone in self.own.phones if not is_non_speech(phone)]
        if is_arpabet(map(bare, spoken)) and has_arpabet_vowels([spoken]):
            return self
        sounds = {phone: letters(phone) or letters(sound_of(phone)) for phone in spoken}
        heard, shares = ipa_inventory(self.known, filter(None, sounds.values()))
        states = {phone: heard.states[sound] for phone, sound in sounds.items() if sound}
        known = replace(heard, states={heard.silence: heard.states[heard.silence]} | states)
        priors, own = mixed(self.log_priors, shares), self.log_posteriors
        return NetworkScorer(self.own, known, self.framing, priors, lambda k: mixed(own(k), shares))

    @cached_property
    def searched(self) -> Inventory:
        """Its context-dependent states are searched only if its phones are ours."""
        in_context = self.known.tied and set(self.known.phones) == set(self.own.phones)
        return self.known if in_context else self.own

    @cached_property
    def _columns(self) -> Ints:
        """For each state that is searched, the network's state that is nearest to it, or -1."""
        own, theirs = self.own, self.known.untied
        if self.searched is self.known:
            return np.arange(self.known.size)
        columns = np.full(own.size, -1)
        for phone, states in own.states.items():
            name = theirs.silence if phone == own.silence else respelled(phone, theirs.states)
            if found := theirs.states.get(name):
                places = (2 * np.arange(len(states)) + 1) * len(found) // (2 * len(states))
                columns[states] = np.array(found)[places]
        return columns

    def check_phones(self, sentences: Iterable[Sequence[str]], model: Path) -> None:
        columns, states = self._columns, self.searched.states
        lacking = {phone for phone in states if columns[states[phone][0]] < 0} - {NOISE_PHONE}
        spoken = Counter(phone for sentence in sentences for phone in sentence)
        if unknown := sorted(lacking & spoken.keys()):
            finding = f"{model} has no states for {' '.join(unknown[:10])}"
            if sum(spoken[phone] for phone in unknown) > _MOST_UNKNOWN * spoken.total():
                raise AsrdnnError(f"{finding}: align with a model of the transcripts' phones")
            log.warning(f"warning: {finding}, so any sound may stand for these")

    def scores(self, speech: Speech, key: str) -> Floats:
        theirs, frames = scaled(self.log_posteriors(key), self.log_priors), speech.lengths[key]
        if not len(theirs):
            return np.zeros((frames, self.searched.size), np.float32)
        theirs = theirs if self.searched is self.known else untied_scores(self.known, theirs)
        theirs = np.hstack([theirs, theirs.max(1, keepdims=True) - _UNKNOWN_PHONE_COST])
        times = speech.framing.centre_time(0) + np.arange(frames) / speech.framing.rate
        nearest = np.rint((times - self.framing.centre_time(0)) * self.framing.rate)
        return np.asarray(theirs[:, self._columns].take(nearest.astype(int), 0, mode="clip"))


@dataclass(frozen=True)
class SetAligner:
    speech: Speech
    inventory: Inventory  # of the states that it gives
    scorer: MixtureScorer | NetworkScorer

    @classmethod
    def by_mixtures(cls, speech: Speech, inventory: Inventory, mixtures: Mixtures) -> "SetAligner":
        return cls(speech, inventory, MixtureScorer(inventory, mixtures))

    def align(self, key: str) -> tuple[Ints | None, Verdict]:
        speech, scorer = self.speech, self.scorer
        if not (found := self._search(key, scores := scorer.scores(speech, key))):
            return None, TOO_SHORT
        states = relabelled(found.states, scorer.searched, self.inventory)
        if self.inventory.tied:  # states are tied only after the texts have been judged
            return states, Verdict(found.losses.misfit())
        if scorer.for_judging is not scorer:
            found = self._search(key, scores := scorer.for_judging.scores(speech, key))
        verdict = judge(found, speech.transcripts[key], scores)
        return states, replace(
            verdict, spans=verdict.spans if is_long(len(states), speech.framing) else ()
        )

    def misfit(self, audio: str, text: str) -> float:
        """Of one utterance's transcript on another's audio."""
        found = self._search(text, self.scorer.for_judging.scores(self.speech, audio))
        return found.losses.misfit() if found else math.inf

    def _search(self, text: str, scores: Floats) -> Alignment | None:
        speech, inventory = self.speech, self.scorer.searched
        return align(inventory, speech.transcripts[text], scores, speech.pauses, speech.framing)
