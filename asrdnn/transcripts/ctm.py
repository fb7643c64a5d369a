"""CTM: `utterance channel start duration phone [confidence]`, in seconds."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import as_id, finite, numbered_lines
from asrdnn.transcripts.tiers import Output
from asrdnn.transcripts.transcription import Segment, WordTranscription


def read_ctm(path: Path) -> dict[str, list[Segment]]:
    segments: dict[str, list[Segment]] = {}
    for number, line in numbered_lines(path):
        if line.startswith(";;"):
            continue
        try:
            key, _, start, length, label, *_ = line.split()
            segment = Segment(label, finite(start), round(finite(start) + finite(length), 7))
        except ValueError as error:
            expected = "expected `utterance channel start duration phone`"
            raise AsrdnnError(f"{path}, line {number}: {expected}") from error
        earlier = segments.setdefault(key, [])
        if not (earlier[-1].start if earlier else 0) <= segment.start <= segment.end:
            raise AsrdnnError(f"{path}, line {number}: times out of order; sort by start time")
        earlier.append(segment)
    return segments


def format_ctm(key: str, segments: Iterable[Segment], decimals: int = 4) -> str:
    return "".join(
        f"{key} 1 {segment.start:.{decimals}f} {segment.end - segment.start:.{decimals}f} "
        + segment.label
        + ("\n" if segment.confidence is None else f" {segment.confidence:.3f}\n")
        for segment in segments
    )


def write_ctm(output: Output, of_words: bool = False) -> str:
    found, key = output.found, output.key
    if of_words and not found.words:
        raise AsrdnnError("the transcript is in phones, so it has no words; use --format ctm")
    ids = table_ids(found.speakers)
    speakers = {f"{key}-{ids[each]}": own for each, own in found.speakers.items()} or {key: found}
    of_words |= isinstance(found, WordTranscription)
    return "".join(
        format_ctm(own_key, [replace(each, label=as_id(each.label)) for each in segments])
        for own_key, own in speakers.items()
        if (segments := own.words if of_words else own.phones)
    )


def table_ids(names: Iterable[str]) -> dict[str, str]:
    """For each name a different id, which has no space and does not begin a CTM's comment."""
    names = list(names)
    ids = {name: name for name in names if as_id(name) == name and not name.startswith(";;")}
    taken = set(ids)
    for name in names:
        if name not in ids:
            key = as_id(name)
            if key in taken or key.startswith(";;"):
                key = "".join(quote(c) if c.isspace() or c == ";" else c for c in name)
            while key in taken:
                key += "_"
            ids[name] = key
            taken.add(key)
    return ids
