"""The transcript that a recording is aligned to: its file, and its words or phones."""

import os
from pathlib import Path

from asrdnn.corpus.listing import TRANSCRIPT_SUFFIXES, by_recording
from asrdnn.corpus.phones import respelled
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.graphs import Pronunciations
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.text import is_blank, tokens


def transcript_beside(audio: Path) -> Path:
    beside = by_recording(audio.parent.iterdir(), TRANSCRIPT_SUFFIXES)
    (key,) = by_recording([audio], (audio.suffix.lower(),))
    if key not in beside:
        raise AsrdnnError(f"{audio}: no .lab or .txt file beside it")
    return beside[key]


class Pronouncer:
    """Says a transcript with one model's phones."""

    def __init__(self, phones: list[str], own_lexicon: Path) -> None:
        self._phones, self._own_lexicon = phones, own_lexicon
        self._lexicons: dict[Path, Lexicon] = {}

    def read(
        self, text: str, lexicon: str | os.PathLike[str] | None
    ) -> tuple[list[str], list[Pronunciations]]:
        """The words, if it is in words, and the ways to say each word or phone."""
        if is_blank(text):
            raise AsrdnnError("the transcript is empty")
        if lexicon:
            return self._as_words(text, Path(lexicon))
        spelled = [respelled(token, self._phones) for token in tokens(text)]
        if not (unknown := [token for token in spelled if token not in self._phones]):
            return [], [[[phone]] for phone in spelled]
        if not self._own_lexicon.exists():
            raise AsrdnnError(
                f"not phones of this model: {' '.join(unknown[:10])}; words need a lexicon"
            )
        return self._as_words(text, self._own_lexicon)

    def _as_words(self, text: str, path: Path) -> tuple[list[str], list[Pronunciations]]:
        if path not in self._lexicons:
            self._lexicons[path] = read_lexicon(path).limited_to(self._phones)
        lexicon = self._lexicons[path]
        words = lexicon.words(text)
        if missing := lexicon.unknown(words):
            raise AsrdnnError(
                f"{path} cannot say these with the model's phones: {' '.join(missing)}; add them"
            )
        return words, [lexicon.entries[word] for word in words]
