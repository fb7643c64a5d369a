"""A trained model as a tool: phones, words, their times and posteriors for new audio."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from numbers import Real
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.recording import AudioSource, Recording
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import DECODING, LEXICON, LM
from asrdnn.fingerprints import Fingerprint, fingerprint
from asrdnn.lexicon.text import is_noise
from asrdnn.lm.arpa import read_arpa
from asrdnn.model.decoding_weights import load_weights, word_choice, word_weights
from asrdnn.model.description import read_tuning
from asrdnn.model.graph_folder import load_graph
from asrdnn.model.ready import WHISPER, aligning_folder, is_ready, model_folder
from asrdnn.model.trained import TrainedModel
from asrdnn.phones import needs_stress
from asrdnn.progress import log
from asrdnn.recognition.aligner import Aligner
from asrdnn.recognition.listener import Listener
from asrdnn.recognition.phone_forms import check_form, in_form, labelled_by_words
from asrdnn.recognition.script_reader import File, ScriptReader
from asrdnn.search.phone_decoder import Decoder
from asrdnn.settings import BEAM
from asrdnn.textfiles import decoded
from asrdnn.transcripts.formats import SUFFIXES, parse_document, read_document
from asrdnn.transcripts.tiers import Source
from asrdnn.transcripts.transcription import Segment, Transcription, WordTranscription, placed
from asrdnn.transcripts.turns import Transcript, transcript_of

if TYPE_CHECKING:
    from asrdnn.nnet.whisper import Whisper
    from asrdnn.recognition.dictation import Dictation
    from asrdnn.search.word_decoder import WordDecoder

__all__ = ["Recognizer", "Segment", "Transcription"]

_ONLY_ENGLISH = "this model's own network would hear English phones in any language"


class Recognizer:
    """Make one with `load`.

    Audio is a file, as a path, its bytes or open for reading. Or it is an array of shape (samples,)
    or (samples, channels) with its `rate`: floats between -1 and 1, or signed integers at their
    type's full scale. A list or a tensor serves as an array.

    Bad input raises `AsrdnnError`.
    """

    def __init__(self, folder: Path, model: TrainedModel) -> None:
        self.listener = Listener(model)
        other = aligning_folder(folder)
        self._aligning = Listener(TrainedModel.load(other).on(model.device)) if other else None
        self._inventory = model.description.inventory
        self._framing = model.description.framing
        self._folder, self._weights = folder, load_weights(folder)
        self._lm = read_arpa(folder / LM)
        # Decoders are made on first use, and the copies from `for_speaker` share them.
        self._phone_decoders: list[Decoder] = []
        self._word_decoders: dict[tuple[Fingerprint | None, ...], WordDecoder] = {}
        self._whispers: dict[str, Whisper] = {}
        self.pronouncer = ScriptReader(
            self._inventory.phones, folder / LEXICON, self._inventory.silence
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: str = "auto") -> "Recognizer":
        """`path` is an experiment's folder, an export, "english" or "multilingual".

        `device` is "cpu", "cuda", or "auto" for a card if there is one that works.
        """
        if device not in ("auto", "cpu", "cuda"):
            raise AsrdnnError(f"device={device}: choose auto, cpu or cuda")
        folder = model_folder(path)
        model = TrainedModel.load(folder).on(device)
        if model.description.features.scp:
            raise AsrdnnError(f"{path}: trained on imported features, so it cannot take audio")
        if not model.description.inventory.states:
            raise AsrdnnError(
                f"{path}: its states are context-dependent; only Kaldi can decode them"
            )
        if not aligning_folder(folder):  # which has two encoders, and may need only one
            _ = model.front_end  # an encoder that is missing, or is another, is reported now
        return cls(folder, model)

    @property
    def states(self) -> dict[str, list[int]]:
        """Each phone's columns in `posteriors`."""
        return {
            phone: self._inventory.outputs(phone) if phone in self._inventory.tied else list(own)
            for phone, own in self._inventory.states.items()
        }

    def for_speaker(
        self, recordings: "Iterable[AudioSource] | AudioSource", *, rate: float = SAMPLE_RATE
    ) -> "Recognizer":
        """A recognizer that normalises by these recordings of one speaker, as the recipe does.

        For a model with global CMVN it changes nothing.
        """
        other, own = copy(self), _recordings(recordings, rate)
        other.listener = self.listener.for_speaker(own)
        other._aligning = self._aligning and self._aligning.for_speaker(own)
        return other

    def for_aligning(self) -> "Recognizer":
        """It listens with the network that `align` uses. Only `english` has a second one."""
        other = copy(self)
        other.listener, other._aligning = self._aligning or self.listener, None
        return other

    def prepare_words(
        self, lm: File, lexicon: File, whisper: File, language: str | None
    ) -> "WordDecoder | Dictation":
        """What finds the words. It is loaded once, and what is wrong for any audio is reported."""
        graph = bool(lm or lexicon)
        if whisper and (graph or not self.pronouncer.hears_ipa):
            raise AsrdnnError(
                "Whisper gives the words of `english` and `multilingual`, with no language model "
                "or lexicon: leave it out, or them"
            )
        if self.pronouncer.any_language and graph:
            raise AsrdnnError(f"{_ONLY_ENGLISH}. Leave the language model and the lexicon out")
        if graph or not (whisper or is_ready(self._folder) or self.pronouncer.any_language):
            if language:
                raise AsrdnnError("a graph's words have their own language: leave that option out")
            return self._word_decoder(lm, lexicon)
        from asrdnn.nnet.whisper import Whisper
        from asrdnn.recognition.dictation import Dictation

        listener = self._aligning or self.listener
        if (name := os.fspath(whisper or WHISPER)) not in self._whispers:
            self._whispers.clear()
            self._whispers[name] = Whisper(name, listener.model.device)
        dictation = Dictation(self._whispers[name], listener, self.pronouncer)
        dictation.whispers_code(language)
        return dictation

    def check_transcribing(self, phones: str, words: bool) -> None:
        """Reports what is wrong for any recording."""
        check_form(phones, self._inventory.phones)
        if self.pronouncer.any_language and not words:
            raise AsrdnnError(f"{_ONLY_ENGLISH}. Ask for words, or use `align`")
        if self.pronouncer.any_language:
            self.pronouncer.check(None, None, phones)
        if phones == "arpabet" and not words:
            raise AsrdnnError("phones=arpabet takes its stress from the words: ask for words too")

    def transcribe(
        self,
        audio: AudioSource,
        *,
        rate: float = SAMPLE_RATE,
        phones: str = "trained",
        words: bool = False,
        lm: File = None,
        lexicon: File = None,
        whisper: File = None,
        language: str | None = None,
    ) -> Transcription:
        """`phones` is "trained", "39", "ipa" or "arpabet". The audio is read a minute at a time.

        With `words`, it recognises words. So it does with `lm`, an ARPA file over words, and with
        `lexicon`, which take the place of the model's own. Without those two, a ready model takes
        its words from Whisper: `whisper` names another one, and `language` spares its guess.
        """
        self.check_transcribing(phones, words := any((words, lm, lexicon, whisper, language)))
        recording = Recording.of(audio, rate)
        if words:
            from asrdnn.search.word_decoder import WordDecoder

            finder = self.prepare_words(lm, lexicon, whisper, language)
            if isinstance(finder, WordDecoder):
                return self._words(recording, finder, phones, lexicon)
            heard = finder.transcribe(recording, language, phones)
            return replace(heard, warnings=_warned(recording, heard.warnings))
        conditions = self.listener.conditions([recording])
        if needs_stress(phones, self._inventory.phones):
            _tell_once("without words there is no stress, so ʌ stands for ə too, and ɝ for ɚ")
        found, end, decoder = list[Segment](), 0.0, self._phone_decoder()
        for _, start, end, log_posteriors in self.listener.log_posteriors([recording], conditions):
            segments = placed(decoder.segments(log_posteriors, self._framing), start, end)
            if found and segments:
                if found[-1].label == segments[0].label:  # it was cut in two
                    segments[0] = replace(segments[0], start=found.pop().start)
                else:
                    found[-1] = replace(found[-1], end=segments[0].start)
            found += segments
        warnings = _warned(recording, conditions.notes)
        return Transcription(end, in_form(found, phones), warnings=warnings)

    def _phone_decoder(self) -> Decoder:
        if not self._phone_decoders:
            inventory, priors, graph = self._inventory, self.listener.model.log_priors, None
            if inventory.tied:
                from asrdnn.model.graph_sources import cached_phone_graph

                graph = cached_phone_graph(inventory, self._folder / LM)
            self._phone_decoders.append(Decoder(inventory, self._lm, priors, self._weights, graph))
        return self._phone_decoders[0]

    def _word_decoder(self, lm: File, lexicon: File) -> "WordDecoder":
        """It keeps the last one, since a graph is large."""
        from asrdnn.model.graph_sources import word_graph
        from asrdnn.search.word_decoder import WordDecoder

        paths = [Path(each) if each else None for each in (lm, lexicon)]
        key = tuple(fingerprint(path) if path else None for path in paths)
        if key not in self._word_decoders:
            self._word_decoders.clear()
            folder, inventory = self._folder, self._inventory
            graph = load_graph(word_graph(folder, inventory, *paths), inventory)
            stored = read_tuning(folder / DECODING, folder)
            beam = stored.get("words", {}).get("beam", BEAM)
            priors = self.listener.model.log_priors
            self._word_decoders[key] = WordDecoder(
                inventory, graph, priors, word_weights(stored), beam, choice=word_choice(stored)
            )
        return self._word_decoders[key]

    def _words(
        self, recording: Recording, decoder: "WordDecoder", form: str, lexicon: File
    ) -> Transcription:
        end, conditions = 0.0, self.listener.conditions([recording])

        def pieces() -> Iterator[Floats]:
            nonlocal end
            for frames in self.listener.log_posteriors([recording], conditions):
                end = frames.end
                yield frames.values

        words, phones, _ = decoder.segments(pieces(), self._framing)
        spoken = [
            replace(word, end=round(end, 7)) if word.end == phones[-1].end else word
            for word in words
            if not is_noise(word.label)
        ]
        warnings = _warned(recording, conditions.notes)
        labels = partial(self.pronouncer.labels, lexicon=lexicon, form=form)
        phones = labelled_by_words(placed(phones, 0, end), spoken, labels)
        return WordTranscription(end, in_form(phones, form), tuple(spoken), warnings=warnings)

    def align(
        self,
        audio: AudioSource,
        transcript: str | os.PathLike[str] | bytes | IO[Any] | Transcript,
        *,
        rate: float = SAMPLE_RATE,
        lexicon: File = None,
        phones: str = "trained",
        tiers: str | Sequence[str] = (),
        language: str | None = None,
    ) -> Transcription:
        """`transcript` is the words or phones, or a file: its `Path`, its bytes, or open to read.

        `lexicon` adds to the model's own. `tiers` names the tiers that hold the speech.
        `language` is a code such as "de" or "pt-br", for "multilingual".
        """
        check_form(phones, self._inventory.phones)
        recording = Recording.of(audio, rate)
        written = read_transcript(
            transcript, recording, [tiers] if isinstance(tiers, str) else tiers
        )
        self.pronouncer.check(lexicon, language, phones)
        phones = self.pronouncer.form(phones, lexicon)
        aligner = Aligner(
            self._aligning or self.listener,
            recording,
            lambda turn: self.pronouncer.read(turn.text, lexicon, turn.in_phones, language, phones),
        )
        found = aligner.align(written, phones)
        warnings = _warned(recording, (*found.warnings, *written.remarks))
        return replace(found, warnings=warnings)

    def posteriors(self, audio: AudioSource, *, rate: float = SAMPLE_RATE) -> Floats:
        """(frames, states): for each of the model's frames, probabilities that sum to 1."""
        recording = Recording.of(audio, rate)
        conditions = self.listener.conditions([recording])
        _warned(recording, conditions.notes)
        pieces = self.listener.log_posteriors([recording], conditions)
        return np.concatenate([np.exp(piece.values) for piece in pieces])


