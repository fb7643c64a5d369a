"""Aligned turns, gathered into each speaker's words and phones, which never overlap."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from statistics import fmean

from asrdnn.lexicon.pronouncer import Script
from asrdnn.recognition.phone_forms import labelled
from asrdnn.transcripts.transcription import Segment, Transcription
from asrdnn.transcripts.turns import Turn, as_written

Phones = Sequence[tuple[Segment, int | None]]  # each with its unit of the script, if it has one
_START = attrgetter("start")


@dataclass
class _Tiers:
    """One speaker's. A turn's words may lie where another turn had a pause, and then they win."""

    phones: list[Segment] = field(default_factory=list)
    pauses: list[Segment] = field(default_factory=list)  # and gaps
    words: list[Segment] = field(default_factory=list)
    written: list[Segment] = field(default_factory=list)
    unspoken: list[str] = field(default_factory=list)

    def finished(self, duration: float) -> Transcription:
        spoken, pauses = _in_a_row(self.phones), []
        for each in self.pauses:
            at = bisect(spoken, each.start, key=_START)
            pauses += clipped([each], spoken[at - 1].end if at else 0, duration)
        phones, words, written = map(_in_a_row, ([*pauses, *spoken], self.words, self.written))
        return Transcription(duration, phones, words, unspoken=(*self.unspoken,), written=written)


class SpeakerTiers:
    def __init__(self, duration: float, form: str) -> None:
        self._duration, self._form, self._tiers = duration, form, defaultdict[str, _Tiers](_Tiers)

    def add(self, speaker: str, turn: Turn, script: Script, phones: Phones) -> None:
        """Where several speakers share a turn, each is given the words of their own lines."""
        lines = as_written(script.words, turn)
        tiers = [self._tiers[line.speaker or speaker] for line in lines] or [self._tiers[speaker]]
        said = defaultdict[int, list[Segment]](list)
        word = next((script.owners[unit] for _, unit in phones if lines and unit is not None), 0)
        for unit, pairs in groupby(phones, itemgetter(1)):
            own = [phone for phone, _ in pairs]
            if unit is not None and lines:  # a pause goes with the word before it
                word = script.owners[unit]
                said[word] += own
            kept = tiers[word].pauses if unit is None else tiers[word].phones
            kept += labelled(own, [unit] * len(own), script, self._form)
        for word, (label, line) in enumerate(zip(script.words, lines, strict=True)):
            if word in said:
                tiers[word].words.append(_joined(label, said[word]))
                tiers[word].written.append(replace(tiers[word].words[-1], label=line.text))
            else:
                tiers[word].unspoken.append(label)

    def transcription(self) -> Transcription:
        speakers = {name: own.finished(self._duration) for name, own in self._tiers.items()}
        phones, words, written = (
            tuple(sorted(chain(*map(attrgetter(tier), speakers.values())), key=_START))
            for tier in ("phones", "words", "written")
        )
        several = speakers if len(speakers) > 1 else {}
        unspoken = tuple(chain(*(own.unspoken for own in speakers.values())))
        return Transcription(
            self._duration, phones, words, several, unspoken=unspoken, written=written
        )


def _in_a_row(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """In order, and each ends where the next begins at the latest."""
    ordered = sorted(segments, key=_START)
    ends = [*map(_START, ordered[1:]), math.inf]
    return tuple(chain(*(clipped([s], 0, end) for s, end in zip(ordered, ends, strict=False))))


def clipped(segments: Sequence[Segment], start: float, end: float) -> list[Segment]:
    return [
        Segment(each.label, max(each.start, start), min(each.end, end), each.confidence)
        for each in segments
        if each.end > start and each.start < end
    ]


def _joined(word: str, phones: list[Segment]) -> Segment:
    confidence = fmean(
        [each.confidence or 0 for each in phones], [each.end - each.start for each in phones]
    )
    return Segment(word, phones[0].start, phones[-1].end, round(confidence, 3))
