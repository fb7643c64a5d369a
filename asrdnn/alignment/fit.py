"""How well a transcript fits its audio, as a misfit: about 0.25 if it is right, and 1 if not.

The misfit is what the aligned states lose against each frame's best state, over twice what garbage
loses. That ratio has about the same meaning for mixtures and for networks, sharp or not.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from asrdnn.arrays import Flags, Floats
from asrdnn.features.framing import Framing
from asrdnn.progress import counted, log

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


# Where the model is weak, right transcripts fit worse too. So the limit follows the set's better
# quarter, which is sound even if half of the transcripts are wrong.
LIMIT_RANGE = 0.75, 0.95
LIMIT_OVER_QUARTILE = 1.6
NAMED_IN_LOG = 5

Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Verdict:
    utterance: str
    misfit: float  # infinite where the audio is too short for the transcript
    doubtful: bool
    spans: Spans = ()  # of a long recording, that its transcript does not fit
    neighbour: str | None = None  # whose transcript does fit this audio

    def __str__(self) -> str:
        remark = ""
        if self.neighbour:
            remark = f" (the transcript of {self.neighbour} fits it)"
        elif math.isinf(self.misfit):
            remark = " (too short for its transcript)"
        elif self.spans:
            remark = f" (seconds {', '.join(f'{a:.0f} to {b:.0f}' for a, b in self.spans)})"
        return f"{self.utterance} {self.misfit:.2f} {'doubtful' if self.doubtful else 'ok'}{remark}"


def rank(
    misfits: Mapping[str, float], spans: Mapping[str, Spans], misfit_of: Callable[[str, str], float]
) -> list[Verdict]:
    """The worst first. `misfit_of(audio, transcript)` tries one's transcript on another's audio."""
    keys = sorted(misfits)
    quartile = np.quantile([each for each in misfits.values() if each < math.inf] or [0], 0.25)
    limit = float(np.clip(LIMIT_OVER_QUARTILE * quartile, *LIMIT_RANGE))
    verdicts = []
    for index, key in enumerate(keys):
        wrong, neighbour = misfits[key] > limit, None
        if wrong:
            beside = [other for other in keys[max(index - 1, 0) : index + 2] if other != key]
            fitting = (other for other in beside if misfit_of(key, other) < LIMIT_RANGE[0])
            neighbour = next(fitting, None)
        own = spans.get(key, ())
        verdicts.append(Verdict(key, misfits[key], wrong or bool(own), own, neighbour))
    return sorted(verdicts, key=lambda each: (not each.doubtful, -each.misfit))


def warn_of_doubts(verdicts: Sequence[Verdict], name: str, listed_in: str) -> None:
    doubtful = [each for each in verdicts if each.doubtful]
    if doubtful:
        names = " ".join(each.utterance for each in doubtful[:NAMED_IN_LOG])
        log.warning(
            f"warning: {name}: the transcript may not fit the audio in {len(doubtful)} of "
            f"{counted(len(verdicts), 'utterance')}. The worst: {names}. See {listed_in}"
        )
    if shifted := [each for each in doubtful if each.neighbour]:
        log.warning(
            f"warning: {name}: a neighbour's transcript fits {len(shifted)} of those, as that of "
            f"{shifted[0].neighbour} fits {shifted[0].utterance}; check how the files were paired"
        )
    elif verdicts and min(each.misfit for each in verdicts) > LIMIT_RANGE[0]:
        log.warning(
            f"warning: {name}: no transcript fits well; check that they belong to the audio"
        )
