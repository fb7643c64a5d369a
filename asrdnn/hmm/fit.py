"""How well a transcript fits its audio, as a misfit: about 0.25 if it is right, and 1 if not.

The misfit is what the aligned states lose against each frame's best state, over twice what garbage
loses. That ratio has about the same meaning for mixtures and for networks, sharp or not.
"""

from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Flags, Floats
from asrdnn.features.framing import Framing

DOUBTFUL = 0.55
SPAN_DOUBTFUL = 0.7  # a few seconds vary more than a whole utterance
SPAN_SECONDS = 4.0


@dataclass(frozen=True)
class Fit:
    """Silence that is aligned as silence says nothing of the text, and is zero in both."""

    loss: Floats  # (frames,)
    chance_loss: Floats  # (frames,) about what an unrelated text would lose

    @classmethod
    def of(cls, loss: Floats, garbage_loss: Floats, in_gap: Flags, silent: Flags) -> "Fit":
        chance_loss = 2 * garbage_loss * ~silent
        return cls(np.where(in_gap, chance_loss, loss * ~silent), chance_loss)

    @property
    def misfit(self) -> float:
        return float(self.loss.sum() / max(float(self.chance_loss.sum()), 1e-9))

    def __getitem__(self, frames: slice) -> "Fit":
        return Fit(self.loss[frames], self.chance_loss[frames])

    def doubtful_spans(self, framing: Framing) -> list[tuple[float, float]]:
        """The starts and ends, in seconds, of the stretches that the text does not fit."""
        frames, width = len(self.loss), SPAN_SECONDS * framing.rate
        usual = self.chance_loss.sum() / max(np.count_nonzero(self.chance_loss), 1)
        # The allowance keeps one cough in a long pause from counting as a stretch.
        excess = moving_mean(self.loss - SPAN_DOUBTFUL * self.chance_loss, width) - 0.05 * usual
        edges = np.flatnonzero(np.diff(excess > 0, prepend=False, append=False)).tolist()
        spans: list[tuple[int, int]] = []
        for begin, end in zip(edges[::2], edges[1::2], strict=True):
            if spans and begin - spans[-1][1] < 2 * width:
                begin = spans.pop()[0]
            spans.append((begin, end))
        spans = [(begin, end) for begin, end in spans if end - begin >= width / 2]
        if not spans and self.misfit > DOUBTFUL:
            spans = [(0, frames)]
        return [(framing.boundary_time(begin), framing.boundary_time(end)) for begin, end in spans]


def moving_mean(values: Floats, width: float) -> Floats:
    """Centred on each value, and over fewer near the ends."""
    sums, places = np.r_[0, np.cumsum(values, dtype=np.float64)], np.arange(len(values))
    first = np.maximum(places - int(width / 2), 0)
    last = np.minimum(places + int(width / 2) + 1, len(values))
    means: Floats = (sums[last] - sums[first]) / (last - first)
    return means
