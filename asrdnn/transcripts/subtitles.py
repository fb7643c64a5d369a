"""Words as SRT or WebVTT subtitles."""

import html
import re
from collections.abc import Iterator, Sequence

from asrdnn.transcripts.transcription import Segment

MOST_LETTERS = 42  # the usual length of a line
MOST_SECONDS = 6
PAUSE_SECONDS = 0.5


def srt(words: Sequence[Segment]) -> str:
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{_as_srt_text(cue.label)}\n\n"
        for number, cue in enumerate(_cues(words), 1)
    )


def vtt(words: Sequence[Segment]) -> str:
    cues = (
        f"{_times(cue, '.')}\n{html.escape(cue.label, quote=False)}\n\n" for cue in _cues(words)
    )
    return "".join(["WEBVTT\n\n", *cues])


def _as_srt_text(text: str) -> str:
    """SRT has no escapes, so an invisible word joiner breaks up what a player would obey."""
    return re.sub(r"[<{\\&]|--(?=>)", "\\g<0>\u2060", text)


def _cues(words: Sequence[Segment]) -> Iterator[Segment]:
    """One line each. A new one begins after a pause, or when the line is full."""
    cue = None
    for word in words:
        if cue:
            longer = Segment(f"{cue.label} {word.label}", cue.start, word.end)
            fits = len(longer.label) <= MOST_LETTERS and word.end - cue.start <= MOST_SECONDS
            if fits and word.start - cue.end < PAUSE_SECONDS:
                cue = longer
                continue
            yield cue
        cue = word
    if cue:
        yield cue


def _times(cue: Segment, point: str) -> str:
    clocks = (divmod(round(1000 * seconds), 1000) for seconds in (cue.start, cue.end))
    return " --> ".join(
        f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{part:03}"
        for whole, part in clocks
    )
