"""The words of a data directory, for a word language model and for a WER."""

import re
from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path

from asrdnn.folders.data import DataDir
from asrdnn.folders.files import TEXT, WORDS
from asrdnn.kaldi.tables import read_token_table
from asrdnn.lexicon.text import (
    NOISE,
    exact,
    folded,
    is_noise,
    is_punctuation,
    is_unknown,
    is_unspoken,
)
from asrdnn.textfiles import numbered_lines

_SAMPLES = re.compile(r"^[0-9]+\s+[0-9]+\s+")


def word_files(data: DataDir) -> dict[str, Path]:
    """By role. There are none where the transcripts are in phones alone.

    Stage 0 does not read TIMIT's `.wrd` and `.txt` files, so they are found beside the audio.
    """
    if (data.folder / WORDS).exists():
        return {WORDS: data.folder / WORDS}
    if data.text_is_in_words:
        return {TEXT: data.folder / TEXT}
    if not (data.folder / TEXT).exists() or data.facts.get("kind") != "timit":
        return {}
    from asrdnn.corpus.listing import by_recording, plain_name

    @cache
    def texts(folder: Path) -> dict[tuple[Path, str], Path]:
        return by_recording(folder.glob("*"), (".wrd", ".txt"))

    audio = {key: Path(data.audio[key].source) for key in data.text}
    found = {key: texts(p.parent).get((p.parent, plain_name(p))) for key, p in audio.items()}
    own = {f"words of {key}": path for key, path in found.items() if path}
    return own if len(own) == len(found) else {}


def spoken_words(data: DataDir, known: Container[str] = ()) -> dict[str, list[str]]:
    """Each utterance's. `known` are words in folded case that keep their punctuation."""
    files = word_files(data)
    if WORDS in files:
        return read_token_table(files[WORDS])
    if TEXT in files:
        return {key: plain_words(" ".join(own), known) for key, own in data.text.items()}
    return {
        role.removeprefix("words of "): plain_words(
            " ".join(_SAMPLES.sub("", line) for _, line in numbered_lines(path)), known
        )
        for role, path in files.items()
    }


def plain_words(text: str, known: Container[str] = ()) -> list[str]:
    """In lower case, and without the punctuation around them."""
    words = []
    for token in exact(
        NOISE.sub(lambda mark: f" {'_'.join(mark[0].split())} ", text).lower()
    ).split():
        if is_unspoken(token):
            continue
        if folded(token) in known or is_noise(token):
            words.append(token)
            continue
        for part in re.split("--+|[\u2013\u2014]", token):
            marks = "".join(filter(is_punctuation, part))
            forms = [part.strip(marks.replace(kept, "")) for kept in ("'", ".")]
            words.append(next((form for form in forms if folded(form) in known), part.strip(marks)))
    return list(filter(None, words))


def scored_words(words: Iterable[str]) -> list[str]:
    """Case does not count, and noises are not words. `<unk>` is one that no hypothesis has."""
    return [folded(word) for word in words if is_unknown(word) or not is_noise(word)]
