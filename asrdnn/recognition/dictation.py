"""Words from Whisper, with times from the aligner, which also catches what Whisper gets wrong.

Whisper invents words where no one speaks, so it hears only stretches in which the aligner hears
speech. The aligner drops words that it finds no sound for, as in a loop. Speech that is left
without words is given to Whisper again, by itself.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from asrdnn.arrays import Flags, Floats
from asrdnn.audio.reading import FULL_SCALE
from asrdnn.audio.recording import Recording
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.languages import is_known, plain_code
from asrdnn.lexicon.text import exact, is_noise
from asrdnn.nnet.whisper import WINDOW_SECONDS, Answer, Whisper
from asrdnn.phones import NOISE_PHONE
from asrdnn.progress import log
from asrdnn.recognition.aligner import Aligner, listed_spans
from asrdnn.recognition.listener import Listener
from asrdnn.recognition.phone_forms import in_form
from asrdnn.recognition.script_reader import ScriptReader
from asrdnn.transcripts.transcription import Segment, Transcription, WordTranscription
from asrdnn.transcripts.turns import Speaker, Transcript, Turn

# All in seconds.
_SHORTEST_SOUND = 0.08  # that counts as speech
_MARGIN = 0.5  # that Whisper hears around speech, and within which its words must lie
_LONG_PAUSE = 4  # it ends a window
_MISSED = 1.0  # of speech without words, which is then heard again
_WORTH_CUTTING = 8

_TRIES = 3
# Whisper's own signs of no speech: its token's probability, and a low mean log probability.
_NO_SPEECH, _UNSURE = 0.6, -1.0
_SURE = -0.4  # such a text is kept, although it hardly fits
_POOR_FIT = 0.6
_IN_WHISPER = {"cmn": "zh", "nb": "no", "jv": "jw"}  # where its codes are not eSpeak's


class _Word(NamedTuple):
    written: Segment  # with Whisper's probability as its confidence
    plain: str
    phones: Sequence[Segment]


@dataclass(frozen=True)
class Dictation:
    whisper: Whisper
    listener: Listener
    reader: ScriptReader

    def whispers_code(self, language: str | None) -> str | None:
        """None if the language is to be detected."""
        if not language:
            return None if self.reader.any_language else "en"
        code = plain_code(language).partition("-")[0]
        if (code := _IN_WHISPER.get(code, code)) not in self.whisper.languages:
            known = " ".join(sorted(self.whisper.languages))
            raise AsrdnnError(f"this Whisper has no language {language!r}; it has {known}")
        if code != "en" and not self.reader.any_language:
            raise AsrdnnError(f"for the language {language}, transcribe with `multilingual`")
        return code

    def transcribe(self, recording: Recording, language: str | None, form: str) -> Transcription:
        return _Hearing(self, recording, language, self.reader.form(form, None)).transcription()


class _Hearing:
    """Of one recording. Spans are slices of its frames."""

    def __init__(self, own: Dictation, recording: Recording, language: str | None, form: str):
        self._own, self._recording, self._form = own, recording, form
        self._language, self._code = language, own.whispers_code(language)
        description = own.listener.model.description
        self._rate, self._silence = description.framing.rate, description.inventory.silence
        conditions = own.listener.conditions([recording])
        self._notes, chances = list(conditions.notes), []
        for piece in own.listener.log_posteriors([recording], conditions):
            quiet = piece.values[:, description.inventory.outputs(self._silence)]
            chances.append(1 - np.exp(quiet).sum(1))
            self._duration = piece.end
        self._speech = _lasting(np.concatenate(chances) > 0.5, self._frames(_SHORTEST_SOUND))

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._rate)

    def transcription(self) -> Transcription:
        words, whole = list[_Word](), slice(0, len(self._speech))
        for window in self._windows(whole, WINDOW_SECONDS):
            words += self._words(window, _TRIES)
        missed = [(s.start / self._rate, s.stop / self._rate) for s in self._missed(whole, words)]
        if missed:
            self._notes.append(f"no words were found in what may be speech {listed_spans(missed)}")
        return WordTranscription(
            self._duration,
            tuple(self._with_pauses(words, missed)),
            tuple(replace(word.written, label=word.plain) for word in words),
            warnings=tuple(self._notes),
            written=tuple(word.written for word in words),
        )

    def _windows(self, span: slice, seconds: float) -> Iterator[slice]:
        """They hold all of the span's speech, and are cut in its longest pauses."""
        spoken, start = span.start + np.flatnonzero(self._speech[span]), span.start
        longest, margin = self._frames(seconds) - 2, self._frames(_MARGIN)
        while len(spoken):
            start = max(start, spoken[0] - margin)
            pauses = np.diff(spoken[: longest + 1], append=span.stop + self._frames(_LONG_PAUSE))
            ends = spoken[: len(pauses)] + np.minimum(pauses // 2 + 1, margin)
            pauses = pauses[: max(np.searchsorted(ends, start + longest, "right"), 1)]
            # Of equal pauses the last is taken, and an early one only if it is much longer.
            worth = pauses * (ends[: len(pauses)] - start)
            long = np.flatnonzero(pauses >= self._frames(_LONG_PAUSE))
            last = int(long[0] if len(long) else worth.argmax())
            yield slice(start, start := min(int(ends[last]), span.stop))
            spoken = spoken[last + 1 :]

    def _words(self, window: slice, tries: int) -> list[_Word]:
        seconds = (window.stop - window.start) / self._rate
        words = self._heard_once(window, wary=tries > 1 and seconds > _WORTH_CUTTING)
        # A window that Whisper failed on would fail again, so it is heard in shorter ones.
        shorter = max(seconds * 2 / 3, 2 * _MISSED + _MARGIN)
        for gap in list(self._missed(window, words)) if tries > 1 else ():
            gap, others = self._widened(gap, window, words)
            parts = [part for part in self._windows(gap, shorter) if part != window]
            again = [word for part in parts for word in self._words(part, tries - 1)]
            if len(others) + len(again) > len(words):
                words = sorted(others + again, key=lambda word: word.written.start)
        return words

    def _widened(self, gap: slice, window: slice, words: list[_Word]) -> tuple[slice, list[_Word]]:
        """With the word on each side, which may be a wrong one, and the words that are left."""
        middle = (gap.start + gap.stop) / 2 / self._rate
        before = [word for word in words if word.written.start < middle]
        before, after = before[:-1], words[len(before) + 1 :]
        start = self._frames(before[-1].written.end) if before else window.start
        stop = self._frames(after[0].written.start) if after else window.stop
        return slice(start, stop), before + after

    def _missed(self, span: slice, words: Sequence[_Word]) -> Iterator[slice]:
        times = [self._frames(t) for word in words for t in (word.written.start, word.written.end)]
        edges = [span.start, *times, span.stop]
        gaps = map(slice, edges[::2], edges[1::2])
        return (gap for gap in gaps if self._speech[gap].sum() >= self._frames(_MISSED))

    def _heard_once(self, window: slice, wary: bool) -> list[_Word]:
        """If `wary`, a text of which much was not said is not believed in its other words."""
        start = window.start / self._rate
        end = window.stop / self._rate if window.stop < len(self._speech) else None
        samples = np.concatenate(
            [p.samples for p in self._recording.part(start, end, None).pieces()]
        )
        answer = self._own.whisper.transcribe(samples, self._code)
        sureness = fmean(answer.log_probabilities or [-math.inf])
        if answer.no_speech > _NO_SPEECH and sureness < _UNSURE:
            return []
        found = self._aligned(samples, answer)
        if not found or ((found.misfit or 0) > _POOR_FIT and sureness < _SURE):
            return []
        if wary and len(found.unspoken) > len(found.words) / 3:
            return []
        if not self._code:
            self._code = answer.language
            log.info(f"{self._recording.name}: the language seems to be {answer.language}")
        margin = self._frames(_MARGIN)
        return [
            word
            for word in _words_of(found, answer, start)
            for first, last in [map(self._frames, (word.written.start, word.written.end))]
            if self._speech[max(first - margin, 0) : last + margin].any()
        ]

    def _aligned(self, samples: Floats, answer: Answer) -> Transcription | None:
        named = {whispers: own for own, whispers in _IN_WHISPER.items()}
        language: str | None = self._language or named.get(answer.language, answer.language)
        language = language if is_known(language or "") else None  # then it is read by its letters
        aligner = Aligner(
            self._own.listener,
            Recording.of(samples / FULL_SCALE),
            lambda turn: self._own.reader.in_words(turn.text, language, self._form),
        )
        try:
            return aligner.align(Transcript([Speaker("", [Turn(answer.text)])]), self._form)
        except AsrdnnError:  # the text is only punctuation, or too long for the sound
            return None

    def _with_pauses(
        self, words: Sequence[_Word], missed: Sequence[tuple[float, float]]
    ) -> Iterator[Segment]:
        time, closing = 0.0, Segment("", self._duration, self._duration)
        for phone in (*(phone for word in words for phone in word.phones), closing):
            if phone.start > time + 1e-6:
                heard = any(time < (start + end) / 2 < phone.start for start, end in missed)
                pause = Segment(NOISE_PHONE if heard else self._silence, time, time := phone.start)
                yield from in_form([pause], self._form)
            if phone is not closing:
                yield replace(phone, start=time, end=(time := min(phone.end, self._duration)))


def _lasting(flags: Flags, frames: int) -> Flags:
    """Without the runs that are shorter."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    for start, end in edges[np.diff(edges)[:, 0] < frames]:
        flags[start:end] = False
    return flags


def _words_of(found: Transcription, answer: Answer, start: float) -> Iterator[_Word]:
    def moved(own: Segment) -> Segment:
        return replace(own, start=round(start + own.start, 7), end=round(start + own.end, 7))

    place = 0
    for word, written in zip(found.words, found.written, strict=True):
        if not is_noise(word.label):
            place = max(answer.text.find(word.label, place), place)
            chance = math.exp(answer.log_probability(place, place := place + len(word.label)))
            label = written.label.rstrip("\n") + " " * (written is found.written[-1])
            phones = [each for each in found.phones if word.start <= each.start < word.end]
            written = replace(written, label=label, confidence=round(chance, 3))
            yield _Word(moved(written), exact(word.label.lower()), list(map(moved, phones)))
