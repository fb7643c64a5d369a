from itertools import combinations

import numpy as np
import pytest

from asrdnn.alignment.boundaries import expected_starts


@pytest.mark.parametrize("seed", range(5))
def test_against_every_path(seed):
    scores, order = np.random.default_rng(seed).normal(size=(11, 3)), np.array([0, 1, 1, 2, 0])
    cuts = np.array(list(combinations(range(1, 11), 4)))
    paths = [order.repeat(np.diff([0, *each, 11])) for each in cuts]
    weights = np.exp([scores[np.arange(11), path].sum() for path in paths])
    best, phones = weights.argmax(), [1, 3]  # a phone begins between the two equal states
    found = expected_starts(paths[best], np.array([0, *cuts[best, phones]]), scores)
    assert found == pytest.approx([0, *(weights @ cuts / weights.sum())[phones]])


def test_one_state():
    assert expected_starts(np.zeros(4, int), np.array([0]), np.zeros((4, 1))).tolist() == [0]
