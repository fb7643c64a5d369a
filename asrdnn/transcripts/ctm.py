"""CTM: `utterance channel start duration phone [confidence]`, in seconds."""

from collections.abc import Iterable
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import finite, numbered_lines
from asrdnn.transcripts.transcription import Segment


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
