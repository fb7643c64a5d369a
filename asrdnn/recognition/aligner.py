"""The times of a transcript's words and phones, turn by turn."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.boundaries import refined
from asrdnn.alignment.fit import judge, spans_to_check
from asrdnn.alignment.forced import align, scaled
from asrdnn.alignment.unspoken import BESIDE, RoughText, align_said, decibels, quiet_level
from asrdnn.arrays import Flags, Floats
from asrdnn.audio.recording import Recording
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.pronouncer import Script
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import counted
from asrdnn.recognition.listener import Listener
from asrdnn.recognition.speaker_tiers import Phones, SpeakerTiers, clipped
from asrdnn.transcripts.transcription import Transcription, placed
from asrdnn.transcripts.turns import Speaker, Transcript, Turn

REACH_SECONDS = 1.0  # people cut turns roughly, so their words are sought this far outside them
NEIGHBOURING_WORDS = 3
_SHOWN = 10


@dataclass
class _Scripted:
    """A turn, its times within the recording, and the nearest words of the turns beside it."""

    turn: Turn
    script: Script
    start: float
    end: float
    before: SpokenText = ()
    after: SpokenText = ()


class _Heard(NamedTuple):
    """A stretch of the recording."""

    start: float
    end: float
    log_posteriors: Floats
    loud: Flags

    def between(self, start: float, end: float, rate: float) -> "_Heard":
        first, last = (max(math.ceil((time - self.start) * rate), 0) for time in (start, end))
        own = slice(first, last)
        return _Heard(self.start + first / rate, end, self.log_posteriors[own], self.loud[own])


class Aligner:
    """Aligns one recording, and gathers what its user should be told."""

    def __init__(self, listener: Listener, recording: Recording, say: Callable[[Turn], Script]):
        self._listener, self._recording, self._say = listener, recording, say
        self._duration, self._framing = recording.shape()[0], listener.model.description.framing
        self._guesses: dict[str, list[str]] = {}
        self._notes: list[str] = []
        self._unaligned: list[tuple[Turn, str]] = []
        self._wrong: list[Turn] = []
        self._doubtful: list[tuple[float, float]] = []
        self._losses = np.zeros(2)  # the sums of the alignments' `Losses`

    def align(self, transcript: Transcript, form: str) -> Transcription:
        tiers = SpeakerTiers(self._duration, form)
        scripted = [(each, list(self._scripted(each))) for each in transcript.speakers]
        channels = defaultdict[int | None, list[_Scripted]](list)
        for speaker, turns in scripted:
            channels[speaker.channel] += turns
        for turns in channels.values():
            _introduce_neighbours(turns)
        for speaker, turns in scripted:
            for each, heard in self._heard(turns, speaker.channel):
                tiers.add(speaker.name, each.turn, each.script, self._turn(each, heard))
        found = tiers.transcription()
        if not (found.phones or self._wrong):
            why = self._unaligned[0][1] if self._unaligned else "the transcript is empty"
            raise AsrdnnError(why)
        causes = [(turn, f"was not aligned: {why}") for turn, why in self._unaligned]
        causes += [(turn, "does not fit the audio at all") for turn in self._wrong]
        failures = [f'"{turn.text[:40]}" at {turn.start:.2f} s {cause}' for turn, cause in causes]
        misfit = float(self._losses[0] / max(self._losses[1], 1e-9))
        unsaid = len(found.unspoken) / max(len(found.words) + len(found.unspoken), 1)
        return replace(
            found,
            guesses=self._guesses,
            warnings=self._warnings(failures, found.unspoken),
            failures=tuple(failures),
            misfit=round(unsaid + (1 - unsaid) * misfit, 3),
        )

    def _scripted(self, speaker: Speaker) -> Iterator[_Scripted]:
        for turn in speaker.turns:
            end = self._duration if turn.end is None else min(turn.end, self._duration)
            try:
                yield _Scripted(turn, self._say(turn), min(turn.start, end), end)
            except AsrdnnError as error:
                self._unaligned.append((turn, str(error)))

    def _heard(
        self, turns: Sequence[_Scripted], channel: int | None
    ) -> Iterator[tuple[_Scripted, _Heard]]:
        """The model hears around the turns, but only they show the speaker's voice and level."""
        if not turns:
            return
        groups = [[turns[0]]]  # of turns that are near enough to hear as one
        for before, each in pairwise(turns):
            if each.start > before.end + 2 * REACH_SECONDS:
                groups.append([])
            groups[-1].append(each)
        spans = [self._around(own[0].start, own[-1].end, REACH_SECONDS) for own in groups]
        parts = [self._recording.part(*span, channel) for span in spans]
        exact = [self._recording.part(each.start, each.end, channel) for each in turns]
        conditions = self._listener.conditions(exact)
        self._notes += conditions.notes
        levels = [decibels((p.samples for p in part.pieces()), self._framing) for part in parts]
        quiet = quiet_level(np.concatenate(levels))
        edges = [time for each in turns for time in (each.start, each.end)]
        frames = self._listener.log_posteriors(parts, conditions, edges)
        for number, pieces in groupby(frames, attrgetter("part")):
            log_posteriors = np.concatenate([each.values for each in pieces])
            loud = np.resize(levels[number] > quiet, len(log_posteriors))
            start, end = spans[number]
            whole = _Heard(start, end, log_posteriors, loud)
            for each in groups[number]:
                # Phones have no words to tell them from the speech around them.
                span = self._around(each.start, each.end, REACH_SECONDS * bool(each.script.words))
                yield each, whole.between(*span, self._framing.rate)

    def _around(self, start: float, end: float, seconds: float) -> tuple[float, float]:
        return max(start - seconds, 0), min(end + seconds, self._duration)

    def _turn(self, said: _Scripted, heard: _Heard) -> Phones:
        """They cover the turn and all its words, but for any time that a neighbour's words take."""
        turn, script, framing = said.turn, said.script, self._framing
        units = [*said.before, *script.units, *said.after]
        inventory, log_posteriors, log_priors = self._listener.for_script(
            replace(script, units=units), heard.log_posteriors
        )
        scores = scaled(log_posteriors, log_priors)
        if script.words:
            times = heard.start + np.arange(len(scores)) / framing.rate
            start, end = said.start or -np.inf, said.end if said.end < self._duration else np.inf
            own = slice(len(said.before), len(units) - len(said.after))
            text = RoughText(units, own, np.maximum(start - times, times - end))
            found, verdict = align_said(inventory, text, scores, heard.loud, framing)
        else:
            found = align(inventory, units, scores, [[inventory.silence]] not in units, framing)
            verdict = judge(found, units, scores)
        if found is None:
            seconds = said.end - said.start
            why = f"{seconds:.2f} s of audio is too short or too quiet for its transcript"
            if said.end <= turn.start:
                why = f"the audio ends at {said.end:.2f} s, before this text starts"
            self._unaligned.append((turn, why))
            return []
        self._guesses |= script.guesses
        self._losses += np.sum(found.losses, axis=1)
        if verdict.wrong:
            self._wrong.append(turn)
        else:
            spans = spans_to_check(found, log_posteriors)
            self._doubtful += [(heard.start + a, heard.start + b) for a, b in spans]
        segments, owners = zip(*found.segments(log_posteriors), strict=True)
        phones = placed(refined(segments, found, scores), heard.start, heard.end)
        pairs = [pair for pair in zip(phones, owners, strict=True) if pair[1] != BESIDE]
        spoken = [phone for phone, unit in pairs if unit is not None]
        first = min([said.start, *(phone.start for phone in spoken[:1])])
        last = max([said.end, *(phone.end for phone in spoken[-1:])])
        return [(kept, unit) for phone, unit in pairs for kept in clipped([phone], first, last)]

    def _warnings(self, failures: Sequence[str], unspoken: Sequence[str]) -> tuple[str, ...]:
        found = list(dict.fromkeys(self._notes))
        if unspoken:
            missing = f"no times for {counted(len(unspoken), 'word')} that the audio does not hold"
            found.append(f"{missing}: {_listed(unspoken)}")
        found += failures
        if self._doubtful:
            found.append(
                f"the text does not fit the audio {listed_spans(self._doubtful)}, "
                "or the model hears it badly there"
            )
        if self._guesses:
            said = [f"{word} ({' '.join(phones)})" for word, phones in self._guesses.items()]
            found.append(
                f"guessed {counted(len(said), 'word')} that the lexicon does not give in the "
                f"model's phones ({NOISE_PHONE} stands for any sound): {_listed(said)}"
            )
        return tuple(found)


def _introduce_neighbours(turns: Sequence[_Scripted]) -> None:
    """They are one channel's. Turns that overlap by more than a rough cut have no order."""
    in_words = [each for each in turns if each.script.words]
    for first, second in pairwise(sorted(in_words, key=lambda each: each.start + each.end)):
        alike = first.script.ipa == second.script.ipa
        if alike and abs(second.start - first.end) < REACH_SECONDS:
            first.after = second.script.units[:NEIGHBOURING_WORDS]
            second.before = first.script.units[-NEIGHBOURING_WORDS:]


def listed_spans(spans: Sequence[tuple[float, float]]) -> str:
    return _listed([f"from {start:.1f} to {end:.1f} s" for start, end in sorted(spans)])


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