@cache
def _tell_once(remark: str) -> None:
    log.info(remark)


def _recordings(given: Any, rate: float) -> list[Recording]:
    """One recording serves as a list of one. So the rows of an array are channels, if few."""
    if hasattr(given, "ndim"):  # an array or a tensor
        one = given.ndim < 2 or (given.ndim == 2 and given.shape[0] > given.shape[1])
        return [Recording.of(each, rate) for each in ([given] if one else given)]
    is_file = isinstance(given, str | bytes | bytearray) or hasattr(given, "read")
    if is_file or not isinstance(given, Iterable):
        return [Recording.of(given, rate)]
    items: list[Any] = list(given)
    one = bool(items) and isinstance(items[0], Real)
    return [Recording.of(each, rate) for each in ([items] if one else items)]


def read_transcript(given: Any, recording: Recording, tiers: Sequence[str]) -> Transcript:
    """`given` is what `Recognizer.align` takes."""
    if isinstance(given, Transcript):
        return given
    audio, seconds = Path(recording.name), recording.shape()[0]
    if isinstance(given, os.PathLike):
        return transcript_of(read_document(Path(given), audio, seconds), recording, tiers)
    if isinstance(given, str) and given.lower().endswith(SUFFIXES) and os.path.isfile(given):
        raise AsrdnnError(f"{given} is a file's name: give its text, or a pathlib.Path")
    name = Path(str(getattr(given, "name", "the transcript")))
    text = given.read() if hasattr(given, "read") else given
    if not isinstance(text, str | bytes):
        raise AsrdnnError(f"the transcript must be a str or a Path, not {type(given).__name__}")
    text = decoded(text, name) if isinstance(text, bytes) else text.removeprefix("\ufeff")
    return transcript_of(parse_document(Source(name, text, audio, seconds)), recording, tiers)


def _warned(recording: Recording, notes: Iterable[str]) -> tuple[str, ...]:
    warnings = (*recording.notes(), *notes)
    for warning in warnings:
        log.warning(f"warning: {recording.name}: {warning}")
    return warnings
