"""Context-dependent states: the tree, the relabelling, and the alignment with them."""

from itertools import groupby, product

import numpy as np
import pytest

from asrdnn.alignment.forced import align
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.frame_labels import phones_from_states, relabelled
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.tying import tie_states
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import viterbi

SOUNDS = {"sil": 0, "a": 10, "b": 10.2, "c": 20, "d": 30}  # a and b are alike
PHONES = list(SOUNDS)
PLAIN = Inventory.left_to_right(PHONES, "sil", 2)


def speak(random, shift):
    """Each state has a sound of its own, and `shift(left, phone, right, position)` moves it."""
    phones = ["sil", *random.choice(PHONES[1:], 12).tolist(), "sil"]
    means, states = [], []
    for left, phone, right in zip(["sil", *phones], phones, [*phones[1:], "sil"], strict=False):
        for position, state in enumerate(PLAIN.states[phone]):
            means += [(SOUNDS[phone] + position, shift(left, phone, right, position))] * 3
            states += [state] * 3
    return phones, 4 * np.array(means) + random.normal(size=(len(means), 2)), np.array(states)


def tied(shift, leaves):
    random = np.random.default_rng(0)
    return tie_states(PLAIN, [speak(random, shift)[1:] for _ in range(300)], leaves)


def in_context(inventory, phones):
    padded = ["sil", *phones, "sil"]
    return [s for n in range(len(phones)) for s in inventory.states_in(*padded[n : n + 3])]


@pytest.fixture(scope="module")
def bushy():
    return tied(lambda *context: sum(map(ord, str(context))) % 3, 60)


def test_the_tree_finds_the_neighbours_that_change_a_sound():
    def shift(left, phone, right, position):
        after_a_or_b = (phone, position) == ("c", 0) and left in "ab"
        return after_a_or_b or ((phone, position) == ("a", 1) and right == "d")

    inventory = tied(shift, PLAIN.size + 2)
    sounds = {
        (inventory.states_in(left, phone, right)[n], phone, n, shift(left, phone, right, n))
        for left, phone, right, n in product(PHONES, PHONES, PHONES, range(2))
    }
    assert sorted(sound[0] for sound in sounds) == list(range(PLAIN.size + 2))


def test_little_speech_gets_few_states_and_silence_is_never_split(bushy):
    assert bushy.size == 60
    assert "sil" not in bushy.tied
    assert tie_states(PLAIN, [speak(np.random.default_rng(0), lambda *_: 0)[1:]], 60) == PLAIN


def test_labels_go_to_tied_states_and_back(bushy):
    phones, _, states = speak(np.random.default_rng(1), lambda *_: 0)
    labels = relabelled(states, PLAIN, bushy)
    assert [state for state, _ in groupby(labels)] == in_context(bushy, phones)
    assert phones_from_states(labels, bushy) == phones
    np.testing.assert_equal(relabelled(labels, bushy, PLAIN), states)


@pytest.mark.parametrize("seed", range(5))
def test_alignment_equals_the_best_of_every_way_to_say_the_words(bushy, seed):
    words = [[["a"], ["b", "c"]], [["d"], ["a"]], [["c", "c"]]]
    scores = np.random.default_rng(seed).normal(size=(24, bushy.size)).astype(np.float32)

    def best_timing(states):
        totals = np.r_[0.0, np.full(len(states), -np.inf)]
        for frame in scores:
            totals = np.r_[-np.inf, np.maximum(totals[1:], totals[:-1]) + frame[states]]
        return totals[-1]

    pause = [[], ["sil"]]
    ways = product(pause, words[0], pause, words[1], pause, words[2], pause)
    best = max(best_timing(in_context(bushy, [p for part in way for p in part])) for way in ways)
    assert viterbi(alignment_graph(bushy, words)[0], scores).score == pytest.approx(best, abs=1e-4)


def test_a_long_recording_aligns_in_context(bushy):
    phones = ["sil", *np.random.default_rng(2).choice(PHONES[1:], 1200).tolist(), "sil"]
    states = np.repeat(in_context(bushy, phones), 3)
    scores = np.where(np.arange(bushy.size) == states[:, None], 0, -5).astype(np.float32)
    words = [[phones[n : n + 3]] for n in range(1, 1201, 3)]
    np.testing.assert_equal(align(bushy, words, scores, True, STANDARD_FRAMING).states, states)
