"""ELAN's files. They are plain XML, and a file that is added to keeps all that it had."""

import math
import mimetypes
import os
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import finite
from asrdnn.transcripts.tiers import Document, Interval, Output, Source, Tier, labelled, moved

SIGNATURE = r"\A\s*<[\s\S]{0,500}?ANNOTATION_DOCUMENT"

_TIER_TYPE, _POINT_TYPE = "asrdnn", "asrdnn-points"
_POINT_SECONDS = 0.01  # ELAN has no points, so one of Praat's starts a short annotation
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NOT_IN_XML = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF])

Slots = tuple[str, str]


def read_elan(source: Source) -> Document:
    root = _parsed(source)
    try:
        media = {
            PureWindowsPath(unquote(each.get("MEDIA_URL", ""))).name: (
                finite(each.get("TIME_ORIGIN", "0")) / 1000
            )
            for each in root.iter("MEDIA_DESCRIPTOR")
        }
        shift, remarks = _origin(source, media)
        return Document(
            source, list(_tiers(source, root, shift)), shift=shift, media=media, remarks=remarks
        )
    except (KeyError, ValueError) as error:
        raise AsrdnnError(
            f"{source.path}: refers to a part that it lacks; save it from ELAN"
        ) from error


def _parsed(source: Source) -> Element:
    refusal = AsrdnnError(f"{source.path}: not a whole ELAN file; open it in ELAN and save it")
    try:
        root = ElementTree.fromstring(source.text.lstrip())
    except ElementTree.ParseError as error:
        raise refusal from error
    if root.find("TIME_ORDER") is None:
        raise refusal
    return root


def _origin(source: Source, media: dict[str, float]) -> tuple[float, list[str]]:
    """Where the file's time 0 lies in the recording. It is set where several are synchronised."""
    if source.audio == Path() or not any(media.values()):
        return 0, []

    def likeness(name: str) -> tuple[bool, ...]:
        own, other = Path(source.audio.name.lower()), Path(name.lower())
        return own.stem == other.stem, own.suffix == other.suffix, _is_film(own) == _is_film(other)

    best = max(map(likeness, media))
    name, *others = (name for name in media if likeness(name) == best)
    if any(media[other] != media[name] for other in others):
        raise AsrdnnError(
            f"{source.path}: it links {name} and {' and '.join(others)}, which start at different "
            f"times; rename {source.audio.name} to the one that it is"
        )
    remark = f"{source.audio.name} is taken for {name}, with its offset of {media[name]:g} s"
    return media[name], [] if all(best) else [remark]


def _is_film(path: Path) -> bool:
    return (mimetypes.guess_type(path)[0] or "").startswith("video")


def _tiers(source: Source, root: Element, shift: float) -> Iterator[Tier]:
    times = {each.attrib["TIME_SLOT_ID"]: each.get("TIME_VALUE") for each in root.iter("TIME_SLOT")}
    annotations = {each.attrib["ANNOTATION_ID"]: each for each in root.findall("TIER/ANNOTATION/*")}
    for tier in root.findall("TIER"):
        name, points = tier.attrib["TIER_ID"], tier.get("LINGUISTIC_TYPE_REF") == _POINT_TYPE
        found = _timed(_by_time_slots(tier, annotations), times)
        if points:
            found = (each._replace(end=each.start) for each in found)
        participant, parent = tier.get("PARTICIPANT", "").strip(), tier.get("PARENT_REF", "")
        yield Tier(name, labelled(source.path, name, found, shift), participant, parent, points)


