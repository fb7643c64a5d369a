"""A trained model as a tool: phones, phone times and posteriors for new audio."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.corpus.phones import fold_to_39, is_arpabet, timit_column
from asrdnn.errors import AsrdnnError
from asrdnn.features import cmvn
from asrdnn.features.framing import SAMPLE_RATE
from asrdnn.folders.files import LEXICON
from asrdnn.folders.model import TrainedModel, load_weights
from asrdnn.hmm.graphs import alignment_graph
from asrdnn.hmm.segments import Segment, segments_from_labels
from asrdnn.hmm.viterbi import viterbi
from asrdnn.recognition.pieces import AudioSource, pieces, whole
from asrdnn.recognition.transcripts import Pronouncer

PRIOR_FRAMES = 100
ALIGNMENT_PRIOR_SCALE = 0.5
PHONE_FORMS = ("trained", "39", "ipa")


@dataclass(frozen=True)
class Transcription:
    """Times are in seconds. `words` is empty unless words were aligned."""

    duration: float
    phones: tuple[Segment, ...]
    words: tuple[Segment, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(phone.label for phone in self.phones)


class Recognizer:
    """Make one with `load`.

    Audio is a path, or an array of shape (samples,) or (samples, channels) with its `rate`:
    floats between -1 and 1, or signed integers at their type's full scale.
    Bad input raises `AsrdnnError`.
    """

    def __init__(self, folder: Path, model: TrainedModel, speaker: Floats | None = None) -> None:
        self._folder, self._model, self._speaker = folder, model, speaker
        self._inventory = model.description.inventory
        self._framing = model.description.framing
        self._decoder = model.decoder(folder, load_weights(folder))
        self._pronouncer = Pronouncer(self._inventory.phones, folder / LEXICON)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recognizer":
        """`path` is an experiment's folder, or a copy from `asrdnn export`."""
        model = TrainedModel.load(Path(path))
        if model.description.features.scp:
            raise AsrdnnError(f"{path}: trained on imported features, so it cannot take audio")
        if not model.description.inventory.states:
            raise AsrdnnError(
                f"{path}: its states are context-dependent; only Kaldi can decode them"
            )
        return cls(Path(path), model)

    @property
    def states(self) -> dict[str, list[int]]:
        """Each phone's columns in `posteriors`."""
        return {phone: list(own) for phone, own in self._inventory.states.items()}

    def for_speaker(
        self, recordings: Iterable[AudioSource], *, rate: int = SAMPLE_RATE
    ) -> "Recognizer":
        """A recognizer that normalises by these recordings of one speaker, as the recipe does.

        For a model with global CMVN it changes nothing.
        """
        total = np.zeros_like(self._model.statistics)
        for audio in recordings:
            total += self._statistics(audio, rate)
        return Recognizer(self._folder, self._model, total if total[0, -1] else None)

    def transcribe(
        self, audio: AudioSource, *, rate: int = SAMPLE_RATE, phones: str = "trained"
    ) -> Transcription:
        """`phones` is "trained", "39" or "ipa". Memory does not grow with the recording."""
        self._check_form(phones)
        statistics = self._normalisation(audio, rate)
        found = list[Segment]()
        end = 0.0
        for start, samples in pieces(audio, rate):
            end = start + len(samples) / SAMPLE_RATE
            segments = _placed(
                self._decoder.segments(self._log_posteriors(samples, statistics), self._framing),
                start,
                end,
            )
            if found and segments and found[-1].label == segments[0].label:
                segments[0] = replace(segments[0], start=found.pop().start)  # it was cut in two
            found += segments
        return Transcription(end, _respelled(found, phones))

    def align(
        self,
        audio: AudioSource,
        transcript: str,
        *,
        rate: int = SAMPLE_RATE,
        lexicon: str | os.PathLike[str] | None = None,
        phones: str = "trained",
    ) -> Transcription:
        """`transcript` holds words if there is a lexicon (given, or the model's), else phones."""
        self._check_form(phones)
        words, pronunciations = self._pronouncer.read(transcript, lexicon)
        samples = whole(audio, rate)
        duration = len(samples) / SAMPLE_RATE
        log_posteriors = self._log_posteriors(samples, self._normalisation(audio, rate))
        pauses = bool(words) or [[self._inventory.silence]] not in pronunciations
        graph, labels = alignment_graph(self._inventory, pronunciations, pauses)
        path = viterbi(graph, log_posteriors - ALIGNMENT_PRIOR_SCALE * self._model.log_priors)
        if path is None:
            raise AsrdnnError(f"{duration:.2f} s of audio is too short for its transcript")
        segments = _placed(
            segments_from_labels(
                path.labels, labels, self._inventory, log_posteriors, self._framing
            ),
            0,
            duration,
        )
        owners = [labels[label].word for label in path.labels[path.labels >= 0]]
        spans = [
            _joined(words[word], [segment for _, segment in own])
            for word, own in groupby(zip(owners, segments, strict=True), lambda pair: pair[0])
            if words and word is not None
        ]
        return Transcription(duration, _respelled(segments, phones), tuple(spans))

    def posteriors(self, audio: AudioSource, *, rate: int = SAMPLE_RATE) -> Floats:
        """(frames, states): for each 10 ms frame, probabilities that sum to 1."""
        return np.exp(self._log_posteriors(whole(audio, rate), self._normalisation(audio, rate)))

    def _statistics(self, audio: AudioSource, rate: int) -> Floats:
        total = np.zeros_like(self._model.statistics)
        for _, samples in pieces(audio, rate):
            total += cmvn.accumulate(self._model.front_end.compute(samples))
        return total

    def _normalisation(self, audio: AudioSource, rate: int) -> Floats:
        if self._model.description.normalise.cmvn == "global":
            return self._model.statistics
        if self._speaker is not None:
            return self._speaker
        return cmvn.smoothed(self._statistics(audio, rate), self._model.statistics, PRIOR_FRAMES)

    def _log_posteriors(self, samples: Floats, statistics: Floats) -> Floats:
        features = self._model.front_end.compute(samples)
        return self._model.network.log_posteriors(cmvn.normalise(features, statistics))

    def _check_form(self, form: str) -> None:
        if form not in PHONE_FORMS:
            raise AsrdnnError(f"phones={form}: choose one of {', '.join(PHONE_FORMS)}")
        if form != "trained" and not is_arpabet(self._inventory.phones):
            raise AsrdnnError(
                f"phones={form} is for TIMIT's and CMUdict's phones; this model has others"
            )


def _placed(segments: list[Segment], start: float, end: float) -> list[Segment]:
    """Moved to `start`, with the last one reaching `end`, past the last whole frame."""
    edges = [*(round(start + segment.start, 7) for segment in segments), round(end, 7)]
    return [replace(each, start=edges[n], end=edges[n + 1]) for n, each in enumerate(segments)]


def _joined(word: str, phones: list[Segment]) -> Segment:
    confidence = fmean(
        [each.confidence or 0 for each in phones], [each.end - each.start for each in phones]
    )
    return Segment(word, phones[0].start, phones[-1].end, round(confidence, 3))


def _respelled(segments: list[Segment], form: str) -> tuple[Segment, ...]:
    if form == "ipa":
        return tuple(
            replace(each, label=timit_column("ipa")[each.label.lower()]) for each in segments
        )
    if form == "39":
        return tuple(
            replace(each, label=label) for each in segments if (label := fold_to_39(each.label))
        )
    return tuple(segments)
