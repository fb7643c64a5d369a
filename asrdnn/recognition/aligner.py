"""The times of a transcript's words and phones, turn by turn."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby
from operator import attrgetter
from statistics import fmean

import numpy as np

from asrdnn.alignment.boundaries import refined
from asrdnn.alignment.fit import judge
from asrdnn.alignment.forced import align, scaled
from asrdnn.arrays import Floats
from asrdnn.audio.recording import Recording
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.pronouncer import Script
from asrdnn.phones import NOISE_PHONE
from asrdnn.progress import counted
from asrdnn.recognition.labels import labelled
from asrdnn.recognition.listener import Listener
from asrdnn.transcripts.transcription import Segment, Transcription, placed
from asrdnn.transcripts.turns import Speaker, Transcript, Turn

_SHOWN = 10


class Aligner:
    """Aligns one recording, and gathers what its user should be told.

    After `align`, `failures` has a sentence for each turn that could not be aligned, or whose text
    does not fit at all. They are among the result's warnings too.
    """

    def __init__(self, listener: Listener, recording: Recording, say: Callable[[Turn], Script]):
        self._listener, self._recording, self._say = listener, recording, say
        self._duration = recording.shape()[0]
        self._guesses: dict[str, list[str]] = {}
        self._notes: list[str] = []
        self._unaligned: list[tuple[Turn, str]] = []
        self._wrong: list[Turn] = []
        self._doubtful: list[tuple[float, float]] = []

    @property
    def failures(self) -> list[str]:
        causes = [(turn, f"was not aligned: {why}") for turn, why in self._unaligned]
        causes += [(turn, "does not fit the audio at all") for turn in self._wrong]
        return [f'"{turn.text[:40]}" at {turn.start:.2f} s {cause}' for turn, cause in causes]

    def align(self, transcript: Transcript, form: str) -> Transcription:
        speakers = {each.name: self._speaker(each, form) for each in transcript.speakers}
        phones, words = (
            tuple(sorted(chain(*map(attrgetter(tier), speakers.values())), key=attrgetter("start")))
            for tier in ("phones", "words")
        )
        if not phones:
            why = self._unaligned[0][1] if self._unaligned else "the transcript is empty"
            raise AsrdnnError(why)
        several = speakers if len(speakers) > 1 else {}
        return Transcription(
            self._duration, phones, words, several, self._guesses, self._warnings()
        )

    def _speaker(self, speaker: Speaker, form: str) -> Transcription:
        said = []
        for turn in speaker.turns:
            try:
                said.append((turn, self._say(turn)))
            except AsrdnnError as error:
                self._unaligned.append((turn, str(error)))
        parts = [self._recording.part(turn.start, turn.end, speaker.channel) for turn, _ in said]
        phones, words = list[Segment](), list[Segment]()
        if parts:
            conditions = self._listener.conditions(parts)
            self._notes += conditions.notes
            heard = self._listener.log_posteriors(parts, conditions)
            for number, pieces in groupby(heard, attrgetter("part")):
                turn, script = said[number]
                log_posteriors = np.concatenate([each.values for each in pieces])
                own = self._turn(turn, script, log_posteriors, form)
                phones += own[0]
                words += own[1]
        return Transcription(self._duration, tuple(phones), tuple(words))

    def _turn(
        self, turn: Turn, script: Script, log_posteriors: Floats, form: str
    ) -> tuple[list[Segment], list[Segment]]:
        framing = self._listener.model.description.framing
        inventory, log_posteriors, log_priors = self._listener.for_script(script, log_posteriors)
        end = self._duration if turn.end is None else min(turn.end, self._duration)
        pauses = bool(script.words) or [[inventory.silence]] not in script.units
        scores = scaled(log_posteriors, log_priors)
        found = align(inventory, script.units, scores, pauses, framing, gaps=bool(script.words))
        if found is None:
            why = f"{end - turn.start:.2f} s of audio is too short for its transcript"
            if end <= turn.start:
                why = f"the audio ends at {end:.2f} s, before this text starts"
            self._unaligned.append((turn, why))
            return [], []
        self._guesses |= script.guesses
        segments, units = zip(*found.segments(log_posteriors), strict=True)
        phones = placed(refined(segments, found, scores), turn.start, end)
        verdict = judge(found, script.units, scores, log_posteriors)
        if verdict.wrong:
            self._wrong.append(turn)
        else:
            self._doubtful += [(turn.start + a, turn.start + b) for a, b in verdict.spans]
        spoken = [
            (script.owners[unit], phone)
            for phone, unit in zip(phones, units, strict=True)
            if script.words and unit is not None
        ]
        return labelled(phones, units, script, form), [
            _joined(script.words[word], [phone for _, phone in own])
            for word, own in groupby(spoken, lambda pair: pair[0])
        ]

    def _warnings(self) -> tuple[str, ...]:
        found = [*dict.fromkeys(self._notes), *self.failures]
        if self._doubtful:
            spans = [f"from {start:.1f} to {end:.1f} s" for start, end in sorted(self._doubtful)]
            found.append(
                f"the text does not fit the audio {_listed(spans)}, "
                "or the model hears it badly there"
            )
        if self._guesses:
            said = [f"{word} ({' '.join(phones)})" for word, phones in self._guesses.items()]
            found.append(
                f"guessed {counted(len(said), 'word')} that the lexicon does not give in the "
                f"model's phones ({NOISE_PHONE} stands for any sound): {_listed(said)}"
            )
        return tuple(found)


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more


def _joined(word: str, phones: list[Segment]) -> Segment:
    confidence = fmean(
        [each.confidence or 0 for each in phones], [each.end - each.start for each in phones]
    )
    return Segment(word, phones[0].start, phones[-1].end, round(confidence, 3))