def _by_time_slots(tier: Element, annotations: dict[str, Element]) -> dict[Slots, str]:
    """A symbolic annotation has the span of its nearest aligned ancestor, which it may share."""
    own, labels = tier.findall("ANNOTATION/*"), defaultdict(list)
    following = {each.get("PREVIOUS_ANNOTATION"): each for each in own}
    for first in (each for each in own if not each.get("PREVIOUS_ANNOTATION")):
        owner = first
        for _ in annotations:  # bounded, since a damaged file may hold a loop
            if "ANNOTATION_REF" not in owner.attrib:
                break
            owner = annotations[owner.attrib["ANNOTATION_REF"]]
        slots = owner.attrib["TIME_SLOT_REF1"], owner.attrib["TIME_SLOT_REF2"]
        part: Element | None = first
        while part is not None:
            labels[slots].append(part.findtext("ANNOTATION_VALUE", ""))
            part = following.pop(part.attrib["ANNOTATION_ID"], None)
    return {slots: " ".join(parts) for slots, parts in labels.items()}


def _timed(labels: dict[Slots, str], times: dict[str, str | None]) -> Iterator[Interval]:
    """Annotations that meet at a slot without a time are joined into one."""
    onward = {first: (last, label) for (first, last), label in labels.items()}
    for (first, last), label in labels.items():
        if (start := times[first]) is not None:
            while (end := times[last]) is None:
                last, more = onward.pop(last)
                label += f" {more}"
            yield Interval(int(start) / 1000, int(end) / 1000, label)


def write_elan(output: Output) -> str:
    """The user's own tiers stay, and the new ones follow them."""
    if document := output.extends(".eaf"):
        root, shift = _parsed(document.source), -document.shift
        for media in root.iter("MEDIA_DESCRIPTOR"):
            beside = document.source.path.parent / unquote(media.get("RELATIVE_MEDIA_URL", ""))
            if beside.is_file():
                _link(media, beside, output.folder)
    else:
        root, shift = _empty_document(output.audio, output.folder), 0
    _add_tiers(root, output.new_tiers(".eaf"), shift)
    ElementTree.indent(root, "    ")
    text = ElementTree.tostring(root, "unicode").translate(_NOT_IN_XML)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _link(media: Element, audio: Path, folder: Path) -> None:
    media.set("MEDIA_URL", f"file://{os.path.abspath(audio)}")  # ELAN itself escapes nothing
    media.set("RELATIVE_MEDIA_URL", os.path.join(".", os.path.relpath(audio, folder)))


def _empty_document(audio: Path, folder: Path) -> Element:
    # The recording's date, so that the same command writes the same file.
    modified = audio.stat().st_mtime if audio.is_file() else 0
    date = datetime.fromtimestamp(modified, UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="asrdnn", DATE=date, FORMAT="3.0", VERSION="3.0")
    root.set(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "audio/*"
    if audio.is_file():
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
    added, kinds = [], [_POINT_TYPE if tier.points else _TIER_TYPE for tier in tiers]
    for tier, kind in zip(tiers, kinds, strict=True):
        element = Element("TIER", LINGUISTIC_TYPE_REF=kind, TIER_ID=tier.name)
        if tier.participant:
            element.set("PARTICIPANT", tier.participant)
        for start, end, label in moved(_with_lengths(tier), shift, 0, math.inf):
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
    known = {each.get("LINGUISTIC_TYPE_ID") for each in root.iter("LINGUISTIC_TYPE")}
    for kind in sorted(set(kinds) - known):
        added.append(Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=kind, TIME_ALIGNABLE="true"))
    after = 1 + max(at for at, each in enumerate(root) if each.tag in ("TIME_ORDER", "TIER"))
    root[after:after] = added
    for last in root.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
        last.text = str(next(annotations) - 1)


def _with_lengths(tier: Tier) -> list[Interval]:
    if not tier.points:
        return tier.intervals
    following = [*(each.start for each in tier.intervals[1:]), math.inf]
    return [
        each._replace(end=min(each.start + _POINT_SECONDS, limit))
        for each, limit in zip(tier.intervals, following, strict=False)
    ]


def _sort_slots(times: Element) -> None:
    """A slot without a time stays behind the one that it followed."""
    reached, order = 0, {}
    for slot in times:
        order[slot] = reached = int(slot.get("TIME_VALUE", reached))
    times[:] = sorted(times, key=order.__getitem__)
