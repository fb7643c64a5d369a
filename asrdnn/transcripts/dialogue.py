"""Plain text, whose lines may begin with a speaker's name, a time stamp, or both."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.text import are_phones
from asrdnn.textfiles import CLOCK, seconds_of
from asrdnn.transcripts.tiers import Document, Line, Source

MAX_TRANSCRIPT_BYTES = 1 << 20

_NOT_PLAIN = {
    "a web page or an XML file": r"<\?xml|<!doctype|<html",
    "a JSON file": r'\[?\s*\{\s*"',
    "a file of SubStation subtitles": r"\[Script Info\]",
    "a CHAT file": r"@UTF8|@Begin",
}
_BARE_NAME = r"(?P<name>[^\W\d_][\w.,'’ #-]{0,40}?)(?<!,)"
_NAME = rf"(?:>>|[-*\[ ]){{0,4}}{_BARE_NAME}(?: ?\([^()\d]{{1,30}}\))?[\]*]{{0,2}}"
_COLON = r" ?(?::\**(?:\s+|$|(?=[^\W\d]))|：\s*)"
_NAMED = re.compile(rf"{_NAME}{_COLON}(?P<text>.*)")
_NAMED_WITHOUT_COLON = [
    re.compile(rf"{_BARE_NAME}(?<!\.)(?P<text>)"),
    re.compile(rf"\[{_BARE_NAME}\] (?P<text>.+)"),
    re.compile(rf"{_BARE_NAME} [-–—] (?P<text>.+)"),
]
_NAME_IN_A_CELL = re.compile(rf"(?:^|(?<=\t)){_BARE_NAME} *(?=\t)")
_NAME_AFTER_A_SENTENCE = r"(?<=[.?!])(?<![DM]r\.)(?<!Ms\.)(?<!Mrs\.) (?={}(?: \d+)?: )"
_FILM_TIME = re.compile(r"\b(\d\d:\d\d:\d\d)[:;]\d\d\b")  # frames, at a rate that is not told
_TIME_IN_UNITS = re.compile(r"^([\[(]?\d+)m ?(\d+)s\b")
_LINE_NUMBER = re.compile(r"(\d{1,6})[.)]? (.*)")
_CREDIT = re.compile(r"\(?Transcribed (by|with) ")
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
_ROLES = re.compile(
    r"(?i)interviewe[er]|respondent|moderator|(unknown )?speaker|narrator|participant|researcher"
    r"|host|guest|agent|caller|customer|teacher|student|doctor|patient"
)
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "du", "la", "le", "al", "bin"}
# Words that open an ordinary sentence with a colon, or a field of a heading.
_NO_NAME = re.compile(
    r"(?i)(note|nb|n\.b\.|p\.?s\.?|warning|caution|attention|important|remember|listen|look|tip"
    r"|first|second|third|next|then|finally|example|step|chapter|part|rule|lesson|number"
    r"|title|date|time|location|place|duration|file|project|topic|language|transcriber)( \w+)?"
)
_MOST_NAME_WORDS, _MOST_HEADING_WORDS, _MOST_HEADING_LINES = 4, 10, 10


def read_dialogue(source: Source) -> Document:
    for kind, start in _NOT_PLAIN.items():
        if re.match(start, source.text.lstrip(), re.IGNORECASE):
            raise AsrdnnError(f"{source.path}: {kind}, and not plain text; save it as UTF-8 text")
    if len(source.text.encode(errors="replace")) > MAX_TRANSCRIPT_BYTES:
        raise AsrdnnError(f"{source.path}: past the limit of 1 MiB for such a file; split it")
    rows, remarks = _plain_rows([line for _, line in source.lines()]), []
    if len(rows) > 1 and _CREDIT.match(rows[-1]):
        remarks.append(f'the last line, "{rows.pop()}", is not taken as speech')
    stamps = _stamps(rows, source.seconds)
    lines = with_speakers(_timed(rows, stamps, source.seconds))
    first = next((at for at, line in enumerate(lines) if line.speaker or line.end is not None), 0)
    if first and all(_is_heading(line.text) for line in lines[:first]):
        remarks.append(f'the heading "{lines[0].text}" is not taken as speech')
        lines = lines[first:]
    document = Document(source, lines=lines, remarks=remarks)
    if all(line.end is not None and line.start < line.end for line in lines):
        rough = not any(re.search("[.,]0*[1-9]", stamp["start"]) for stamp in stamps.values())
        return replace(document, rough=rough)
    return document.without_times()  # as when the stamps tell the time of day


def _plain_rows(rows: list[str]) -> list[str]:
    """With rarer ways of writing a stamp or a name put into the usual ones."""
    cells = [each["name"] for each in map(_NAME_IN_A_CELL.search, rows) if each]
    if 2 * sum(map(_looks_like_a_name, cells)) > max(len(rows), 2):
        rows = [_NAME_IN_A_CELL.sub(r"\g<name>:", row, 1) for row in rows]
    rows = [_TIME_IN_UNITS.sub(r"\1:\2", _FILM_TIME.sub(r"\1", " ".join(r.split()))) for r in rows]
    numbered = [each for each in map(_LINE_NUMBER.fullmatch, rows) if each]
    counts_up = [int(each[1]) for each in numbered] == list(range(1, len(rows) + 1))
    if len(rows) > 1 and counts_up and opening_name(numbered[0][2]):
        rows = [each[2] for each in numbered]
    # Turns may run on in one paragraph.
    next_turn = _NAME_AFTER_A_SENTENCE.format(r"[A-Z]\w+" if len(rows) == 1 else "[A-Z]{2,}")
    turns = []
    for row in rows:
        name, colon, said = row.partition(":")
        first, *others = re.split(next_turn, said) if opening_name(row) else [said]
        turns += [name + colon + first, *others]
    return turns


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
    if _are_long_vowels(found, lines) or not (sure or _are_names(found, lines)):
        found = {} if any(line.speaker for line in lines) else _names_without_colons(lines)
    named, speaker = [], ""
    for at, line in enumerate(lines):
        if at in found:
            line = line._replace(speaker=found[at]["name"], text=found[at]["text"])
        speaker = line.speaker or speaker
        named.append(line._replace(speaker=speaker))
    return [line for line in named if line.text]


def _names_without_colons(lines: Sequence[Line]) -> dict[int, re.Match[str]]:
    """On a line of their own, in brackets or before a dash. They must recur, and open the turns."""
    for form in _NAMED_WITHOUT_COLON:
        matches = enumerate(form.fullmatch(line.text) for line in lines)
        found = {at: each for at, each in matches if each and _looks_like_a_name(each["name"])}
        answers = 0  # such as `Yes` under `Ann`. A list of words has nothing else.
        for at in list(found):
            if at in found and not found[at]["text"]:
                if at + 1 == len(lines) or lines[at + 1].start != lines[at].start:
                    del found[at]
                else:
                    answers += bool(found.pop(at + 1, None))
        names = [each["name"] for each in found.values()]
        recur = 1 < len(set(names)) <= len(names) * 2 / 3 or all(map(_NUMBERED.fullmatch, names))
        if recur and 2 * answers < len(names) and len(names) >= _turns(lines) // 2:
            return found
    return {}


def _turns(lines: Sequence[Line]) -> int:
    return len({line.start for line in lines} if lines[-1].end is not None else lines)


def _are_long_vowels(found: dict[int, re.Match[str]], lines: Sequence[Line]) -> bool:
    """SAMPA's `A: f t @` is "after"."""
    vowels = all(re.fullmatch("(?i)[aeiouyæ-ʏ]", each["name"]) for each in found.values())
    return bool(found) and vowels and are_phones(line.text for line in lines)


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
    return len(names) >= max(2, _turns(lines)) and all(map(_looks_like_a_name, names))


def _is_surely_a_name(name: str, text: str) -> bool:
    return (name.isupper() and not text.isupper()) or is_nobodys_name(name)


def _may_be_a_name(name: str) -> bool:
    return _looks_like_a_name(name) or not (" " in name or _NO_NAME.fullmatch(name))


def _looks_like_a_name(name: str) -> bool:
    words = [word for word in name.split() if word not in _PARTICLES]
    capitals = 0 < len(words) <= _MOST_NAME_WORDS and not any(w[0].islower() for w in words)
    return (capitals and not _NO_NAME.fullmatch(name)) or is_nobodys_name(name)


def is_nobodys_name(name: str) -> bool:
    """`Speaker 1`, `Interviewer` or `B`, who may be somebody else in the next file."""
    return bool(_NUMBERED.fullmatch(name) or _ROLES.fullmatch(name) or re.fullmatch("[A-Z]", name))


def opening_name(text: str) -> str:
    """What may be a speaker's name at the start of a text, or ""."""
    found = _NAMED.match(text)
    return found["name"] if found and _looks_like_a_name(found["name"]) else ""
