"""The columns of a lexicon file. What a column means is decided for the whole file."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from asrdnn.errors import AsrdnnError

_NUMBER = re.compile(r"-?([0-9]*[.,])?[0-9]+([eE][-+]?[0-9]+)?")
_PHRASE = re.compile(r"\S+( [^\W\d]\S*)+")
_COMMENT = re.compile(r"\s+(#(\s|[^\W\d]|[0-9]+$)|//|;+\s|;;).*")
_HEADINGS = [
    re.compile(r"(?i)\W*(words?|orthography|spelling|headword|graphemes?)\W*"),
    re.compile(r"(?i)\W*(prob|probability|weight|frequency|count)\W*"),
    re.compile(r"(?i)\W*(pron|pronunciations?|phones|phonemes|transcription|ipa|arpabet)\b.*"),
]
_TITLE_LINES = 5
_SPREADSHEETS = {
    ",": re.compile(r'("[^"]+"|[^\s,]+|[^,]*[^\W\d](?=,\S)),[^\t]*$'),
    ";": re.compile(r'("[^"]+"|[^\s;]+|[^;]*[^\W\d](?=;\S));[^\t]*$'),
    "\t": re.compile(r'"[^"]+"\t|.*\t"[^"]+"$'),
}


@dataclass(slots=True)
class Row:
    line: int
    word: str
    said: str  # the pronunciation as it is written
    weight: float | None = None


def read_rows(path: Path, lines: list[tuple[int, str]]) -> list[Row]:
    """A word, any numbers, and the one column that holds phones."""
    rows = [_row(number, line) for number, line in _by_headings(_with_tabs(lines))]
    _take_numbers(rows)
    for row in filter(_is_decimal, rows):
        row.said = ""  # a probability with no phones after it
    _choose_column(path, [row for row in rows if "\t" in row.said])
    return rows


def _is_decimal(row: Row) -> bool:
    return row.said[:1].isdigit() and bool(re.fullmatch(r"\d+[.,]\d+", row.said))


def _with_tabs(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A spreadsheet has commas, semicolons or quotes. Lines that were added later may not."""
    for mark, in_cells in _SPREADSHEETS.items():
        if 2 * sum(mark in line and bool(in_cells.match(line)) for _, line in lines) > len(lines):
            cells = [(n, next(csv.reader([line[:100_000]], delimiter=mark))) for n, line in lines]
            return [(n, "\t".join(own).strip()) for n, own in cells if "".join(own).strip()]
    return lines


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
    if not tab or (" " in word.strip() and not _is_phrase(word.strip(), said)):
        word, said = [*line.split(None, 1), ""][:2]
    return Row(number, word.strip(), said.strip())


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
    cells = [[cell.strip() for cell in row.said.split("\t") if cell.strip()] for row in rows]
    slashed = {n for own in cells for n, cell in enumerate(own) if re.fullmatch("/.+/", cell)}
    spaced = slashed or {n for own in cells for n, cell in enumerate(own) if " " in cell}
    if not spaced:
        return
    column = min(spaced)
    for row, own in zip(rows, cells, strict=True):
        if column >= len(own) or any(" " in own[n] for n in spaced - {column} if n < len(own)):
            raise AsrdnnError(
                f"{path}, line {row.line}: it is not clear which column holds the phones; "
                "keep only the word and its phones"
            )
        row.said = own[column]
