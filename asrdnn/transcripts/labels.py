"""Transcripts in text files: plain, or timed as by HTK, Festival, Julius, TIMIT or Audacity."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import Header
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import numbered_lines
from asrdnn.transcripts.tiers import ROUNDING_SECONDS, Interval

MAX_TRANSCRIPT_BYTES = 1 << 20
MAX_LABEL_BYTES = 1 << 26  # an hour of phones with their times is more than a transcript may be

_TIME = r"[0-9]{1,15}(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]{1,2})?"
_START_AND_END = re.compile(rf"({_TIME})\s+({_TIME})(?:\s+(.*))?")
_END_AND_COLOUR = re.compile(rf"({_TIME})\s+-?[0-9]+(?:\s+(.*))?")
_SCORED = re.compile(r"(\S+)\s+-?[0-9]+\.[0-9]+(\s.*)?")
_IN_CONTEXT = re.compile(r"(?:[^\s+-]+-)?([^\s+-]+)(?:\+\S+)?")
_HTK_UNITS, _MILLISECONDS, _FRAMES = 10_000_000, 1000, 100
_MOSTLY = 0.8

Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Labels:
    """Times are in the file's own unit, which `label_units` finds."""

    path: Path
    intervals: list[Interval]
    lines: list[int]
    whole_numbers: bool

    @property
    def text(self) -> str:
        return " ".join(each.label for each in self.intervals if each.label)

    @property
    def has_phrases(self) -> bool:
        return any(" " in each.label for each in self.intervals)

    def in_seconds(self, units: float, may_overlap: bool = False) -> list[Interval]:
        timed, reached = [], 0.0
        for number, (start, end, label) in zip(self.lines, self.intervals, strict=True):
            if end < start or (start / units < reached - ROUNDING_SECONDS and not may_overlap):
                raise AsrdnnError(f"{self.path}, line {number}: times out of order; correct them")
            reached = end / units
            if label:
                timed.append(Interval(start / units, reached, label))
        return sorted(timed) if may_overlap else timed


def read_transcript(path: Path) -> str:
    """Its text, without any times."""
    found = read_text_or_labels(path)
    return found if isinstance(found, str) else found.text


def read_text_or_labels(path: Path) -> str | Labels:
    lines = list(numbered_lines(path, MAX_LABEL_BYTES))
    if labels := _festival(path, lines) or _two_times(path, lines):
        return labels
    if sum(len(line.encode()) for _, line in lines) > MAX_TRANSCRIPT_BYTES:
        raise AsrdnnError(f"{path}: past the limit of 1 MiB for such a file; split it")
    return " ".join(token for _, line in lines for token in line.split())


def _number(time: str) -> float:
    return float(time.replace(",", "."))


def _matched(path: Path, lines: Lines, form: re.Pattern[str], expected: str) -> list[re.Match[str]]:
    found = []
    for number, line in lines:
        if not (match := form.fullmatch(line)):
            raise AsrdnnError(f"{path}, line {number}: expected `{expected}`")
        found.append(match)
    return found


def _festival(path: Path, lines: Lines) -> Labels | None:
    """After a header that ends in `#`, each line has an end in seconds, a colour and a label."""
    after = next((at + 1 for at, (_, line) in enumerate(lines) if line == "#"), len(lines))
    lines = lines[after:]
    if not lines or not _END_AND_COLOUR.fullmatch(lines[0][1]):
        return None
    rows = _matched(path, lines, _END_AND_COLOUR, "end colour label")
    ends = [_number(row[1]) for row in rows]
    labels = _bare([(row[2] or "").partition(" ;")[0] for row in rows])
    return Labels(path, list(map(Interval, [0, *ends], ends, labels)), [n for n, _ in lines], False)


def _two_times(path: Path, lines: Lines) -> Labels | None:
    # HTK may end a file with a dot, and Audacity gives a label's frequencies after a backslash.
    lines = [(n, line) for n, line in lines if line != "." and not line.startswith("\\\t")]
    rows = [row for _, line in lines if (row := _START_AND_END.fullmatch(line))]
    if path.suffix.lower() != ".phn":
        if len(rows) <= _MOSTLY * len(lines) or not any(row[3] for row in rows):
            return None
        # Spoken numbers stay words. Times start at 0, run down the file and have many digits.
        first, last = rows[0], rows[-1]
        signs = [_number(first[1]) == 0, len(rows) > 1, len(last[2]) > 3, "\t" in first[0]]
        if sum(signs) < (1 if len(rows) > 1 and not last[2].isdecimal() else 2):
            return None
    elif not lines:
        raise AsrdnnError(f"{path}: no labels; restore the file")
    rows = _matched(path, lines, _START_AND_END, "start end label")
    labels = _bare([row[3] or "" for row in rows])
    intervals = [
        Interval(_number(row[1]), _number(row[2]), label)
        for row, label in zip(rows, labels, strict=True)
    ]
    whole = all((row[1] + row[2]).isdecimal() for row in rows)
    return Labels(path, intervals, [number for number, _ in lines], whole)


def _bare(labels: list[str]) -> list[str]:
    """Without HTK's scores and words, or the neighbours in a name such as `k-a+t`."""
    labels = [" ".join(label.split()) for label in labels]
    if all(scored := [_SCORED.fullmatch(label) for label in labels]):
        labels = [each[1] for each in scored if each]
    if sum(bool(re.fullmatch(r"\S+-\S+\+\S+", label)) for label in labels) > len(labels) / 4:
        return [found[1] if (found := _IN_CONTEXT.fullmatch(each)) else each for each in labels]
    return labels


def label_units(files: Mapping[Path, tuple[Labels, Header]]) -> dict[Path, float]:
    """How many units of each file make a second.

    Converting a corpus may leave its labels in samples at 16 kHz. Files of one form vote by their
    lengths, so that one cut-off file cannot pass for another unit.
    """
    groups = defaultdict[Hashable, list[Path]](list)
    for path, (labels, header) in files.items():
        groups[path.suffix.lower(), labels.whole_numbers, header.rate].append(path)
    units = dict[Path, float]()
    for paths in groups.values():
        labels, header = files[paths[0]]
        choices = [1, _MILLISECONDS]
        if labels.whole_numbers:
            choices += [_FRAMES, SAMPLE_RATE, header.rate, _HTK_UNITS]
        implied = median(files[p][0].intervals[-1].end / files[p][1].seconds for p in paths) or 1
        nearest = min(choices, key=lambda choice: abs(math.log(choice / implied)))
        units |= dict.fromkeys(paths, float(nearest))
    return units
