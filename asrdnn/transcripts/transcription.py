"""What a model found in a recording: phones and words, with their times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from asrdnn.errors import AsrdnnError
from asrdnn.phones import NOISE_PHONE, fold_to_39, is_arpabet, timit_column


@dataclass(frozen=True)
class Segment:
    """A phone or word from `start` to `end`, in seconds.

    `confidence` is the mean over its frames of the phone's posterior, from 0 to 1.
    """

    label: str
    start: float
    end: float
    confidence: float | None = None


PHONE_FORMS = ("trained", "39", "ipa")


@dataclass(frozen=True)
class Transcription:
    """Times are in seconds. `words` is empty unless words were aligned or recognised.

    Where a transcript has several speakers, `speakers` holds each one's own phones and words.
    `guesses` holds the phones that were given to words that the lexicon lacks. `failures` are
    those of the `warnings` that name a turn which could not be aligned.
    """

    duration: float
    phones: tuple[Segment, ...]
    words: tuple[Segment, ...] = ()
    speakers: dict[str, "Transcription"] = field(default_factory=dict, compare=False)
    guesses: dict[str, list[str]] = field(default_factory=dict, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    failures: tuple[str, ...] = field(default=(), compare=False)

    @property
    def text(self) -> str:
        return " ".join(phone.label for phone in self.phones)


class WordTranscription(Transcription):
    """Recognised words. `phones` are those of the words, and the pauses between them."""

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)


def placed(segments: Sequence[Segment], start: float, end: float) -> list[Segment]:
    """Moved to `start`, with the last one reaching `end`, past the last whole frame."""
    edges = [*(round(start + segment.start, 7) for segment in segments), round(end, 7)]
    return [replace(each, start=edges[n], end=edges[n + 1]) for n, each in enumerate(segments)]


def check_form(form: str, phones: Sequence[str]) -> None:
    if form not in PHONE_FORMS:
        raise AsrdnnError(f"phones={form}: choose one of {', '.join(PHONE_FORMS)}")
    if form != "trained" and not is_arpabet(each for each in phones if not _is_noise(each)):
        raise AsrdnnError(
            f"phones={form} is for TIMIT's and CMUdict's phones; this model has others"
        )


def in_form(segments: Sequence[Segment], form: str) -> tuple[Segment, ...]:
    def spelled(phone: str) -> str | None:
        if form == "trained" or _is_noise(phone):
            return phone
        return timit_column("ipa")[phone.lower()] if form == "ipa" else fold_to_39(phone)

    return tuple(
        replace(each, label=label)
        for each in segments
        if (label := spelled(each.label)) is not None
    )


def _is_noise(phone: str) -> bool:
    return phone.lower() in (NOISE_PHONE, "nsn")
