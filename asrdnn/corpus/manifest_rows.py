"""The rows of a manifest, which is a table of recordings and their texts."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from asrdnn.corpus.faults import Faults
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
# A column's names, in order of preference.
COLUMNS = {
    "audio": (
        "file_name path audio_filepath audio_path audio_file audio_file_name wav_filename wav_path "
        "wav_file filename file_path filepath audio wav file sound_file sound recording clip"
    ),
    "text": (
        "sentence transcription transcript text normalized_text raw_transcription wrd words "
        "orthography phones phonemes ipa utterance word"
    ),
    "speaker": "speaker_id client_id speaker spk_id spk speaker_name participant talker",
    "set": "split set subset",
    "start": "start start_time begin begin_time offset",
    "end": "end end_time stop",
    "length": "duration",
}
_SEPARATORS = "\t,;|"
_TITLE_ROWS = 10
_HEAD_BYTES = 1 << 16

Cells = dict[str, str]  # by the keys of COLUMNS


def is_manifest(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    except OSError as error:
        raise AsrdnnError(f"{path}: {error.strerror}") from error
    if _is_json(path):
        return bool(_columns(re.findall(r'"(\w+)"\s*:', head)))
    return bool(_header(head) or _has_bars(head))


def _is_json(path: Path) -> bool:
    return path.suffix.lower().startswith(".json")


def _columns(names: Sequence[str]) -> dict[str, int]:
    """Where each known column is; nothing unless recordings and texts are among them."""
    plain = [re.sub(r"[\W_]+", "_", name.lower()).strip("_") for name in names]
    found = {
        column: plain.index(name)
        for column, own in COLUMNS.items()
        if (name := next((name for name in own.split() if name in plain), None))
    }
    return found if {"audio", "text"} <= found.keys() else {}


def _header(text: str) -> tuple[int, str] | None:
    """How many lines of titles stand above the header, and the separator."""
    for skipped, line in enumerate(text[:_HEAD_BYTES].splitlines()[:_TITLE_ROWS]):
        for separator in _SEPARATORS:
            if _columns(line.split(separator)):
                return skipped, separator
    return None


def _has_bars(text: str) -> bool:
    """LJSpeech's `name|text|text with numbers spelled out` has no header."""
    return bool(re.match(r"[^|,;\t\n]+\|", text))


def read_rows(path: Path, faults: Faults) -> Iterator[tuple[int, Cells]]:
    """Each row with the number of its line."""
    text = read_text(path)
    if _is_json(path):
        return _json_rows(path, text, faults)
    if header := _header(text):
        return _table_rows(path, text, *header, faults)
    return _barred_rows(text)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.strip()) for number, line in lines if line.strip())


def _barred_rows(text: str) -> Iterator[tuple[int, Cells]]:
    rows = [(number, [*line.split("|"), "", ""]) for number, line in _lines(text)]
    lengths = [sum(len(row[at]) for _, row in rows) for at in (1, 2)]
    for number, (audio, second, third, *_) in rows:
        if lengths[1] > lengths[0] / 2:
            yield number, {"audio": audio, "text": third or second}
        else:
            yield number, {"audio": audio, "text": second, "speaker": third}


def _json_rows(path: Path, text: str, faults: Faults) -> Iterator[tuple[int, Cells]]:
    if text.lstrip().startswith("["):
        raise AsrdnnError(f"{path}: one JSON list; save it as JSON Lines, with an object a line")
    for number, line in _lines(text):
        try:
            entry = json.loads(line, parse_int=str, parse_float=str)
            values = list(entry.values())
        except (ValueError, AttributeError, RecursionError):
            faults.add("rows that cannot be read", f"{path}, line {number}: not a JSON object")
        else:
            yield number, {key: _as_cell(values[at]) for key, at in _columns(list(entry)).items()}


def _as_cell(value: object) -> str:
    if isinstance(value, dict):  # Hugging Face's audio column
        return _as_cell(value.get("path"))
    if isinstance(value, list):
        return " ".join(map(_as_cell, value))
    return "" if value is None else str(value)


def _table_rows(
    path: Path, text: str, skipped: int, separator: str, faults: Faults
) -> Iterator[tuple[int, Cells]]:
    lines = [line.rstrip(" \n") + "\n" for line in io.StringIO(text, newline=None)][skipped:]
    # Common Voice quotes nothing, so a sentence there may open a quotation that never closes.
    even = len({line.count(separator) for line in lines if line.strip()}) == 1
    raw = separator in "\t|" and even
    reader = csv.reader(
        lines,
        delimiter=separator,
        quotechar=None if raw else '"',
        skipinitialspace=True,
        strict=True,
    )
    number = skipped + 1
    try:
        names = next(reader)
        columns, number = _columns(names), number + 1
        width = max(at for at, name in enumerate(names) if name.strip()) + 1
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                faults.add(
                    "rows that cannot be read",
                    f"{path}, line {number}: more cells than the header has; put a text with "
                    f"{separator!r} between double quotes",
                )
            elif "".join(row).strip() and row != names:
                row += [""] * width
                cells = {column: row[at] for column, at in columns.items()}
                yield number, {key: _unquoted(cell) if raw else cell for key, cell in cells.items()}
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise AsrdnnError(
            f"{path}, line {number}: a quotation does not close at the end of its cell; put the "
            'whole cell in double quotes, and write "" for each one inside it'
        ) from error


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell
