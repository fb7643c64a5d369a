"""Lines of times and labels: HTK's, Festival's, Julius's, TIMIT's, Audacity's, or FAVE's table."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from asrdnn.audio import SAMPLE_RATE
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import CLOCK, cells_of, guess_separator, seconds_of
from asrdnn.transcripts.dialogue import with_speakers
from asrdnn.transcripts.tiers import (
    ROUNDING_SECONDS,
    Document,
    Interval,
    Line,
    Source,
    Tier,
    labelled,
)

_TIME = r"[0-9]{1,15}(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]{1,2})?"
_START_AND_END = re.compile(rf"({_TIME})\s+({_TIME})(?:\s+(.*))?")
_END_AND_COLOUR = re.compile(rf"({_TIME})\s+-?[0-9]+(?:\s+(.*))?")
_SCORED = re.compile(r"(\S+)\s+-?[0-9]+\.[0-9]+(\s.*)?")
_IN_CONTEXT = re.compile(r"(?:[^\s+-]+-)?([^\s+-]+)(?:\+\S+)?")
_CELL_TIME = re.compile(f"{CLOCK}|{_TIME}")
_HEADER = re.compile(r"(?i)\b(start|begin|onset|tmin|xmin)")
_HTK_UNITS, _MILLISECONDS, _FRAMES = 10_000_000, 1000, 100
_MOSTLY = 0.8

Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Labels(Document):
    """Times are in the file's own unit, which `label_units` finds."""

    intervals: Sequence[Interval] = ()
    line_numbers: Sequence[int] = ()
    whole_numbers: bool = False

    @property
    def text(self) -> str:
        return " ".join(each.label for each in self.intervals if each.label)

    @property
    def has_phrases(self) -> bool:
        return any(" " in each.label for each in self.intervals)

    def in_seconds(self, units: float, may_overlap: bool = False) -> list[Interval]:
        timed, reached = [], 0.0
        for number, (start, end, label) in zip(self.line_numbers, self.intervals, strict=True):
            if end < start or (start / units < reached - ROUNDING_SECONDS and not may_overlap):
                place = f"{self.source.path}, line {number}"
                raise AsrdnnError(f"{place}: times out of order; correct them")
            reached = end / units
            if label:
                timed.append(Interval(start / units, reached, label))
        return sorted(timed) if may_overlap else timed


def read_labels(source: Source) -> Document | None:
    """None if the text is not of times and labels."""
    lines = source.lines()
    if source.path.suffix.lower() == ".phn":
        return _two_times(source, lines, sure=True)
    found = _festival(source, lines) or _table(source, lines) or _two_times(source, lines)
    if isinstance(found, Labels) and found.has_phrases and not found.whole_numbers:
        said = with_speakers(
            [Line("", text, start, end) for start, end, text in found.in_seconds(1, True)]
        )
        if any(line.speaker for line in said):
            return Document(source, lines=said)
    return found


def _matched(path: Path, lines: Lines, form: re.Pattern[str], expected: str) -> list[re.Match[str]]:
    found = []
    for number, line in lines:
        if not (match := form.fullmatch(line)):
            raise AsrdnnError(f"{path}, line {number}: expected `{expected}`")
        found.append(match)
    return found


def _festival(source: Source, lines: Lines) -> Labels | None:
    """After a header that ends in `#`, each line has an end in seconds, a colour and a label."""
    after = next((at + 1 for at, (_, line) in enumerate(lines) if line == "#"), len(lines))
    lines = lines[after:]
    if not lines or not _END_AND_COLOUR.fullmatch(lines[0][1]):
        return None
    rows = _matched(source.path, lines, _END_AND_COLOUR, "end colour label")
    ends = [seconds_of(row[1]) for row in rows]
    labels = _bare([(row[2] or "").partition(" ;")[0] for row in rows])
    intervals = list(map(Interval, [0, *ends], ends, labels))
    return Labels(source, intervals=intervals, line_numbers=[number for number, _ in lines])


def _two_times(source: Source, lines: Lines, sure: bool = False) -> Labels | None:
    # HTK may end a file with a dot, and Audacity gives a label's frequencies after a backslash.
    lines = [(n, line) for n, line in lines if line != "." and not line.startswith("\\\t")]
    if not sure:
        rows = [row for _, line in lines if (row := _START_AND_END.fullmatch(line))]
        if len(rows) <= _MOSTLY * len(lines) or not _are_times(rows):
            return None
    rows = _matched(source.path, lines, _START_AND_END, "start end label")
    labels = _bare([row[3] or "" for row in rows])
    intervals = [
        Interval(seconds_of(row[1]), seconds_of(row[2]), label)
        for row, label in zip(rows, labels, strict=True)
    ]
    if not any(each.end and each.label for each in intervals):
        raise AsrdnnError(f"{source.path}: no labels; restore the file")
    whole = all((row[1] + row[2]).isdecimal() for row in rows)
    numbers = [number for number, _ in lines]
    return Labels(source, intervals=intervals, line_numbers=numbers, whole_numbers=whole)


