"""A transcription as text, CTM, a Praat TextGrid or JSON."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from praatio import textgrid

from asrdnn.atomic import FORMAT_VERSION, set_aside, write_text
from asrdnn.corpus.listing import as_id
from asrdnn.kaldi.ctm import format_ctm
from asrdnn.recognition.recognizer import Transcription

SUFFIXES = {"text": ".phones", "ctm": ".ctm", "textgrid": ".TextGrid", "json": ".json"}


def _textgrid(found: Transcription) -> str:
    grid, end = textgrid.Textgrid(), round(found.duration, 7)
    for name, segments in (("words", found.words), ("phones", found.phones)):
        if segments or name == "phones":
            grid.addTier(
                textgrid.IntervalTier(name, [(s.start, s.end, s.label) for s in segments], 0, end)
            )
    with tempfile.TemporaryDirectory() as folder:  # praatio writes only to a path
        path = Path(folder, "grid")
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
        return path.read_text("utf-8")


def render(name: str, found: Transcription, form: str) -> str:
    if form == "text":
        return f"{as_id(name)} {found.text}".rstrip() + "\n"
    if form == "ctm":
        return format_ctm(as_id(name), found.phones)
    if form == "json":
        content = {"format_version": FORMAT_VERSION, "id": name, **asdict(found)}
        return json.dumps(content, ensure_ascii=False) + "\n"
    return _textgrid(found)


def save(folder: Path, name: str, found: Transcription, form: str) -> None:
    path, text = folder / f"{name}{SUFFIXES[form]}", render(name, found, form)
    if form == "textgrid" and path.is_file() and path.read_bytes() != text.encode():
        set_aside(path)  # people correct these by hand
    write_text(path, text)
