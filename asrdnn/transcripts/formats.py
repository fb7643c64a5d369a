"""A transcription as text, CTM, JSON, a Praat TextGrid, an ELAN file or subtitles."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from asrdnn.atomic import FORMAT_VERSION, set_aside, write_text
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.guesses import guesses_text
from asrdnn.progress import log
from asrdnn.transcripts.ctm import format_ctm
from asrdnn.transcripts.ids import as_id, table_ids
from asrdnn.transcripts.subtitles import srt, vtt
from asrdnn.transcripts.tier_files import elan, textgrid
from asrdnn.transcripts.transcription import Transcription, WordTranscription
from asrdnn.transcripts.turns import Transcript

SUFFIXES = {
    "text": ".phones",
    "ctm": ".ctm",
    "word-ctm": ".words.ctm",
    "json": ".json",
    "textgrid": ".TextGrid",
    "eaf": ".eaf",
    "srt": ".srt",
    "vtt": ".vtt",
}
_WORD_SUFFIXES = {"text": ".words", "ctm": ".words.ctm"}
GUESSES = "guessed_words.txt"
SUBTITLES = {"srt": srt, "vtt": vtt}
DOCUMENTS = ("textgrid", "eaf", *SUBTITLES)  # each holds one recording, and people correct it


class Origin(NamedTuple):
    """What a transcription was made from."""

    key: str = ""  # from `table_ids`
    audio: Path = Path()
    transcript: Transcript | None = None


_UNKNOWN = Origin()


def render(
    name: str, found: Transcription, form: str, origin: Origin = _UNKNOWN, folder: Path = Path()
) -> str:
    key = origin.key or table_ids([name])[name]
    if form == "text":
        return f"{key} {found.text}".rstrip() + "\n"
    if form == "json":
        content = {"format_version": FORMAT_VERSION, "id": name, **asdict(found)}
        return json.dumps(content, ensure_ascii=False) + "\n"
    if form == "textgrid":
        return textgrid(found, origin.transcript)
    if form == "eaf":
        return elan(found, origin.transcript, origin.audio, folder)
    if form in SUBTITLES:
        return SUBTITLES[form](found.words)
    of_words = form == "word-ctm" or isinstance(found, WordTranscription)
    if form == "word-ctm" and not found.words:
        raise AsrdnnError("the transcript is in phones, so it has no words; use --format ctm")
    ids = table_ids(found.speakers)
    speakers = {f"{key}-{ids[each]}": own for each, own in found.speakers.items()} or {key: found}
    return "".join(
        format_ctm(own_key, [replace(each, label=as_id(each.label)) for each in segments])
        for own_key, own in speakers.items()
        if (segments := own.words if of_words else own.phones)
    )


def save(
    folder: Path, name: str, found: Transcription, form: str, origin: Origin = _UNKNOWN
) -> None:
    suffixes = SUFFIXES | (_WORD_SUFFIXES if isinstance(found, WordTranscription) else {})
    path = folder / f"{name}{suffixes[form]}"
    text = render(name, found, form, origin, path.parent)
    if form in DOCUMENTS and path.is_file() and path.read_bytes() != text.encode():
        set_aside(path)
    write_text(path, text)


def save_guesses(folder: Path, guesses: dict[str, list[str]]) -> None:
    path, text = folder / GUESSES, guesses_text(dict(sorted(guesses.items())))
    if path.is_file() and path.read_bytes() != text.encode():
        set_aside(path)  # it is there to be corrected
    write_text(path, text)
    log.info(f"the guesses are in {path}: correct a copy, and give that to --lexicon")
