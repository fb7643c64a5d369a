"""Who says what, and when: a document's speech as turns to align, or as a corpus's utterances."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from asrdnn.audio.recording import Recording
from asrdnn.lexicon.text import is_blank, tokens
from asrdnn.phones import SILENCE, is_pause, is_pause_among_words
from asrdnn.progress import log
from asrdnn.transcripts.channels import heard_elsewhere, speaker_channels
from asrdnn.transcripts.dialogue import opening_name
from asrdnn.transcripts.labels import Labels
from asrdnn.transcripts.speech_tiers import Speech, find_speech, unused_tiers
from asrdnn.transcripts.tiers import Document, Interval, Line, Tier

_OPENING = re.compile(r"(?<=\s)\S*\Z|[«„「『（《]\s*\Z|\Z")  # marks that go with the next word
_OVERLAP_SECONDS = 0.05  # less is a slip of the mouse
_SHORT_RECORDING_SECONDS = 40
_UNLABELLED_SECONDS = 2  # a longer blank may be speech that nobody labelled
_ENDING_PAUSE_SECONDS = 0.5
_LONG_SECONDS, _SHORT_PAUSE_SECONDS = 10, 0.1
_LONGEST_SECONDS = 30
_MARGIN_SECONDS = 0.2  # of the pause on each side, so that there is silence to learn from
_SLIVER_SECONDS = 0.01  # a shorter gap between phones is a slip of the mouse
_PHONES_COVER_WORDS, _PHONES_COVER_TEXT = 0.8, 0.4


class Turn(NamedTuple):
    text: str  # as the user wrote it
    start: float = 0
    end: float | None = None
    in_phones: bool = False  # whether that is known
    lines: Sequence[Line] = ()  # of several speakers, whom only the alignment will part in time


class Speaker(NamedTuple):
    name: str
    turns: list[Turn]  # in order, and none overlaps the next
    channel: int | None = None


@dataclass(frozen=True)
class Transcript:
    speakers: list[Speaker]
    document: Document | None = None  # the user's, whose tiers are kept
    remarks: Sequence[str] = ()  # what was passed over, or stood in for


def transcript_of(
    document: Document, recording: Recording, names: Sequence[str] = ()
) -> Transcript:
    """`names` choose among the tiers or the speakers."""
    if isinstance(document, Labels):  # the times of words or phones are found anew
        timed = document.has_phrases and not document.whole_numbers
        intervals = document.in_seconds(1, may_overlap=True) if timed else []
        turns = [Turn(text, start, end) for start, end, text in intervals] or [Turn(document.text)]
        tiers = [Tier("text", intervals)] * timed
        return Transcript(apart("", turns, None), Document(document.source, tiers))
    document = document.without_times() if document.rough else document
    shared = {
        (name, lines[0].start): lines
        for name, lines in document.passages()
        if name != lines[0].speaker
    }
    remarks = list(document.remarks)
    if named := dict.fromkeys(line.speaker for line in document.lines if line.speaker):
        log.info(f"{document.source.path}: names read as speakers: {', '.join(named)}")
    if not document.is_timed:
        if name := opening_name(document.text):
            remarks.append(f'"{name}:" is taken as speech; write a speaker\'s name in capitals')
        turn = Turn(document.text, lines=next(iter(shared.values()), ()))
        return Transcript([Speaker("", [turn])], document, remarks)
    seconds, channels = recording.shape()
    everyone = find_speech(document, names, channels=channels, setting="--tier")
    if not names and (unused := unused_tiers(document, everyone)):
        listed = ", ".join(f'"{name}"' for name in unused)
        remarks.append(f"tiers not aligned: {listed}; --tier chooses those that are")
    elsewhere = heard_elsewhere(document, everyone)
    if speeches := [each for each in everyone if each.speaker not in elsewhere]:
        remarks += [
            f"{name} is heard in {path.name}; align that too" for name, path in elsewhere.items()
        ]
    speeches, speakers = speeches or everyone, []
    heard_on = speaker_channels(
        recording.name, speeches, channels if recording.array is None else 1
    )
    for speech, channel in zip(speeches, heard_on, strict=True):
        if channel is not None:
            log.info(f"{recording.name}: {speech.speaker} is taken from channel {channel + 1}")
        turns = [
            Turn(text, start, end, lines=shared.get((speech.speaker, start), ()))
            if text
            else Turn(
                " ".join(each.label or SILENCE for each in phones), start, end, in_phones=True
            )
            for start, end, text, _, phones in stretches(speech, seconds, len(speeches) == 1)
        ]
        speakers += apart(speech.speaker or speech.tiers[0].name, turns, channel)
    return Transcript(speakers, document, remarks)


def apart(name: str, turns: Iterable[Turn], channel: int | None) -> list[Speaker]:
    """A tier cannot hold turns that overlap, so such a turn goes to a further one."""
    lanes: list[list[Turn]] = []
    for turn in sorted(turns, key=lambda turn: turn.start):
        for lane in lanes:
            if (reached := lane[-1].end) is not None and reached < turn.start + _OVERLAP_SECONDS:
                lane.append(turn._replace(start=max(turn.start, reached)))
                break
        else:
            lanes.append([turn._replace(start=max(turn.start, 0))])
    return [
        Speaker(f"{name} {number}".strip() if number > 1 else name, lane, channel)
        for number, lane in enumerate(lanes, 1)
    ]


def as_written(words: Sequence[str], turn: Turn) -> list[Line]:
    """Each of the turn's words, with its punctuation and the space after it.

    It has a speaker where several share the turn. Words keep the user's spelling, so they are found
    in the text in their order.
    """
    lines = turn.lines or [Line("", turn.text)]
    texts = [" ".join(tokens(line.text)) + "\n" for line in lines]
    text, ends = "".join(texts), list(accumulate(map(len, texts)))
    cuts, names, reached = list[int](), [], 0
    for word in words:
        at = text.find(word, reached)
        opening = _OPENING.search(text, reached, max(at, reached))
        cuts.append(opening.start() if opening and cuts else reached)
        reached = at + len(word) if at >= 0 else reached
        names.append(lines[bisect_right(ends, reached)].speaker)
    spans = zip(names, pairwise([*cuts, len(text)]), strict=True)
    return [Line(name, text[start:end]) for name, (start, end) in spans]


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
