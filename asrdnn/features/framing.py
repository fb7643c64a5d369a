"""Where frames lie in time. They are counted as Kaldi counts them: none is padded."""

from dataclasses import dataclass

SAMPLE_RATE = 16_000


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

    def centre_time(self, frame: int) -> float:
        return (frame * self.shift + self.window / 2) / SAMPLE_RATE

    def boundary_time(self, frame: int) -> float:
        """Midway between this frame's centre and the one before. The first frame starts at 0."""
        return (frame * self.shift + (self.window - self.shift) / 2) / SAMPLE_RATE if frame else 0.0


STANDARD_FRAMING = Framing()  # 25 ms every 10 ms
