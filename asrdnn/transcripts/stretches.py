"""Cutting one speaker's tiers into utterances."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from asrdnn.lexicon.text import is_blank
from asrdnn.phones import is_pause, is_pause_among_words
from asrdnn.transcripts.speech_tiers import Speech
from asrdnn.transcripts.tiers import Interval, Tier

_SHORT_RECORDING_SECONDS = 40
_UNLABELLED_SECONDS = 2  # a longer blank may be speech that nobody labelled
_ENDING_PAUSE_SECONDS = 0.5
_LONG_SECONDS, _SHORT_PAUSE_SECONDS = 10, 0.1
_LONGEST_SECONDS = 30
_MARGIN_SECONDS = 0.2  # of the pause on each side, so that there is silence to learn from
_SLIVER_SECONDS = 0.01  # a shorter gap between phones is a slip of the mouse
_PHONES_COVER_WORDS, _PHONES_COVER_TEXT = 0.8, 0.4


class Stretch(NamedTuple):
    """An utterance. The times of its words and phones count from its start.

    The phones leave no gap, and a pause that had no label has the label "".
    """

    start: float
    end: float
    text: str
    words: tuple[Interval, ...]
    phones: tuple[Interval, ...]


def stretches(
    speech: Speech, seconds: float, alone: bool, silences: Collection[str] = ()
) -> list[Stretch]:
    """`seconds` is the recording's length, and `alone` says that it has no other speaker."""

    def spoken(intervals: Sequence[Interval]) -> list[Interval]:
        silent = is_pause_among_words if speech.text or speech.words else is_pause
        return [each for each in intervals if not silent(each.label, silences, timed=True)]

    words, phones = _Finder(speech.words), _Finder(speech.phones)
    outer = speech.tiers[0].intervals
    if speech.text:
        spans = [each for each in spoken(outer) if not is_blank(each.label)]
    elif alone and seconds <= _SHORT_RECORDING_SECONDS and _is_all_labelled(outer, seconds):
        spans = [Interval(0, seconds, "")]
    else:
        spans = _between_pauses(spoken(outer), seconds)
    found = []
    for start, end, text in spans:
        own_words, own_phones = spoken(words.within(start, end)), phones.within(start, end)
        # A phonetician may label only the few phones that a study is about.
        needed = _PHONES_COVER_WORDS * _seconds(own_words)
        if speech.text and not own_words:
            needed = _PHONES_COVER_TEXT * (end - start)
        timed = own_phones and _seconds(own_phones) >= needed
        text = text or " ".join(each.label for each in own_words)
        if end > start and (text or timed):
            filled = _without_gaps(own_phones, end - start) if timed else []
            found.append(Stretch(start, end, text, tuple(own_words), tuple(filled)))
    return found


class _Finder:
    def __init__(self, tier: Tier | None) -> None:
        self._intervals = [each for each in tier.intervals if each.end > each.start] if tier else []
        self._middles = [(each.start + each.end) / 2 for each in self._intervals]

    def within(self, start: float, end: float) -> list[Interval]:
        """The intervals whose middle lies in the span, timed from its start."""
        first, last = bisect_left(self._middles, start), bisect_left(self._middles, end)
        return [
            Interval(max(each.start, start) - start, min(each.end, end) - start, each.label)
            for each in self._intervals[first:last]
        ]


def _seconds(intervals: Sequence[Interval]) -> float:
    return sum(each.end - each.start for each in intervals)


def _is_all_labelled(intervals: Sequence[Interval], seconds: float) -> bool:
    edges = [Interval(0, 0, ""), *intervals, Interval(seconds, seconds, "")]
    return all(b.start - a.end <= _UNLABELLED_SECONDS for a, b in pairwise(edges))


def _between_pauses(spoken: Sequence[Interval], seconds: float) -> list[Interval]:
    spans: list[Interval] = []
    start, reached = None, 0.0
    for each, following in zip(spoken, [*spoken[1:], None], strict=False):
        if start is None:
            start = max(each.start - _MARGIN_SECONDS, reached)
        pause, length = following.start - each.end if following else 0, each.end - start
        if (
            following is None
            or pause >= (_ENDING_PAUSE_SECONDS if length < _LONG_SECONDS else _SHORT_PAUSE_SECONDS)
            or length >= _LONGEST_SECONDS
        ):
            room = pause / 2 if following else seconds - each.end
            reached = each.end + max(0, min(_MARGIN_SECONDS, room))
            spans.append(Interval(start, reached, ""))
            start = None
    return spans


def _without_gaps(phones: Sequence[Interval], seconds: float) -> list[Interval]:
    filled, reached = [], 0.0
    for start, end, label in phones:
        if start - reached > _SLIVER_SECONDS:
            filled.append(Interval(reached, start, ""))
            reached = start
        filled.append(Interval(reached, max(end, reached), label))
        reached = filled[-1].end
    if seconds - reached > _SLIVER_SECONDS:
        filled.append(Interval(reached, seconds, ""))
    return filled