def _are_times(rows: list[re.Match[str]]) -> bool:
    """Spoken numbers stay words. Times start at 0, run down the file and have many digits."""
    first, last = rows[0], rows[-1]
    from_zero, tabs, decimals = seconds_of(first[1]) == 0, "\t" in first[0], not last[2].isdecimal()
    if not any(row[3] for row in rows) or all(len(row[2]) == 1 for row in rows):
        return False
    if not any(re.search(r"[^\d\s.,]", row[3] or "") for row in rows):
        return (tabs and decimals) or (from_zero and all(len(row[2]) > 3 for row in rows))
    signs = from_zero + (len(rows) > 1) + (len(last[2]) > 3) + tabs
    return signs >= (1 if len(rows) > 1 and decimals else 2)


def _table(source: Source, lines: Lines) -> Document | None:
    """FAVE's and ELAN's columns are a tier, a speaker, two times and the text. Names may lack."""
    if not (separator := guess_separator([line for _, line in lines])):
        return None
    rows = [
        (number, [cell.strip() for cell in cells_of(line, separator)]) for number, line in lines
    ]
    places = [_place_of_times(cells) for _, cells in rows]
    first = next((at for at, place in enumerate(places) if place is not None), 0)
    header = rows[first - 1][1] if first and _HEADER.search(lines[first - 1][1]) else []
    if 2 * sum(place is not None for place in places) <= len(rows) - first * bool(header):
        return None
    place, cells = places[first] or 0, rows[first][1]
    whole = all("".join(own[place : place + 2]).isdecimal() for _, own in rows[first:])
    named = any(map(str.isalpha, "".join(cells[:place])))
    late = [at for at, name in enumerate(header) if at > place and "speaker" in name.lower()]
    if separator == "\t":  # two times and a label alone are a label file
        if not (header or place) and _has_speakers_after_times([own for _, own in rows]):
            late = [2]
        evident = named or ":" in cells[place] or bool(late)
    else:
        evident = len(rows) > 1 and not whole and any(map(str.isalpha, "".join(cells[2:])))
    if not (header or evident):
        return None
    said = defaultdict[tuple[str, ...], list[Interval]](list)
    for (number, cells), own in list(zip(rows, places, strict=True))[first * bool(header) :]:
        if own is None:
            raise AsrdnnError(f"{source.path}, line {number}: expected a start, an end and a text")
        names = [cell for at, cell in enumerate(cells) if at < own or at in late]
        names = [name for name in names if not name.isdecimal()] or names[: named * own]
        text = [cell for at, cell in enumerate(cells) if at > own + 1 and at not in late]
        text = text[len(text) > 1 and bool(_CELL_TIME.fullmatch(text[0])) :]  # ELAN's duration
        start, end = map(seconds_of, cells[own : own + 2])
        said[tuple(names)].append(Interval(start, end, " ".join(text)))
    last = max(end for own in said.values() for _, end, _ in own)
    units = _MILLISECONDS if whole and last > 2 * source.seconds else 1
    tiers = []
    for who, spans in said.items():
        tier, participant = [*who, "", ""][:2]
        timed = [(start / units, end / units, text) for start, end, text in spans]
        tiers.append(Tier(tier or "text", labelled(source.path, tier, timed), participant))
    return Document(source, tiers)


def _has_speakers_after_times(rows: list[list[str]]) -> bool:
    """HTK's labels may have four columns too, but with no sentence in the last."""
    named = all(len(cells) == 4 and cells[2][:1].isalpha() for cells in rows)
    return named and any(" " in cells[3] for cells in rows)


def _place_of_times(cells: list[str]) -> int | None:
    """The first two neighbours that are times. A whole number before two others is an id."""
    kinds = "".join(
        "x" if not _CELL_TIME.fullmatch(cell) else "n" if cell.isdecimal() else "t"
        for cell in cells
    )
    found = re.search("tt|[nt]{2}(?!t)|nt", kinds)
    return found.start() if found else None


def _bare(labels: list[str]) -> list[str]:
    """Without HTK's scores and words, or the neighbours in a name such as `k-a+t`."""
    labels = [" ".join(label.split()) for label in labels]
    if all(scored := [_SCORED.fullmatch(label) for label in labels]):
        labels = [each[1] for each in scored if each]
    if sum(bool(re.fullmatch(r"\S+-\S+\+\S+", label)) for label in labels) > len(labels) / 4:
        return [found[1] if (found := _IN_CONTEXT.fullmatch(each)) else each for each in labels]
    return labels


def label_units(files: Iterable[tuple[Labels, int]]) -> dict[Path, float]:
    """How many units of each file make a second, given its recording's rate.

    Converting a corpus may leave its labels in samples at 16 kHz. Files of one form vote by their
    lengths, so that one cut-off file cannot pass for another unit.
    """
    groups = defaultdict[tuple[Hashable, bool, int], list[Labels]](list)
    for labels, rate in files:
        groups[labels.source.path.suffix.lower(), labels.whole_numbers, rate].append(labels)
    units = dict[Path, float]()
    for (_, whole_numbers, rate), own in groups.items():
        choices = [1, _MILLISECONDS, *[_FRAMES, SAMPLE_RATE, rate, _HTK_UNITS] * whole_numbers]
        implied = median(each.intervals[-1].end / each.source.seconds for each in own) or 1
        nearest = min(choices, key=lambda choice: abs(math.log(choice / implied)))
        units |= {each.source.path: nearest for each in own}
    return units
