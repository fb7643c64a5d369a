"""The fine-tuning schedules, each as a share of the starting rate."""

from collections.abc import Sequence

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.settings import FinetuneSettings

HALVING_GAIN = 0.5  # points of dev frame accuracy
DECAY = 0.9
_ONE_CYCLE = ((0.0, 0.05, 0.3, 1.0), (0.01, 1.0, 1.0, 0.0))


def schedule_name(settings: FinetuneSettings) -> str:
    """As in the paper, unless set: decay with dropout, and halving without."""
    if settings.schedule != "auto":
        return settings.schedule
    return "decay" if settings.dropout else "halving"


def rate_shares(settings: FinetuneSettings, accuracies: Sequence[float], steps: int) -> Floats:
    """For each step of the epoch that follows those with these dev accuracies."""
    name, done = schedule_name(settings), len(accuracies)
    if name == "one_cycle":
        return np.interp((done + np.arange(steps) / steps) / settings.max_epochs, *_ONE_CYCLE)
    if name == "decay":
        share = DECAY ** max(0, done - settings.steady_epochs)
    else:
        gains = np.diff([0.0, *accuracies])[settings.steady_epochs :]
        share = 0.5 ** int((gains < HALVING_GAIN).sum())
    return np.full(steps, share)
