"""Training labels made unbalanced or wrong on purpose, to test a cost's robustness."""

import numpy as np

from asrdnn.arrays import Ints
from asrdnn.hmm.inventory import STATES_PER_PHONE
from asrdnn.nnet.batches import UNLABELLED
from asrdnn.settings import FinetuneSettings


def corrupt_labels(
    states: Ints,
    size: int,
    settings: FinetuneSettings,
    seed: int,
    states_per_phone: int = STATES_PER_PHONE,
) -> Ints:
    """`thinning` drops that share of every second phone's frames. `wrong_labels` gives that
    share of all frames another state, chosen at random.
    """
    if not (settings.thinning or settings.wrong_labels):
        return states
    random, states = np.random.default_rng(seed), states.copy()
    if settings.thinning:
        rare = states // states_per_phone % 2 == 1
        states[rare & (random.random(len(states)) < settings.thinning)] = UNLABELLED
    if settings.wrong_labels:
        wrong = (states != UNLABELLED) & (random.random(len(states)) < settings.wrong_labels)
        states[wrong] = (states[wrong] + random.integers(1, size, wrong.sum())) % size
    return states
