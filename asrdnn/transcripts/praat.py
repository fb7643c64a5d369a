"""Praat's TextGrids, in the long or the short text form."""

import re
from collections import deque
from typing import Any

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import finite
from asrdnn.transcripts.tiers import (
    ROUNDING_SECONDS,
    Document,
    Output,
    Source,
    Tier,
    labelled,
    moved,
)

SIGNATURE = r'\A\s*(File type ?= ?)?"(ooTextFile|Praat chronological)'

_INTERVALS, _POINTS = "IntervalTier", "TextTier"
# To Praat all else is comment. praatio's reader goes by the comments, and so misreads labels.
_VALUE = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"|!.*|\[[ \d]*\]'
    r"|(?<![^\s=])(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)"
)

Grid = dict[str, Any]  # as praatio's writer takes it


def read_textgrid(source: Source) -> Document:
    grid = _parsed(source)
    # A part that Praat extracts keeps its times in the TextGrid, and loses them in the audio file.
    extracted = abs(grid["xmax"] - grid["xmin"] - source.seconds) < ROUNDING_SECONDS
    shift = -grid["xmin"] if extracted else 0
    tiers = []
    for tier in grid["tiers"]:
        entries = ((entry[0], entry[-2], entry[-1]) for entry in tier["entries"])
        intervals = labelled(source.path, tier["name"], entries, shift)
        tiers.append(Tier(tier["name"], intervals, points=tier["class"] == _POINTS))
    return Document(source, tiers, shift=shift)


def _parsed(source: Source) -> Grid:
    path, values = source.path, deque[str | float]()

    def take(*kinds: type) -> tuple[Any, ...]:
        taken = tuple(values.popleft() for _ in kinds)
        if tuple(map(type, taken)) != kinds:
            raise ValueError(taken)
        return taken

    try:
        for found in _VALUE.finditer(re.sub(r"\r\n?", "\n", source.text)):
            if found["number"]:
                values.append(finite(found["number"]))
            elif found["text"] is not None:
                values.append(found["text"].replace('""', '"'))
        _, _, start, end, size = take(str, str, float, float, float)
        tiers: list[Grid] = []
        whole = True
        while values:
            kind, name, _, _, declared = take(str, str, float, float, float)
            fields = {_INTERVALS: (float, float, str), _POINTS: (float, str)}[kind]
            entries = []
            while values and isinstance(values[0], float):
                entries.append(take(*fields))
            whole &= len(entries) >= declared
            tiers.append({"class": kind, "name": name, "entries": entries})
    except (ValueError, LookupError) as error:
        raise AsrdnnError(
            f"{path}: not a whole TextGrid in the long or the short text form; open it in Praat "
            'and choose "Save as text file"'
        ) from error
    if not whole or len(tiers) < size:
        raise AsrdnnError(f"{path}: cut off before its last interval; copy it again")
    if start < -ROUNDING_SECONDS:
        raise AsrdnnError(f'{path}: starts before 0 s; in Praat, "Shift to zero" and save it')
    return {"xmin": start, "xmax": end, "tiers": tiers}


def write_textgrid(output: Output) -> str:
    """The user's own tiers stay, and the new ones follow them."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    grid: Grid = {"xmin": 0, "xmax": round(output.found.duration, 7), "tiers": []}
    tiers, shift = output.new_tiers(".textgrid"), 0.0
    if document := output.extends(".textgrid"):
        grid, shift = _parsed(document.source), -document.shift
    last = max((each.end + shift for tier in tiers for each in tier.intervals), default=0)
    if last > grid["xmax"] + ROUNDING_SECONDS:
        grid["xmax"] = last
    for tier in tiers:
        entries: list[Any] = [(each.start + shift, each.label) for each in tier.intervals]
        if not tier.points:
            entries = list(map(tuple, moved(tier.intervals, shift, grid["xmin"], grid["xmax"])))
        kind = _POINTS if tier.points else _INTERVALS
        grid["tiers"].append({"class": kind, "name": tier.name, "entries": entries})
    for each in grid["tiers"]:
        each |= {"xmin": grid["xmin"], "xmax": grid["xmax"]}
    return str(getTextgridAsStr(grid, "long_textgrid", True, minimumIntervalLength=None))
