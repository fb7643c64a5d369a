"""What a model found in a recording: phones and words, with their times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Segment:
    """A phone or word from `start` to `end`, in seconds.

    `confidence` is the mean over its frames of the phone's posterior, from 0 to 1.
    """

    label: str
    start: float
    end: float
    confidence: float | None = None


@dataclass(frozen=True)
class Transcription:
    """Times are in seconds. `words` is empty unless words were aligned or recognised.

    Where a transcript has several speakers, `speakers` holds each one's own phones and words.
    `guesses` holds the phones that were given to words that the lexicon lacks. `failures` are
    those of the `warnings` that name a turn which could not be aligned.

    `unspoken` has the words of the text that were not said, which are not in `words`. `misfit` is
    near 0 for a text that fits well, and near 1 for one that does not fit at all. `written` has
    `words` again, with the punctuation and the spaces that stood around them in the text.
    """

    duration: float
    phones: tuple[Segment, ...]
    words: tuple[Segment, ...] = ()
    speakers: dict[str, "Transcription"] = field(default_factory=dict, compare=False)
    guesses: dict[str, list[str]] = field(default_factory=dict, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    failures: tuple[str, ...] = field(default=(), compare=False)
    unspoken: tuple[str, ...] = ()
    misfit: float | None = field(default=None, compare=False)
    written: tuple[Segment, ...] = field(default=(), compare=False, repr=False)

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
