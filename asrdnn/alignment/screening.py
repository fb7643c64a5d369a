"""Which utterances of a set are fit to train on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from asrdnn.progress import counted, log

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
