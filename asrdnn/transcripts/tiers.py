"""The tiers of a Praat TextGrid or an ELAN file, as labelled stretches of time."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import finite, read_bytes

TIER_SUFFIXES = (".textgrid", ".eaf")
ROUNDING_SECONDS = 0.002  # by which neighbours may overlap

_NUMBER = r"[-+.\deE]+"
_EXPONENT = re.compile(r"^(\s*(?:\w+ ?= ?)?)(-?[\d.]+[eE][-+]?\d+) *$", re.MULTILINE)
_DECLARED_TIERS = re.compile(r"<exists>\s+(?:size ?= ?)?(\d+)")
_DECLARED_INTERVALS = re.compile(
    rf'"IntervalTier"\s+(?:name ?= ?)?".*"\s+(?:x\w+ ?= ?)?{_NUMBER}\s+(?:x\w+ ?= ?)?{_NUMBER}\s+'
    r"(?:intervals: size ?= ?)?(\d+)"
)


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
    shift: float = 0.0  # the seconds that were added to the file's own times


def read_tiers(path: Path, audio: Path | None = None, seconds: float | None = None) -> list[Tier]:
    """Every interval tier. Given the recording and its length, times count from its start."""
    if path.suffix.lower() == ".eaf":
        return _elan_tiers(path, audio)
    return _praat_tiers(path, seconds)


def _tier(
    path: Path, name: str, found: Iterable[tuple[float, float, str]], shift: float, **others: str
) -> Tier:
    intervals = sorted(
        Interval(start + shift, end + shift, " ".join(label.split()))
        for start, end, label in found
        if label.strip()
    )
    for each in intervals:
        if each.end < each.start or each.start < -ROUNDING_SECONDS:
            raise AsrdnnError(
                f'{path}: "{each.label}" in tier {name} runs from {each.start:g} to {each.end:g} s;'
                " correct its times"
            )
    return Tier(name, intervals, shift=shift, **others)


def open_praat(path: Path) -> dict[str, Any]:
    """The file as praatio parses it, with point tiers and blank intervals, and times as numbers."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    cure = 'open it in Praat and choose "Save as text file"'
    text = _praat_text(path, cure)
    try:
        # praatio reads no exponent, which Praat writes for a time under 0.1 ms.
        text = _EXPONENT.sub(lambda found: f"{found[1]}{float(found[2]):.12f}", text)
        grid: dict[str, Any] = parseTextgridStr(text, includeEmptyIntervals=True)
        for tier in grid["tiers"]:
            tier["entries"] = [(*map(finite, times), label) for *times, label in tier["entries"]]
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AsrdnnError(f"{path}: not a whole TextGrid in text form; {cure}") from error
    # praatio returns what is left of a file that was cut off.
    declared = [*_DECLARED_TIERS.findall(text)[:1], *_DECLARED_INTERVALS.findall(text)]
    held = [len(grid["tiers"]), *(len(tier["entries"]) for tier in _interval_tiers(grid))]
    if any(int(size) > count for size, count in zip(declared, held, strict=False)):
        raise AsrdnnError(f"{path}: cut off before its last interval; copy it again")
    if grid["xmin"] < -ROUNDING_SECONDS:
        raise AsrdnnError(f'{path}: starts before 0 s; in Praat, "Shift to zero" and save it')
    return grid


def _interval_tiers(grid: dict[str, Any]) -> list[dict[str, Any]]:
    return [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]


def _praat_tiers(path: Path, seconds: float | None) -> list[Tier]:
    grid = open_praat(path)
    # A part that Praat extracts keeps its times in the TextGrid, and loses them in the audio file.
    extracted = seconds and abs(grid["xmax"] - grid["xmin"] - seconds) < ROUNDING_SECONDS
    shift = -grid["xmin"] if extracted else 0
    return [_tier(path, each["name"], each["entries"], shift) for each in _interval_tiers(grid)]


