"""Subtitles in SRT and WebVTT. pysubs2 would take WebVTT's notes for text, and drop its voices."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import CLOCK, seconds_of
from asrdnn.transcripts.dialogue import with_speakers
from asrdnn.transcripts.tiers import Document, Line, Output, Source
from asrdnn.transcripts.transcription import Segment

MOST_LETTERS = 42  # the usual length of a line
MOST_SECONDS = 6
PAUSE_SECONDS = 0.5

_TIMING = re.compile(rf"({CLOCK}) *--> *({CLOCK})(?:[ \t]+\w+:\S+)*")
SIGNATURE = rf"\AWEBVTT|(?m:^{_TIMING.pattern}\s*$)"

_NO_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")
# Other words in angle brackets, such as <laugh>, are noises.
_MARKUP = re.compile(
    r"<rt\b.*?</rt>|</?(?:[ibusc]|v|lang|ruby|font|span|em|strong)(?:[.\s][^>]*)?>|<[\d:.]+>"
    r"|\{(?:\\[^}]*|/?[ibu])\}",
    re.IGNORECASE,
)
_NOT_SPOKEN = re.compile("^(>>|[-–—] )|[♪♫\u2060\u200e\u200f\u202a-\u202e]")
# A line of the text, or a sentence. `Dr.` and `J.` end none.
_ENDED = re.compile(r"\n|(?:[?!。？！]|(?<!\b[A-Z]\w)(?<!\bMrs)(?<=\w\w)\.)\W*\Z")
_LONGEST_JOINED_SECONDS = 30


def read_subtitles(source: Source) -> Document:
    """Each cue is an interval of speech. A voice, or a name before a line, is its speaker."""
    cues = [_lines(text, start, end) for start, end, text in _written_cues(source)]
    if "<c>" in source.text:  # YouTube's captions roll: a cue repeats the line before it
        shown = [[], *([line.text for line in cue] for cue in cues)]
        cues = [[e for e in cue if e.text not in shown[at]] for at, cue in enumerate(cues)]
    lines = sorted((line for cue in cues for line in cue), key=lambda line: line.start)
    if not any(line.speaker for line in lines):
        lines = with_speakers(lines)
    return Document(source, lines=_without_overlaps(lines))


def _written_cues(source: Source) -> Iterator[tuple[float, float, str]]:
    rows = list(map(str.strip, source.text.splitlines()))
    timings = [at for at, row in enumerate(rows) if re.match(r"-?\d+:.*->", row)]
    if not timings:
        raise AsrdnnError(f"{source.path}: no line gives a cue's times; restore the file")
    is_vtt = rows[0].startswith("WEBVTT")
    for at, following in pairwise([*timings, len(rows)]):
        timing, text = _TIMING.fullmatch(rows[at]), rows[at + 1 : following]
        if not timing or seconds_of(timing[1]) > seconds_of(timing[2]):
            raise AsrdnnError(
                f"{source.path}, line {at + 1}: expected a start and a later end, such as "
                "00:01:02,500 --> 00:01:04,000"
            )
        if following < len(rows) and text and (text[-1].isdecimal() or text[-2:-1] == [""]):
            text.pop()  # the next cue's number or name
        first, *others = "\n".join(text).split("\n\n")
        others = [each for each in others if not (is_vtt and _NO_CUE.match(each.lstrip()))]
        yield seconds_of(timing[1]), seconds_of(timing[2]), "\n".join([first, *others])


def _lines(cue: str, start: float, end: float) -> list[Line]:
    parts, lines = ["", *_VOICE.split(cue)], []
    for voice, marked in zip(parts[::2], parts[1::2], strict=True):
        for row in re.split(r"\n|\\N|<br ?/?>", _MARKUP.sub("", marked)):
            if text := " ".join(_NOT_SPOKEN.sub("", html.unescape(row)).split()):
                text = re.sub(
                    r"^\(([^()]*)\)$", r"[\1]", text
                )  # a sound, for those who cannot hear
                lines.append(Line(html.unescape(voice).strip(), text, start, end))
    return lines


def _without_overlaps(lines: Sequence[Line]) -> list[Line]:
    """Nobody talks over themselves: cues of one speaker that overlap are one interval."""
    runs: list[list[Line]] = []
    for line in lines:
        last = runs[-1][-1] if runs else None
        if last and last.speaker == line.speaker and line.start < (last.end or 0):
            if line.start - runs[-1][0].start < _LONGEST_JOINED_SECONDS or line.start == last.start:
                runs[-1].append(line._replace(end=max(line.end or 0, last.end or 0)))
                continue
            runs[-1][-1] = last._replace(end=line.start)
        runs.append([line])
    return [line._replace(start=run[0].start, end=run[-1].end) for run in runs for line in run]


def write_srt(output: Output) -> str:
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{_as_srt_text(f'{name}: ' * bool(name) + cue.label)}\n\n"
        for number, (name, cue) in enumerate(_speakers_cues(output), 1)
    )


def write_vtt(output: Output) -> str:
    escaped = partial(html.escape, quote=False)
    return "WEBVTT\n\n" + "".join(
        f"{_times(cue, '.')}\n{f'<v {escaped(name)}>' * bool(name)}{escaped(cue.label)}\n\n"
        for name, cue in _speakers_cues(output)
    )


def _as_srt_text(text: str) -> str:
    """SRT has no escapes, so an invisible word joiner breaks up what a player would obey."""
    return re.sub(r"[<{\\&]|--(?=>)", "\\g<0>\u2060", text)


def _speakers_cues(output: Output) -> list[tuple[str, Segment]]:
    found = output.found
    if found.misfit is not None and not (found.words or found.unspoken):
        raise AsrdnnError("the transcript is in phones, so it has no words; use --format textgrid")
    cues = [
        (" ".join(name.split()), replace(cue, label=" ".join(cue.label.split())))
        for name, own in (found.speakers or {"": found}).items()
        for cue in _cues(own.written or [replace(w, label=f"{w.label} ") for w in own.words])
    ]
    return sorted(cues, key=lambda pair: pair[1].start)


def _cues(words: Sequence[Segment]) -> Iterator[Segment]:
    """One line each. A new one begins after a pause, a turn or a sentence, or when it is full."""
    cue = None
    for word in words:
        if cue:
            longer = Segment(cue.label + word.label, cue.start, word.end)
            fits = (
                len(longer.label.strip()) <= MOST_LETTERS and word.end - cue.start <= MOST_SECONDS
            )
            if fits and word.start - cue.end < PAUSE_SECONDS and not _ENDED.search(cue.label):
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
