"""Praat TextGrids and ELAN files. The user's own tiers stay, and the new ones follow them."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from praatio.utilities.textgrid_io import getTextgridAsStr

from asrdnn.transcripts.tiers import ROUNDING_SECONDS, Interval, Tier, open_praat
from asrdnn.transcripts.transcription import Transcription
from asrdnn.transcripts.turns import Transcript

_TIER_TYPE = "asrdnn"
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NOT_IN_XML = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF])


def _found_tiers(found: Transcription, taken: set[str]) -> Iterator[Tier]:
    """Named as the Montreal Forced Aligner names them, with a number if the user has that name."""
    for speaker, own in (found.speakers or {"": found}).items():
        for kind, segments in (("words", own.words), ("phones", own.phones)):
            if segments or kind == "phones":
                name = f"{speaker} - {kind}" if speaker else kind
                names = (f"{name} {number}" if number > 1 else name for number in count(1))
                intervals = [Interval(each.start, each.end, each.label) for each in segments]
                yield Tier(next(each for each in names if each not in taken), intervals, speaker)


def _source(transcript: Transcript | None, suffix: str) -> Path | None:
    """The user's file, if it is in this format."""
    path = transcript.tier_file if transcript else None
    return path if path and path.suffix.lower() == suffix else None


def _moved(tier: Tier, seconds: float, start: float, end: float) -> list[Interval]:
    """Neither program takes intervals that overlap, or that have no length."""
    kept = []
    for each in tier.intervals:
        first, last = max(round(each.start + seconds, 7), start), round(each.end + seconds, 7)
        if first < (last := min(last, end)):
            kept.append(Interval(first, last, each.label))
            start = last
    return kept


def textgrid(found: Transcription, transcript: Transcript | None) -> str:
    kept, shift = transcript.tiers if transcript else [], 0.0
    grid: dict[str, Any] = {"xmin": 0, "xmax": round(found.duration, 7), "tiers": []}
    taken = {tier.name for tier in kept}
    if source := _source(transcript, ".textgrid"):
        grid, shift, kept = open_praat(source), -kept[0].shift, []
        taken = {tier["name"] for tier in grid["tiers"]}
    tiers = [*kept, *_found_tiers(found, taken)]
    last = max((each.end + shift for tier in tiers for each in tier.intervals), default=0)
    if last > grid["xmax"] + ROUNDING_SECONDS:
        grid["xmax"] = last
    for tier in tiers:
        entries = _moved(tier, shift, grid["xmin"], grid["xmax"])
        grid["tiers"].append({"class": "IntervalTier", "name": tier.name, "entries": entries})
    for each in grid["tiers"]:
        each |= {"xmin": grid["xmin"], "xmax": grid["xmax"]}
        times = ([*map(float, entry[:-1]), entry[-1]] for entry in each["entries"])
        each["entries"] = list(map(tuple, times))
    return str(getTextgridAsStr(grid, "long_textgrid", True, minimumIntervalLength=None))


def elan(found: Transcription, transcript: Transcript | None, audio: Path, folder: Path) -> str:
    """`folder` is where it will lie. The XML is added to as it is: pympi would drop some of it."""
    kept, shift = transcript.tiers if transcript else [], 0.0
    if source := _source(transcript, ".eaf"):
        root = ElementTree.parse(source).getroot()
        for media in root.iter("MEDIA_DESCRIPTOR"):
            beside = source.parent / unquote(media.get("RELATIVE_MEDIA_URL", ""))
            if beside.is_file():
                _link(media, beside, folder)
        shift, new = -kept[0].shift, []
    else:
        root, new = _empty_document(audio, folder), kept
    _add_tiers(root, [*new, *_found_tiers(found, {tier.name for tier in kept})], shift)
    ElementTree.indent(root, "    ")
    text = ElementTree.tostring(root, "unicode").translate(_NOT_IN_XML)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _link(media: Element, audio: Path, folder: Path) -> None:
    media.set("MEDIA_URL", f"file://{os.path.abspath(audio)}")  # ELAN itself escapes nothing
    media.set("RELATIVE_MEDIA_URL", os.path.join(".", os.path.relpath(audio, folder)))


def _empty_document(audio: Path, folder: Path) -> Element:
    # The recording's date, so that the same command writes the same file.
    date = datetime.fromtimestamp(audio.stat().st_mtime, UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="asrdnn", DATE=date, FORMAT="3.0", VERSION="3.0")
    root.set(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "audio/*"
    _link(SubElement(header, "MEDIA_DESCRIPTOR", MIME_TYPE=kind), audio, folder)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId")
    SubElement(root, "TIME_ORDER")
    return root


def _free_numbers(root: Element, attribute: str) -> Iterator[int]:
    used = ("".join(filter(str.isdecimal, each.get(attribute, ""))) for each in root.iter())
    return count(max(map(int, filter(None, used)), default=0) + 1)


def _add_tiers(root: Element, tiers: list[Tier], shift: float) -> None:
    """The schema wants the times, then the tiers, then the tiers' types."""
    times = next(root.iter("TIME_ORDER"))
    slots, annotations = _free_numbers(root, "TIME_SLOT_ID"), _free_numbers(root, "ANNOTATION_ID")
    added = []
    for tier in tiers:
        element = Element("TIER", LINGUISTIC_TYPE_REF=_TIER_TYPE, TIER_ID=tier.name)
        if tier.participant:
            element.set("PARTICIPANT", tier.participant)
        for start, end, label in _moved(tier, shift, 0, float("inf")):
            annotation = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            annotation.set("ANNOTATION_ID", f"a{next(annotations)}")
            for edge, seconds in (("TIME_SLOT_REF1", start), ("TIME_SLOT_REF2", end)):
                annotation.set(edge, slot := f"ts{next(slots)}")
                SubElement(
                    times, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(1000 * seconds))
                )
            SubElement(annotation, "ANNOTATION_VALUE").text = label
        added.append(element)
    _sort_slots(times)
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TIER_TYPE}']") is None:
        added.append(
            Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TIER_TYPE, TIME_ALIGNABLE="true")
        )
    after = 1 + max(at for at, each in enumerate(root) if each.tag in ("TIME_ORDER", "TIER"))
    root[after:after] = added
    for last in root.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
        last.text = str(next(annotations) - 1)


def _sort_slots(times: Element) -> None:
    """A slot without a time stays behind the one that it followed."""
    reached, order = 0, {}
    for slot in times:
        order[slot] = reached = int(slot.get("TIME_VALUE", reached))
    times[:] = sorted(times, key=order.__getitem__)
