"""The columns of a lexicon file. What a column means is decided for the whole file."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.text import are_phones, has_ipa, is_noise
from asrdnn.phones import bare, is_arpabet
from asrdnn.progress import log
from asrdnn.textfiles import cells_of, guess_separator

_NUMBER = re.compile(r"-?([0-9]*[.,])?[0-9]+([eE][-+]?[0-9]+)?")
_PHRASE = re.compile(r"\S+( [^\W\d]\S*)+")
_COMMENT = re.compile(r"\s+(#(\s|[^\W\d]|[0-9]+$)|//|;+\s|;;).*")
_HEADINGS = [
    re.compile(r"(?i)\W*(words?|orthography|spelling|headword|graphemes?)\W*"),
    re.compile(r"(?i)\W*(prob|probability|weight|frequency|count)\W*"),
    re.compile(r"(?i)\W*(pron|pronunciations?|phones|phonemes|transcription|ipa|arpabet)\b.*"),
]
_TITLE_LINES = 5
_CELL_LINES = 10
_LOOKED_AT = 200  # lines, to see what an entry is like
# A mark parts cells only where it ends the first: it may also stand in a number or a comment.
_IN_CELLS = {"\t": re.compile(r'"[^"]+"\t|.*\t"[^"]+"$')} | {
    mark: re.compile(
        rf'[{mark}]*("[^"]+"|[^\s{mark}]+ ?|[^{mark}]*[^\W\d](?=[{mark}]\S))[{mark}][^\t]*$'
    )
    for mark in ";|,"
}


@dataclass(slots=True)
class Row:
    line: int
    word: str
    said: str  # the pronunciation as it is written
    weight: float | None = None
    tabs: int = 0  # after the word; with more than one, a cell may be empty


def read_rows(path: Path, lines: list[tuple[int, str]]) -> list[Row]:
    """A word, any numbers, and the one column that holds phones."""
    rows = [_row(number, line) for number, line in _by_headings(_with_tabs(lines))]
    rows = _without_titles(path, rows)
    _take_numbers(rows)
    for row in filter(_is_decimal, rows):
        row.said = ""  # a probability with no phones after it
    _choose_column(path, rows)
    _check_order(path, rows[:_LOOKED_AT])
    return rows


def _check_order(path: Path, rows: list[Row]) -> None:
    turned = [row for row in rows if " " in row.word and " " not in row.said]
    if 2 * len(turned) > len(rows) and are_phones(row.word for row in turned):
        raise AsrdnnError(
            f"{path}, line {turned[0].line}: the phones seem to come before the word; "
            "head the columns `pronunciation` and `word`"
        )


def _is_decimal(row: Row) -> bool:
    return row.said[:1].isdigit() and bool(re.fullmatch(r"\d+[.,]\d+", row.said))


def _with_tabs(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A spreadsheet has commas, semicolons or quotes. Lines that were added later may not."""
    texts = [line for _, line in lines[:: len(lines) // _LOOKED_AT + 1]]
    marks = (
        m for m, own in _IN_CELLS.items() if 2 * sum(map(bool, map(own.match, texts))) > len(texts)
    )
    if not (mark := guess_separator(texts, "".join(marks))):
        return lines
    rows = [(n, "\t".join(cells_of(line, mark)).rstrip()) for n, line in _unbroken(lines, mark)]
    margin = min((len(row) - len(row.lstrip("\t")) for _, row in rows if row), default=0)
    return [(number, row[margin:]) for number, row in rows if row]


def _unbroken(lines: list[tuple[int, str]], mark: str) -> list[tuple[int, str]]:
    """A quoted cell, such as a gloss, may run over several lines."""
    rows = list[tuple[int, str]]()
    for number, line in lines:
        rows.append((number, line))
        if line.count('"') % 2 and re.match(rf'(?:[^"]|"")*"(?:[{mark}]|$)', line):
            opened = (
                n for n in range(2, min(len(rows), _CELL_LINES) + 1) if rows[-n][1].count('"') % 2
            )
            if count := next(opened, 0):
                rows[-count:] = [(rows[-count][0], " ".join(text for _, text in rows[-count:]))]
    return rows


def _by_headings(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Under a row that names the columns, only the word, its probability and its phones stay."""
    for at, (_, header) in enumerate(lines[:_TITLE_LINES]):
        names = header.split("\t") if "\t" in header else header.split()
        word, weight, said = (
            next((n for n, name in enumerate(names) if heading.fullmatch(name)), None)
            for heading in _HEADINGS
        )
        if word is not None and said is not None:
            kept = [column for column in (word, weight, said) if column is not None]
            if kept == list(range(len(names))):  # then tabs may separate the phones too
                return lines[at + 1 :]
            return [(number, _only(line, kept)) for number, line in lines[at + 1 :]]
    return lines


def _only(line: str, columns: list[int]) -> str:
    cells = line.split("\t")
    return "\t".join(cells[n] for n in columns) if len(cells) > max(columns) else line


def _row(number: int, line: str) -> Row:
    if "#" in line or "/" in line or ";" in line:
        line = _COMMENT.sub("", line)
    word, tab, said = line.partition("\t")
    tabs = len(tab + said) - len(said.lstrip("\t"))
    if not tab or (" " in word.strip() and not _is_phrase(word.strip(), said)):
        word, said = [*line.split(None, 1), ""][:2]
    return Row(number, word.strip(), said.strip(), tabs=tabs)


def _without_titles(path: Path, rows: list[Row]) -> list[Row]:
    """A title, a date, or the columns' names in another language may stand above the entries."""
    for count in range(min(_TITLE_LINES, len(rows) - 1), 0, -1):
        if all(_is_title(row, rows[count:_LOOKED_AT]) for row in rows[:count]):
            for row in rows[:count]:
                text = " ".join([row.word, *row.said.split()])
                log.info(f"{path}, line {row.line}: read as a title, and not an entry: {text}")
            return rows[count:]
    return rows


def _is_title(row: Row, entries: list[Row]) -> bool:
    """It goes on in prose where the entries have phones, or in capitals where they have IPA."""
    if is_noise(row.word) or row.word.startswith("!") or seems_ipa(row.said):
        return False
    cells, used = _cells(row), {token for entry in entries for token in entry.said.split()}
    if any(first in used or is_arpabet([bare(first)]) for first in row.said.split()[:1]):
        return False
    if not (prose := [cell for cell in cells if any(map(str.isalpha, cell))]):
        return any(map(str.isalpha, "".join(used)))
    if any(are_phones([cell]) for cell in prose):
        return False
    columns = _columns(entries)
    if any(are_phones(own) and any(" " in cell for cell in own) for own in columns):
        return True
    # IPA without spaces looks like prose. A capital, a second word or no tab gives it away.
    theirs = "".join(columns[0]) if columns else ""
    differs = not cells[0].islower() or (" " in cells[0] and " " not in theirs)
    differs = differs or (not row.tabs and all(entry.tabs for entry in entries))
    return differs and seems_ipa(theirs) and theirs.islower()


def _cells(row: Row) -> list[str]:
    return [cell.strip() for cell in row.said.split("\t") if cell.strip()]


def _columns(rows: list[Row]) -> list[list[str]]:
    return [list(filter(None, each)) for each in zip_longest(*map(_cells, rows))]


def seems_ipa(said: str) -> bool:
    """In a pronunciation, also the letters that the IPA shares with alphabets show it."""
    return has_ipa(said) or bool(re.search("[æðθŋ]", said))


def _is_phrase(word: str, rest: str) -> bool:
    first, *others = rest.split("\t")
    return bool(_NUMBER.fullmatch(first) if others else _PHRASE.fullmatch(word))


def _take_numbers(rows: list[Row]) -> None:
    """A whole number is a phone, as X-SAMPA's `1` is, unless the file has a column of them."""
    led = [
        (row, fields)
        for row in rows
        if not row.said[:1].isalpha()
        and len(fields := row.said.split(None, 1)) == 2
        and _NUMBER.fullmatch(fields[0])
    ]
    column = 2 * len(led) > len(rows) or not all(fields[0].isdigit() for _, fields in led)
    tabs_part_phones = not any(" " in row.said for row in rows)
    for row, (number, rest) in led:
        if column or (row.said[len(number)] == "\t" and not tabs_part_phones):
            row.weight, row.said = float(number.replace(",", ".")), _past_silence_numbers(rest)


def _past_silence_numbers(said: str) -> str:
    """Kaldi and the Montreal Forced Aligner may give three more numbers, about silence."""
    *numbers, rest = said.split(None, 3)
    if len(numbers) == 3 and all(map(_NUMBER.fullmatch, numbers)):
        whole = all(map(str.isdigit, numbers)) and "\t" not in said
        return said if whole and set(numbers) - {"0", "1"} else rest
    while len(fields := said.split(None, 1)) == 2 and re.fullmatch(r"\d*[.,]\d+", fields[0]):
        said = fields[1]
    return said


def _choose_column(path: Path, rows: list[Row]) -> None:
    """Tabs separate either the phones, or the column of phones from others, such as a gloss."""
    tabbed = [row for row in rows if "\t" in row.said]
    cells, columns = list(map(_cells, tabbed)), _columns(tabbed)
    slashed = [n for n, own in enumerate(columns) if any(re.fullmatch("/.+/", c) for c in own)]
    spaced = [n for n, own in enumerate(columns) if " " in "".join(own)]
    if not (slashed or spaced) and are_phones(map(" ".join, cells)):
        return
    found = slashed or [
        n
        for n, own in enumerate(columns)
        if seems_ipa("".join(own)) or (n in spaced and are_phones(own))
    ]
    for row, own in zip(tabbed, cells, strict=True):
        if len(found) != 1 or found[0] >= len(own):
            raise AsrdnnError(
                f"{path}, line {row.line}: it is not clear which column holds the phones; keep "
                "only the word and its phones, or head their columns `word` and `pronunciation`"
            )
        row.said = own[found[0]]
    if found == [0] and 2 * sum(row.tabs == 1 for row in tabbed) > len(rows):
        for row in rows:
            row.said = "" if row.tabs > 1 else row.said  # or its gloss would be its phones
