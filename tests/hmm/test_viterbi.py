import math
from itertools import pairwise, product

import numpy as np
import pytest

from asrdnn.hmm.decoder import Decoder, Weights, log_priors
from asrdnn.hmm.graphs import alignment_graph, recognition_graph
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ngram import estimate_bigram
from asrdnn.hmm.segments import Segment, phones_from_states, states_from_segments
from asrdnn.hmm.viterbi import viterbi

INVENTORY = Inventory({"a": [0, 1], "b": [2, 3], "sil": [4]}, "sil", 5)
SENTENCES = [["a", "b", "a"], ["sil", "b", "b"], ["a", "sil"]]
BIGRAM = estimate_bigram(SENTENCES, INVENTORY.phones)


def best_timing(phones, emissions):
    """By trying every way to share the frames among the phones' states."""
    states, frames = [s for phone in phones for s in INVENTORY.states[phone]], len(emissions)
    scores = [
        emissions[np.arange(frames), np.array(states)[np.cumsum([0, *moves])]].sum()
        for moves in product((0, 1), repeat=frames - 1)
        if sum(moves) == len(states) - 1
    ]
    return max(scores, default=-np.inf)


def emitting(states):
    return np.where(np.eye(5)[states] > 0, 0.0, -50.0)


def phones_on(path, tokens):
    return [tokens[label].phone for label in path.labels if label >= 0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("block", [2, 2048])
def test_recognition_equals_brute_force(seed, block):
    emissions = 3 * np.random.default_rng(seed).normal(size=(6, 5))
    scores = {
        phones: best_timing(phones, emissions)
        + 1.5 * sum(BIGRAM.log_probability(*pair) for pair in pairwise(["<s>", *phones, "</s>"]))
        - 0.4 * len(phones)
        for length in range(1, 7)
        for phones in product(INVENTORY.phones, repeat=length)
    }
    graph, tokens = recognition_graph(INVENTORY, BIGRAM, 1.5, 0.4)
    path = viterbi(graph, emissions, block)
    assert path.score == pytest.approx(max(scores.values()), abs=1e-4)
    assert tuple(phones_on(path, tokens)) == max(scores, key=scores.get)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_equals_brute_force(seed):
    emissions = 3 * np.random.default_rng(seed).normal(size=(8, 5))
    pause, words = [[], ["sil"]], [[["a"], ["b", "a"]], [["b"]]]
    ways = [
        [p for part in way for p in part]
        for way in product(pause, words[0], pause, words[1], pause)
    ]
    path = viterbi(alignment_graph(INVENTORY, words)[0], emissions)
    assert path.score == pytest.approx(max(best_timing(way, emissions) for way in ways), abs=1e-4)


def test_audio_too_short_for_its_words_has_no_path():
    assert viterbi(alignment_graph(INVENTORY, [[["a", "b"]]])[0], np.zeros((3, 5))) is None


def test_a_pause_keeps_the_history_when_the_bigram_has_no_silence():
    graph, tokens = recognition_graph(
        INVENTORY, estimate_bigram([["a", "b"]] * 9, ["a", "b"]), 1, 0
    )
    emissions = np.vstack([emitting([0, 1, 4, 4]), [[0, 0, 0, 0, -50]] * 2])
    assert phones_on(viterbi(graph, emissions), tokens) == ["a", "sil", "b"]


@pytest.mark.parametrize("history", ["<s>", "a", "b", "sil", "unseen"])
def test_the_bigram_sums_to_one(history):
    model = estimate_bigram(SENTENCES, [*INVENTORY.phones, "unseen"])
    following = [*INVENTORY.phones, "unseen", "</s>"]
    assert sum(math.exp(model.log_probability(history, p)) for p in following) == pytest.approx(1)


def test_a_state_that_never_occurred_does_not_win_by_its_prior():
    priors = log_priors(np.repeat([0, 1, 4], 100_000), 5)
    posteriors = np.log([[0.6, 0.37, 0.01, 0.01, 0.01]] * 2 + [[0.37, 0.6, 0.01, 0.01, 0.01]] * 2)
    assert np.isfinite(priors).all()
    assert Decoder(INVENTORY, BIGRAM, priors, Weights(1, 0, 1)).phones(posteriors) == ["a"]


def test_frames_take_the_phone_at_their_centre():
    inventory = Inventory.left_to_right(["a", "b", "c", "sil"], "sil")
    # Centres lie at 12.5, 22.5, ... ms: six frames, then one, none, two, and three past the labels.
    times = [("a", 0, 0.07), ("b", 0.07, 0.08), ("a", 0.08, 0.082), ("c", 0.082, 0.1)]
    states = states_from_segments([Segment(*each) for each in times], 12, inventory)
    assert states.tolist() == [0, 0, 1, 1, 2, 2, 4, 6, 8, 9, 10, 11]
    assert phones_from_states(states, inventory) == ["a", "b", "c", "sil"]
