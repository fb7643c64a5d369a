"""A Kaldi data directory, whoever made it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.atomic import read_json
from asrdnn.corpus.phones import SILENCE, TIMIT_SILENCE, is_arpabet
from asrdnn.errors import AsrdnnError
from asrdnn.folders.files import AUDIO_TABLES, CORPUS, CORPUS_LEXICON, PHONE_TIMES, TEXT, WORDS
from asrdnn.hmm.inventory import NOISE
from asrdnn.kaldi.tables import read_table, read_token_table
from asrdnn.mappings import Computed

if TYPE_CHECKING:
    from asrdnn.corpus.audio import Audio
    from asrdnn.hmm.graphs import Transcript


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
    def audio(self) -> "dict[str, Audio]":
        """Kaldi reads a relative path from the recipe's folder, somewhere above the table."""
        from asrdnn.corpus.data_dir import read_audio_table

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
        from asrdnn.corpus.audio_sources import source_names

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

    @cached_property
    def text_is_in_words(self) -> bool:
        """As in a folder made for Kaldi. Stage 0 puts phones in `text`, and words in `words`."""
        if self._above(CORPUS).exists() or not (self.folder / TEXT).exists():
            return False
        from asrdnn.lexicon.spelling import are_phones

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
        silence = next((name for name in (TIMIT_SILENCE, "SIL") if name in used), SILENCE)
        return {
            "phones": [silence, *sorted(used - {silence})],
            "silence": silence,
            "scoring": "timit" if silence == TIMIT_SILENCE else "plain",
        }

    @property
    def has_english_phones(self) -> bool:
        has_text = (self.folder / TEXT).exists() and not self.text_is_in_words
        known = self._above(CORPUS).exists() or has_text
        return known and is_arpabet({*self.facts["phones"]} - {self.facts["silence"], NOISE})

    @property
    def has_words(self) -> bool:
        return (self.folder / WORDS).exists() and self.lexicon_file.exists()

    @property
    def marks_silence(self) -> bool:
        """Transcripts in words leave most silences out, unless their phones have times."""
        silence = self.facts["silence"]
        from_words = self.has_words and not (self.folder / PHONE_TIMES).exists()
        return not from_words and any(silence in each for each in self.text.values())

    def transcripts(self, first_pronunciation: bool) -> "Mapping[str, Transcript]":
        def phone_by_phone(key: str) -> "Transcript":
            return [[[phone]] for phone in self.text[key]]

        if not self.has_words:
            return Computed(self.text, phone_by_phone)
        from asrdnn.lexicon.files import read_lexicon

        entries, ways = read_lexicon(self.lexicon_file).entries, 1 if first_pronunciation else None
        table = read_table(self.folder / WORDS)

        def word_by_word(key: str) -> "Transcript":
            words = table[key].split()
            if not all(word in entries for word in words):
                return phone_by_phone(key)
            return [[list(way) for way in entries[word][:ways]] for word in words]

        return Computed((key for key in table if key in self.text), word_by_word)
