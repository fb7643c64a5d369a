"""Where frames lie in time. They are counted as Kaldi counts them: none is padded."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from asrdnn.audio import SAMPLE_RATE


@dataclass(frozen=True)
class Framing:
    shift: int = 160  # samples
    window: int = 400

    @property
    def rate(self) -> float:
        """Frames a second."""
        return SAMPLE_RATE / self.shift

    def count(self, samples: int) -> int:
        return max(0, 1 + (samples - self.window) // self.shift)

    def spans(self, frames: int, samples: int) -> bool:
        """Whether so many frames cover the audio. Front ends differ at its two ends."""
        return abs(frames - self.count(samples)) <= 3 + frames // 200

    def centre_time(self, frame: int) -> float:
        return (frame * self.shift + self.window / 2) / SAMPLE_RATE

    def boundary_time(self, frame: int) -> float:
        """Midway between this frame's centre and the one before. The first frame starts at 0."""
        return (frame * self.shift + (self.window - self.shift) / 2) / SAMPLE_RATE if frame else 0.0


STANDARD_FRAMING = Framing()  # 25 ms every 10 ms


def framing_of(lengths: Iterable[tuple[int, int]]) -> Framing:
    """The shift of features made elsewhere, from each utterance's frames and samples.

    A usual shift wins if most utterances fit it.
    """
    lengths = list(lengths)
    found = median(samples / (frames + 1) for frames, samples in lengths)
    for step in (160, 40, 16, 1):
        framing = Framing(max(round(found / step), 1) * step)
        if 2 * sum(framing.spans(*each) for each in lengths) > len(lengths):
            return framing
    return STANDARD_FRAMING