def _praat_text(path: Path, cure: str) -> str:
    """Praat saves UTF-16 as soon as one label is not ASCII."""
    content = read_bytes(path)
    if content.startswith((b"ooBinaryFile", b'"Praat chronological')):
        raise AsrdnnError(f"{path}: a binary or chronological TextGrid; {cure}")
    wide = content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise AsrdnnError(
            f"{path}: neither UTF-8 nor UTF-16; choose UTF-8 in Praat's text writing settings, "
            "and save it again"
        ) from error
    return re.sub(r"\r\n?", "\n", text) + "\n"


def open_elan(path: Path) -> Any:
    """The file as pympi's `Eaf`."""
    from pympi.Elan import Eaf

    try:
        return Eaf(str(path), suppress_version_warning=True)
    except Exception as error:  # pympi raises the base class
        raise AsrdnnError(f"{path}: not a whole ELAN file; open it in ELAN and save it") from error


def _media_name(descriptor: dict[str, str]) -> Path:
    return Path(PureWindowsPath(unquote(descriptor.get("MEDIA_URL", ""))).name)


def linked_media(path: Path) -> list[Path]:
    """The names of the recordings that an ELAN file was made for."""
    with suppress(AsrdnnError):
        return [_media_name(each) for each in open_elan(path).media_descriptors]
    return []


def _elan_tiers(path: Path, audio: Path | None) -> list[Tier]:
    document = open_elan(path)
    media = [each for each in document.media_descriptors if audio]
    # The time origin is set where several recordings are synchronised.
    media.sort(key=lambda each: _media_name(each).stem != (audio and audio.stem))
    media.sort(key=lambda each: _media_name(each).name != (audio and audio.name))
    try:
        origin = finite(media[0].get("TIME_ORIGIN", 0)) / 1000 if media else 0
        spans = {
            key: (first, last)
            for aligned, *_ in document.tiers.values()
            for key, (first, last, *_) in aligned.items()
        }
        owners = {
            key: owner
            for _, referring, *_ in document.tiers.values()
            for key, (owner, *_) in referring.items()
        }
        return [
            _tier(
                path,
                name,
                _timed(_by_time_slots(aligned, referring, spans, owners), document.timeslots),
                origin,
                participant=details.get("PARTICIPANT", "").strip(),
                parent=details.get("PARENT_REF", ""),
            )
            for name, (aligned, referring, details, _) in document.tiers.items()
        ]
    except (KeyError, ValueError) as error:
        raise AsrdnnError(f"{path}: refers to a part that it lacks; save it from ELAN") from error


Slots = tuple[str, str]


def _by_time_slots(
    aligned: dict[str, Any],
    referring: dict[str, Any],
    spans: dict[str, Slots],
    owners: dict[str, str],
) -> dict[Slots, str]:
    """A symbolic annotation has the span of its nearest aligned ancestor, which it may share."""
    labels = defaultdict(list)
    for first, last, label, _ in aligned.values():
        labels[first, last].append(label)
    following = {before: key for key, (_, _, before, _) in referring.items() if before}
    for key, (owner, _, before, _) in referring.items():
        for _ in range(len(owners)):  # bounded, since a damaged file may hold a loop
            if owner in spans:
                break
            owner = owners[owner]
        next_key = None if before else key
        while next_key:
            labels[spans[owner]].append(referring[next_key][1])
            next_key = following.pop(next_key, None)
    return {slots: " ".join(own) for slots, own in labels.items()}


def _timed(labels: dict[Slots, str], times: dict[str, int | None]) -> Iterator[Interval]:
    """Annotations that meet at a slot without a time are joined into one."""
    onward = {first: (last, label) for (first, last), label in labels.items()}
    for (first, last), label in labels.items():
        if (start := times[first]) is not None:
            while (end := times[last]) is None:
                last, more = onward.pop(last)
                label += f" {more}"
            yield Interval(start / 1000, end / 1000, label)
