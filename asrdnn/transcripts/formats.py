"""The table of formats. A new one takes a module with its reader or writer, and a line here."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asrdnn.atomic import FORMAT_VERSION
from asrdnn.textfiles import read_text
from asrdnn.transcripts import ctm, dialogue, elan, labels, praat, subtitles
from asrdnn.transcripts.tiers import Document, Output, Source
from asrdnn.transcripts.transcription import WordTranscription

MAX_FILE_BYTES = 1 << 27


class Format(NamedTuple):
    suffix: str
    read: Callable[[Source], Document] | None = None
    write: Callable[[Output], str] | None = None
    signature: str = ""  # a pattern that tells its text, whatever the file is called
    tiers: bool = False  # --tier and data.tiers choose among its tiers
    many: bool = False  # the results of several recordings may follow one another
    words: bool = False  # it holds words alone, so `transcribe` recognises words for it
    word_suffix: str = ""  # for recognised words, if that is another
    commands: tuple[str, ...] = ("transcribe", "align")  # those that write it

    def file_name(self, output: Output) -> str:
        of_words = isinstance(output.found, WordTranscription)
        return output.name + ((of_words and self.word_suffix) or self.suffix)


def _read_plain(source: Source) -> Document:
    return labels.read_labels(source) or dialogue.read_dialogue(source)


def _write_text(output: Output) -> str:
    return f"{output.key} {output.found.text}".rstrip() + "\n"


def _write_json(output: Output) -> str:
    own = output.found
    if isinstance(own, WordTranscription) and own.written:
        own = replace(own, words=tuple(replace(w, label=w.label.strip()) for w in own.written))
    found = asdict(own, dict_factory=lambda pairs: {k: v for k, v in pairs if k != "written"})
    content = {"format_version": FORMAT_VERSION, "id": output.name, **found}
    return json.dumps(content, ensure_ascii=False) + "\n"


_Subtitles = partial(
    Format, read=subtitles.read_subtitles, signature=subtitles.SIGNATURE, words=True
)
# Where a recording has transcripts in several formats, the first in this table is read.
FORMATS = {
    "lab": Format(".lab", _read_plain),
    "txt": Format(".txt", _read_plain),
    "textgrid": Format(
        ".TextGrid", praat.read_textgrid, praat.write_textgrid, praat.SIGNATURE, True
    ),
    "eaf": Format(".eaf", elan.read_elan, elan.write_elan, elan.SIGNATURE, tiers=True),
    "srt": _Subtitles(".srt", write=subtitles.write_srt),
    "vtt": _Subtitles(".vtt", write=subtitles.write_vtt),
    "text": Format(
        ".phones", None, _write_text, many=True, word_suffix=".words", commands=("transcribe",)
    ),
    "ctm": Format(".ctm", write=ctm.write_ctm, many=True, word_suffix=".words.ctm"),
    "word-ctm": Format(
        ".words.ctm", write=partial(ctm.write_ctm, of_words=True), many=True, words=True
    ),
    "json": Format(".json", write=_write_json, many=True),
}
SUFFIXES = tuple(each.suffix.lower() for each in FORMATS.values() if each.read)
TIER_SUFFIXES = tuple(each.suffix.lower() for each in FORMATS.values() if each.tiers)


def transcript_suffixes(tiers_first: bool) -> tuple[str, ...]:
    """In lower case, and in order of preference."""
    return tuple(dict.fromkeys(TIER_SUFFIXES * tiers_first + SUFFIXES))


def written_by(command: str) -> list[str]:
    return [name for name, each in FORMATS.items() if each.write and command in each.commands]


def read_document(path: Path, audio: Path = Path(), seconds: float = math.inf) -> Document:
    """Given the recording and its length, times count from its start."""
    return parse_document(Source(path, read_text(path, MAX_FILE_BYTES), audio, seconds))


def parse_document(source: Source) -> Document:
    """By its signature, or else by its suffix. Anything else is labels or plain text."""
    known = FORMATS.values()
    signed = [e.read for e in known if e.signature and re.search(e.signature, source.text)]
    named = [e.read for e in known if e.suffix.lower() == source.path.suffix.lower()]
    return next(filter(None, [*signed, *named]), _read_plain)(source)
