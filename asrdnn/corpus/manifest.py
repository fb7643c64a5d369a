"""Tables of recordings and texts: Common Voice's, Hugging Face's, or a spreadsheet's."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import webencodings

from asrdnn.audio.reading import Audio
from asrdnn.corpus.listing import (
    STORAGE_FOLDERS,
    Faults,
    Listing,
    Recordings,
    Utterance,
    not_used,
    part_named,
    recording_name,
)
from asrdnn.corpus.split import gather_sets
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import as_id, guess_separator, read_text, seconds_of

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
_TITLE_ROWS = 10
_HEAD_BYTES = 1 << 16
_NOT_VALIDATED = ("invalidated", "other", "reported")  # Common Voice's

Cells = dict[str, str]  # by the keys of COLUMNS


class Row(NamedTuple):
    audio: Audio
    text: str
    speaker: str  # empty if the table does not say
    set_name: str


def manifests_among(files: Iterable[Path]) -> list[Path]:
    """The tables that have a column of recordings and a column of texts."""
    tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]
    validated = {path.parent for path in tables if path.name == "validated.tsv"}
    return [
        path
        for path in tables
        if not (path.parent in validated and path.stem in _NOT_VALIDATED) and _is_manifest(path)
    ]


def read_manifest(table: Path, recordings: Recordings, faults: Faults) -> list[Row]:
    """Bad rows go to `faults`."""
    found = []
    for number, written in _read_rows(table, faults):
        cells = defaultdict(str, {column: cell.strip() for column, cell in written.items()})
        place = f"{table}, line {number}"
        if not (path := cells["audio"] and recordings.find(cells["audio"], table)):
            faults.add(
                "rows without a recording",
                f'{place}: no recording "{cells["audio"]}"; add it, or remove the row',
            )
        elif not cells["text"]:
            faults.add("empty transcripts", f"{place}: no text; write it, or remove the row")
        else:
            with faults.noting("rows that cannot be read"):
                audio = Audio(str(path), *_span(cells, place))
                speaker = re.sub(r"^(\d+)\.0$", r"\1", cells["speaker"])  # as pandas saves 7
                found.append(Row(audio, cells["text"], speaker, cells["set"]))
    return found


def _span(cells: Cells, place: str) -> tuple[float, float | None]:
    if not (cells["start"] or cells["end"]):
        return 0.0, None
    try:
        start = seconds_of(cells["start"])
        end = seconds_of(cells["end"]) if cells["end"] else start + seconds_of(cells["length"])
        if not 0 <= start < end:
            raise ValueError
    except ValueError as error:
        raise AsrdnnError(f"{place}: needs a start and a later end, in seconds") from error
    return start, end


def _set_name(table: Path) -> str:
    """From `train.tsv`, `metadata_train.csv` or `train/metadata.csv`; else the table's name."""
    words = re.split(r"[_.\- ]", table.stem)
    if part_named(table.stem):
        return table.stem
    if last := next((word for word in reversed(words) if part_named(word)), None):
        return last
    return table.parent.name if part_named(table.parent.name) else table.stem


def list_manifests(root: Path, tables: list[Path], files: list[Path]) -> Listing:
    recordings = Recordings(files)

    def whole(table: Path) -> Listing:
        rows = read_manifest(table, recordings, faults := Faults())
        return Listing("manifest", [_utterance(row, root) for row in rows], [table], faults=faults)

    if len(tables) > 1:
        listing = gather_sets("manifest", [(_set_name(t), partial(whole, t)) for t in tables])
    else:
        sets, faults = defaultdict(list), Faults()
        for row in read_manifest(tables[0], recordings, faults):
            sets[row.set_name or _set_folder(row, root)].append(_utterance(row, root))
        sources = [(name, partial(Listing, "manifest", members)) for name, members in sets.items()]
        listing = replace(gather_sets("manifest", sources), tables=tables, faults=faults)
    unlisted = recordings.files - set(listing.files())
    listing.remarks += not_used(unlisted, "recording", "that no row in use names")
    listing.remarks += recordings.remarks()
    return listing


def _folders(row: Row, root: Path) -> Sequence[str]:
    folder = Path(row.audio.source).parent
    return folder.relative_to(root).parts if folder.is_relative_to(root) else folder.parts[-2:]


def _set_folder(row: Row, root: Path) -> str:
    """Hugging Face takes the set from a folder in the recording's path."""
    return next((name for name in _folders(row, root) if part_named(name) and name.isalpha()), "")


def _utterance(row: Row, root: Path) -> Utterance:
    folders = [name for name in _folders(row, root) if name.lower() not in STORAGE_FOLDERS]
    names = [name for name in folders if name != row.speaker]
    recording = as_id("-".join([*names, recording_name(Path(row.audio.source))]))
    key = f"{as_id(row.speaker)}-{recording}" if row.speaker else recording
    if row.audio.end:
        key += f"-{round(1000 * row.audio.start):08}"
    speaker = as_id(row.speaker) or recording
    return Utterance(key, speaker, row.audio, row.text, anonymous=not row.speaker)


def _is_manifest(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            head = webencodings.decode(stream.read(_HEAD_BYTES), "utf-8")[0]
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
        if (separator := guess_separator([line])) and _columns(line.split(separator)):
            return skipped, separator
    return None


def _has_bars(text: str) -> bool:
    """LJSpeech's `name|text|text with numbers spelled out` has no header."""
    return bool(re.match(r"[^|,;\t\n]+\|", text))


def _read_rows(path: Path, faults: Faults) -> Iterator[tuple[int, Cells]]:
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
