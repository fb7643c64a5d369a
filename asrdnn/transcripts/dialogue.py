"""Plain text, whose lines may begin with a speaker's name, a time stamp, or both."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import CLOCK, seconds_of
from asrdnn.transcripts.tiers import Document, Line, Source

MAX_TRANSCRIPT_BYTES = 1 << 20

_NOT_PLAIN = {
    "a web page or an XML file": r"<\?xml|<!doctype|<html",
    "a JSON file": r'\[?\s*\{\s*"',
    "a file of SubStation subtitles": r"\[Script Info\]",
    "a CHAT file": r"@UTF8|@Begin",
}
_NAME = r"(?:>>|[-*\[ ]){0,4}(?P<name>[^\W\d_][\w.'’ #-]{0,40}?)(?: ?\([^()\d]{1,30}\))?[\]*]{0,2}"
_COLON = r" ?(?::\**(?:\s+|$|(?=[^\W\d]))|：\s*)"
_NAMED = re.compile(rf"{_NAME}{_COLON}(?P<text>.*)")
_TIME = rf"(?:{CLOCK}|\d+\.\d+s?)"
_STAMP = (
    rf"(?P<bracket>[\[(<{{#])? ?(?P<start>{_TIME})(?:\s*(?:-*>|[-–—,])\s*(?P<end>{_TIME}))?"
    r"(?(bracket) ?[\])>}#]|(?![^\s:]))"
)
_STAMPED = [
    re.compile(rf"{_STAMP}(?:\s*[:|]|\s+[-–—](?!\S))?\s*(?P<text>.*)"),
    re.compile(rf"{_NAME}{_COLON}{_STAMP}\s*(?P<text>.*)"),
    re.compile(rf"{_NAME}\s+(?:[-–—|] )?{_STAMP}(?:{_COLON}|$)(?P<text>.*)"),
]
_STAMP_IN_A_LINE = re.compile(rf"[\[(<{{#]{CLOCK}(?:-\d)?[\])>}}#]")
_NUMBERED = re.compile(r"(?i)(speaker|spk|participant|interviewer|person|[sp])[ _#-]*(\d+| [a-z])")
_ROLES = {"interviewer", "interviewee", "respondent", "moderator", "speaker", "narrator"}
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "du", "la", "le", "al", "bin"}
# Words that open an ordinary sentence with a colon.
_NO_NAME = re.compile(
    r"(?i)(note|nb|n\.b\.|p\.?s\.?|warning|caution|attention|important|remember|listen|look|tip"
    r"|first|second|third|next|then|finally|example|step|chapter|part|rule|lesson|number)( \w+)?"
)
_MOST_NAME_WORDS, _MOST_HEADING_WORDS, _MOST_HEADING_LINES = 4, 10, 10


def read_dialogue(source: Source) -> Document:
    for kind, start in _NOT_PLAIN.items():
        if re.match(start, source.text.lstrip(), re.IGNORECASE):
            raise AsrdnnError(f"{source.path}: {kind}, and not plain text; save it as UTF-8 text")
    if len(source.text.encode(errors="replace")) > MAX_TRANSCRIPT_BYTES:
        raise AsrdnnError(f"{source.path}: past the limit of 1 MiB for such a file; split it")
    rows = [" ".join(line.split()) for _, line in source.lines()]
    stamps = _stamps(rows, source.seconds)
    lines = with_speakers(_timed(rows, stamps, source.seconds))
    first = next((at for at, line in enumerate(lines) if line.speaker or line.end is not None), 0)
    remarks = []
    if first and all(_is_heading(line.text) for line in lines[:first]):
        remarks.append(f'the heading "{lines[0].text}" is not taken as speech')
        lines = lines[first:]
    document = Document(source, lines=lines, remarks=remarks)
    if all(line.end is not None and line.start < line.end for line in lines):
        rough = not any(re.search("[.,]0*[1-9]", stamp["start"]) for stamp in stamps.values())
        return Document(source, lines=lines, rough=rough, remarks=remarks)
    return document.without_times()  # as when the stamps tell the time of day


def _is_heading(text: str) -> bool:
    return len(text.split()) <= _MOST_HEADING_WORDS and not text.endswith(tuple(".?!,"))


def _stamps(rows: Sequence[str], seconds: float) -> dict[int, re.Match[str]]:
    """By row. A bare `10:30` may be spoken, unless the file is plainly timed in that way."""
    found = {}
    for at, row in enumerate(rows):
        stamp = next(filter(None, (form.fullmatch(row) for form in _STAMPED)), None)
        # To a conversation analyst `(0.5)` is a pause.
        if stamp and (":" in stamp["start"] or stamp["bracket"] in (None, "[")):
            name = stamp.groupdict().get("name")
            if name is None or _looks_like_a_name(name):
                found[at] = stamp
    starts = [seconds_of(stamp["start"].rstrip("s")) for stamp in found.values()]
    in_order = starts and starts == sorted(starts) and starts[-1] < seconds
    clocks = len(starts) > 1 and all(":" in stamp["start"] for stamp in found.values())
    if not (in_order and (clocks or starts[0] == 0) and 3 * len(found) >= len(rows)):
        found = {at: stamp for at, stamp in found.items() if _is_surely_a_stamp(stamp)}
    is_all = len(found) == len(rows) and not any(stamp["text"] for stamp in found.values())
    return {} if is_all else found


def _is_surely_a_stamp(stamp: re.Match[str]) -> bool:
    if ":" not in stamp["start"]:
        return bool(stamp["bracket"])
    return bool(stamp["bracket"] or not stamp["text"] or re.search(":.*[:.,]", stamp["start"]))


def _timed(rows: Sequence[str], stamps: dict[int, re.Match[str]], seconds: float) -> list[Line]:
    """A stamp holds until the next one, also for the rows between them."""
    starts = sorted({seconds_of(stamp["start"].rstrip("s")) for stamp in stamps.values()})
    lines, last = [], Line("", "")
    for at, row in enumerate(rows):
        name = ""
        if stamp := stamps.get(at):
            start, name = seconds_of(stamp["start"].rstrip("s")), stamp.groupdict().get("name", "")
            later = bisect_right(starts, start)
            end = min(starts[later], seconds) if later < len(starts) else seconds
            if stamp["end"]:
                end = seconds_of(stamp["end"].rstrip("s"))
            row, last = stamp["text"], Line("", "", start, end)
        text = " ".join(_STAMP_IN_A_LINE.sub(" ", row).split())
        lines.append(last._replace(speaker=name, text=text))
    return lines


def with_speakers(lines: Sequence[Line], sure: bool = False) -> list[Line]:
    """Names are taken out of the text, and each holds until the next. Empty lines are dropped.

    One capitalised word and a colon do not make a dialogue, unless the caller is `sure`.
    """
    lines = [line for line in lines if line.speaker or line.text]
    matches = [None if line.speaker else _NAMED.fullmatch(line.text) for line in lines]
    found = {at: each for at, each in enumerate(matches) if each and _may_be_a_name(each["name"])}
    found = _written_alike(found)
    if not (sure or _are_names(found, lines)):
        found = {}
    named, speaker = [], ""
    for at, line in enumerate(lines):
        if at in found:
            line = line._replace(speaker=found[at]["name"], text=found[at]["text"])
        speaker = line.speaker or speaker
        named.append(line._replace(speaker=speaker))
    return [line for line in named if line.text]


def _written_alike(found: dict[int, re.Match[str]]) -> dict[int, re.Match[str]]:
    """Without a word that only happens to open a line, and so is not written as the names are."""
    names = Counter(each["name"] for each in found.values())
    capitals = 2 * sum(count for name, count in names.items() if name.isupper()) > len(found)
    lower_case = 0 in found and found[0]["name"][0].islower()
    return {
        at: each
        for at, each in found.items()
        if lower_case or _looks_like_a_name(each["name"])
        if not capitals or each["name"].isupper() or names[each["name"]] > 1
    }


def _are_names(found: dict[int, re.Match[str]], lines: Sequence[Line]) -> bool:
    if not found or (min(found) > _MOST_HEADING_LINES and lines[0].end is None):
        return False
    names = [each["name"] for each in found.values()]
    evident = [at for at, each in found.items() if _is_surely_a_name(each["name"], each["text"])]
    if evident and (evident[0] == 0 or len(evident) > 1 or lines[evident[0]].end is not None):
        return True
    if len(set(names)) < len(names) and (0 in found or len(set(names)) > 1):  # somebody goes on
        return True
    turns = {line.start for line in lines} if lines[0].end is not None else lines
    return len(names) >= max(2, len(turns)) and all(map(_looks_like_a_name, names))


def _is_surely_a_name(name: str, text: str) -> bool:
    return (name.isupper() and not text.isupper()) or is_nobodys_name(name)


def _may_be_a_name(name: str) -> bool:
    return _looks_like_a_name(name) or not (" " in name or _NO_NAME.fullmatch(name))


def _looks_like_a_name(name: str) -> bool:
    words = [word for word in name.split() if word not in _PARTICLES]
    capitals = 0 < len(words) <= _MOST_NAME_WORDS and not any(w[0].islower() for w in words)
    return (capitals and not _NO_NAME.fullmatch(name)) or is_nobodys_name(name)


def is_nobodys_name(name: str) -> bool:
    """`Speaker 1` or `Interviewer`, who may be somebody else in the next file."""
    return bool(_NUMBERED.fullmatch(name)) or name.lower() in _ROLES


def opening_name(text: str) -> str:
    """What may be a speaker's name at the start of a text, or ""."""
    found = _NAMED.match(text)
    return found["name"] if found and _looks_like_a_name(found["name"]) else ""
