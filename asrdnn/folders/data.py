"""A Kaldi data directory, whoever made it."""

import os
import re
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from asrdnn.arrays import Computed
from asrdnn.atomic import read_json
from asrdnn.audio.reading import Audio
from asrdnn.audio.sources import source_names
from asrdnn.corpus.kaldi_layout import read_audio_table
from asrdnn.corpus.listing import by_recording, plain_name
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import AUDIO_TABLES, CORPUS, CORPUS_LEXICON, PHONE_TIMES, TEXT, WORDS
from asrdnn.fingerprints import digest_of
from asrdnn.kaldi.tables import read_table, read_token_table
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.pronouncer import Pronouncer
from asrdnn.lexicon.text import are_phones, plain_words
from asrdnn.phones import NOISE_PHONE, TIMIT_SILENCE, SpokenText, is_arpabet, silence_among
from asrdnn.textfiles import numbered_lines

_SAMPLES = re.compile(r"^[0-9]+\s+[0-9]+\s+")


@dataclass(frozen=True)
class DataDir:
    """Stage 0 writes its phone set and lexicon in the folder above. Both may be absent."""

    folder: Path

    def audio_tables(self) -> dict[str, Path]:
        return {name: self.folder / name for name in AUDIO_TABLES}

    def text_files(self) -> dict[str, Path]:
        return {TEXT: self.folder / TEXT, WORDS: self.folder / WORDS, CORPUS: self._above(CORPUS)}

    def _above(self, name: str) -> Path:
        return self.folder.parent / name

    @property
    def lexicon_file(self) -> Path:
        return self._above(CORPUS_LEXICON)

    @cached_property
    def audio(self) -> dict[str, Audio]:
        """Kaldi reads a relative path from the recipe's folder, somewhere above the table."""

        folders, found = [self.folder, *self.folder.parents, Path.cwd()], {}
        for key, audio in sorted(read_audio_table(self.folder).items()):
            if audio.is_pipe or os.path.isabs(audio.source):
                found[key] = audio
                continue
            places = (each for each in folders if all(map(Path.is_file, audio.under(each).files())))
            folder = next(places, folders[0])
            folders = [folder, *(each for each in folders if each != folder)]
            found[key] = audio.under(folder)
        return found

    def audio_files(self) -> dict[str, str]:
        """Each file, under the first utterance that is in it."""

        files: dict[str, str] = {}
        for key, audio in self.audio.items():
            for number, path in enumerate(source_names(audio.source)):
                files.setdefault(path, f"audio {key} {number}")
        return {role: path for path, role in files.items()}

    @cached_property
    def speakers(self) -> dict[str, str]:
        """Without `utt2spk`, each utterance is a speaker."""
        table = self.folder / "utt2spk"
        known = read_table(table) if table.exists() else {}
        return {key: known.get(key) or key for key in self.audio}

    @cached_property
    def text(self) -> dict[str, list[str]]:
        return read_token_table(self.folder / TEXT)

    def text_digest(self, key: str) -> str:
        """By this a model knows a transcript that did not fit its audio, without holding it."""
        return digest_of([key, self.text[key]])[:12]

    def having_texts(self, digests: Collection[str]) -> set[str]:
        wanted = set(digests)
        return {key for key in self.text if wanted and self.text_digest(key) in wanted}

    @cached_property
    def text_is_in_words(self) -> bool:
        """As in a folder made for Kaldi. Stage 0 puts phones in `text`, and words in `words`."""
        if self._above(CORPUS).exists() or not (self.folder / TEXT).exists():
            return False
        return not are_phones(map(" ".join, self.text.values()))

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The `phones`, the `silence` among them, and the `scoring` rule that suits them."""
        if self._above(CORPUS).exists():
            return read_json(self._above(CORPUS))
        if self.text_is_in_words:
            raise AsrdnnError(
                f"{self.folder / TEXT} holds words, and this step needs phones. "
                "local/prepare_data.sh and `asrdnn evaluate` read words with a lexicon"
            )
        used = {phone for sentence in self.text.values() for phone in sentence}
        silence = silence_among(used)
        return {
            "phones": [silence, *sorted(used - {silence})],
            "silence": silence,
            "scoring": "timit" if silence == TIMIT_SILENCE else "plain",
        }

    @property
    def has_english_phones(self) -> bool:
        has_text = (self.folder / TEXT).exists() and not self.text_is_in_words
        known = self._above(CORPUS).exists() or has_text
        return known and is_arpabet({*self.facts["phones"]} - {self.facts["silence"], NOISE_PHONE})

    @property
    def has_words(self) -> bool:
        return (self.folder / WORDS).exists() and self.lexicon_file.exists()

    @property
    def marks_silence(self) -> bool:
        """Transcripts in words leave most silences out, unless their phones have times."""
        silence = self.facts["silence"]
        from_words = self.has_words and not (self.folder / PHONE_TIMES).exists()
        return not from_words and any(silence in each for each in self.text.values())

    def transcripts(self, first_pronunciation: bool) -> Mapping[str, SpokenText]:
        def phone_by_phone(key: str) -> SpokenText:
            return [[[phone]] for phone in self.text[key]]

        if not self.has_words:
            return Computed(self.text, phone_by_phone)
        pronouncer = Pronouncer(read_lexicon(self.lexicon_file))
        table, ways = read_table(self.folder / WORDS), cache(pronouncer.ways)

        def word_by_word(key: str) -> SpokenText:
            if pronouncer.lexicon.unknown(words := table[key].split()):
                return phone_by_phone(key)
            return [ways(word)[: 1 if first_pronunciation else None] for word in words]

        return Computed((key for key in table if key in self.text), word_by_word)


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
