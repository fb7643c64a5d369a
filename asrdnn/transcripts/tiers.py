"""What the reader of a format gives and what its writer takes: tiers, and lines of speech."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from asrdnn.errors import AsrdnnError
from asrdnn.transcripts.transcription import Transcription

ROUNDING_SECONDS = 0.002  # by which neighbours may overlap


class Interval(NamedTuple):
    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: list[Interval]  # those that have a label, in the order of time
    participant: str = ""
    parent: str = ""  # the ELAN tier that it depends on
    points: bool = False  # Praat's point tier, whose intervals have no length


class Line(NamedTuple):
    """A line of a text, or of a subtitle. Lines that have the same times are said in turn."""

    speaker: str
    text: str
    start: float = 0
    end: float | None = None


class Source(NamedTuple):
    """A transcript's file, and the recording that it is read for."""

    path: Path
    text: str
    audio: Path = Path()
    seconds: float = math.inf

    def lines(self) -> list[tuple[int, str]]:
        """Those that are not blank, stripped, with their numbers."""
        lines = enumerate(map(str.strip, self.text.splitlines()), 1)
        return [(number, line) for number, line in lines if line]


@dataclass(frozen=True)
class Document:
    """A transcript as it was read: `lines`, which are all speech, or `tiers`, which may not be."""

    source: Source
    tiers: Sequence[Tier] = ()
    lines: Sequence[Line] = ()
    rough: bool = False  # the times of the lines are whole seconds, and may cut a word in two
    shift: float = 0.0  # the seconds that were added to the file's own times
    media: dict[str, float] = field(default_factory=dict)  # each linked recording's shift
    remarks: Sequence[str] = ()  # what was passed over, or stood in for

    @property
    def text(self) -> str:
        return text_of(self.lines)

    @property
    def is_timed(self) -> bool:
        return bool(self.tiers) or any(line.end is not None for line in self.lines)

    def without_times(self) -> "Document":
        lines = [Line(line.speaker, line.text) for line in self.lines]
        return replace(self, lines=lines, rough=False)

    def passages(self) -> Iterator[tuple[str, list[Line]]]:
        """The lines that share their times, and who says them, such as `Ann + Bob`."""
        for _, group in groupby(self.lines, lambda line: (line.start, line.end)):
            lines = list(group)
            yield " + ".join(dict.fromkeys(line.speaker for line in lines)), lines

    def lines_by_speaker(self) -> dict[str, Tier]:
        said = defaultdict(list)
        for speaker, lines in self.passages():
            end = self.source.seconds if lines[0].end is None else lines[0].end
            said[speaker].append(Interval(lines[0].start, end, text_of(lines)))
        return {speaker: Tier(speaker or "text", sorted(own)) for speaker, own in said.items()}


def text_of(lines: Iterable[Line]) -> str:
    return " ".join(line.text for line in lines)


def labelled(
    path: Path, tier: str, found: Iterable[tuple[float, float, str]], shift: float = 0
) -> list[Interval]:
    """The intervals that have a label, in order. Times that cannot be right are refused."""
    intervals = sorted(
        Interval(start + shift, end + shift, " ".join(label.split()))
        for start, end, label in found
        if label.strip()
    )
    for each in intervals:
        if each.end < each.start or each.start < -ROUNDING_SECONDS:
            raise AsrdnnError(
                f'{path}: "{each.label}" in tier {tier} runs from {each.start:g} to {each.end:g} s;'
                " correct its times"
            )
    return intervals


class Output(NamedTuple):
    """What was found in one recording, and what it was made from."""

    name: str
    key: str  # the name as an id in a table
    found: Transcription
    audio: Path = Path()
    document: Document | None = None
    folder: Path = Path()  # where the file will lie

    def extends(self, suffix: str) -> Document | None:
        """The user's file if it is in this format, since then it is added to as it is."""
        own = (
            self.document
            and self.document.source.text
            and self.document.source.path.suffix.lower() == suffix
        )
        return self.document if own else None

    def new_tiers(self, suffix: str) -> list[Tier]:
        """The user's own, unless the file `extends` theirs, and then the words and the phones."""
        own = list(self.document.tiers) if self.document else []
        if self.document and self.document.lines and self.document.is_timed:
            own = list(self.document.lines_by_speaker().values())
        found = [tier for tier in _found_tiers(self.found) if not _is_among(tier, own)]
        if self.extends(suffix):
            return list(_named_apart(found, {tier.name for tier in own}))
        return list(_named_apart([*(lane for tier in own for lane in _lanes(tier)), *found], set()))


def _found_tiers(found: Transcription) -> Iterator[Tier]:
    """Named as the Montreal Forced Aligner names them."""
    for speaker, own in (found.speakers or {"": found}).items():
        for kind, segments in (("words", own.words), ("phones", own.phones)):
            if segments or kind == "phones":
                intervals = [Interval(each.start, each.end, each.label) for each in segments]
                yield Tier(f"{speaker} - {kind}" if speaker else kind, intervals, speaker)


def _is_among(tier: Tier, others: Iterable[Tier]) -> bool:
    """As it is when the same command has been run on this file before."""
    return any(
        other.name.startswith(tier.name)
        and len(other.intervals) == len(tier.intervals)
        and all(
            a.label == b.label and abs(a.start - b.start) + abs(a.end - b.end) < ROUNDING_SECONDS
            for a, b in zip(other.intervals, tier.intervals, strict=True)
        )
        for other in others
    )


def _lanes(tier: Tier) -> list[Tier]:
    """A tier cannot hold intervals that overlap, so such an interval goes to a further one."""
    lanes: list[list[Interval]] = [[]]
    for each in tier.intervals:
        free = (lane for lane in lanes if not lane or lane[-1].end < each.start + ROUNDING_SECONDS)
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(each)
    return [replace(tier, intervals=lane) for lane in lanes]


def _named_apart(tiers: Iterable[Tier], taken: set[str]) -> Iterator[Tier]:
    for tier in tiers:
        names = (f"{tier.name} {number}" if number > 1 else tier.name for number in count(1))
        taken.add(name := next(each for each in names if each not in taken))
        yield replace(tier, name=name)


def moved(intervals: Iterable[Interval], by: float, start: float, end: float) -> list[Interval]:
    """Neither Praat nor ELAN takes intervals that overlap, or that have no length."""
    kept = []
    for each in intervals:
        first, last = max(round(each.start + by, 7), start), min(round(each.end + by, 7), end)
        if first < last:
            kept.append(Interval(first, last, each.label))
            start = last
    return kept
