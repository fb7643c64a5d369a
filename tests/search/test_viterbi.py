from itertools import product

import numpy as np
import pytest

from asrdnn.hmm.frame_labels import phones_from_states, states_from_segments
from asrdnn.hmm.inventory import Inventory
from asrdnn.lm.ngram import NGram, estimate_ngram
from asrdnn.model.trained import log_priors
from asrdnn.search import viterbi as search
from asrdnn.search.graphs import GAP, Gaps, alignment_graph, recognition_graph
from asrdnn.search.ngram_beam import NGramBeamSearch
from asrdnn.search.phone_decoder import Decoder
from asrdnn.search.viterbi import viterbi
from asrdnn.search.weights import DecodingWeights
from asrdnn.transcripts.transcription import Segment

INVENTORY = Inventory({"a": [0, 1], "b": [2, 3], "sil": [4]}, "sil", 5)
SENTENCES = [["a", "b", "a"], ["sil", "b", "b"], ["a", "sil"]]
LM = estimate_ngram(SENTENCES, INVENTORY.phones, 2)


def best_timing(phones, emissions, inventory=INVENTORY):
    """By trying every way to share the frames among the phones' states."""
    states, frames = [s for phone in phones for s in inventory.states[phone]], len(emissions)
    scores = [
        emissions[np.arange(frames), np.array(states)[np.cumsum([0, *moves])]].sum()
        for moves in product((0, 1), repeat=frames - 1)
        if sum(moves) == len(states) - 1
    ]
    return max(scores, default=-np.inf)


def sentence_score(lm, phones):
    marked = ["<s>", *phones, "</s>"]
    return sum(lm.log_probability(marked[:n], marked[n]) for n in range(1, len(marked)))


def emitting(states):
    return np.where(np.eye(5)[states] > 0, 0.0, -50.0)


def phones_on(path, tokens):
    return [tokens[label].phone for label in path.labels if label >= 0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("block", [2, 2048])
def test_recognition_equals_brute_force(seed, block):
    emissions = 3 * np.random.default_rng(seed).normal(size=(6, 5))
    scores = {
        phones: best_timing(phones, emissions)
        + 1.5 * sentence_score(LM, phones)
        - 0.4 * len(phones)
        for length in range(1, 7)
        for phones in product(INVENTORY.phones, repeat=length)
    }
    graph, tokens = recognition_graph(INVENTORY, LM, 1.5, 0.4)
    path = viterbi(graph, emissions, block)
    assert path.score == pytest.approx(max(scores.values()), abs=1e-4)
    assert tuple(phones_on(path, tokens)) == max(scores, key=scores.get)


def pruned(lm, random):
    """Half the longer n-grams go, even where a longer one still begins with them."""
    kept = {each: p for each, p in lm.ngrams.items() if len(each) == 1 or random.random() < 0.5}
    return NGram(kept, {each: weight for each, weight in lm.backoffs.items() if each in kept})


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("spoken", [["a", "b", "sil"], ["a", "b"]])
@pytest.mark.parametrize("seed", range(2))
def test_every_order_decodes_as_brute_force_does(order, spoken, seed):
    random = np.random.default_rng(seed)
    inventory = Inventory({"a": [0], "b": [1, 2], "sil": [3]}, "sil", 4)
    lm = estimate_ngram(random.choice(spoken, (5, 6)).tolist(), spoken, order)
    lm = pruned(lm, random) if seed % 2 else lm
    emissions, scores = random.normal(size=(6, 4)), {}
    for phones in (each for n in range(1, 7) for each in product(inventory.phones, repeat=n)):
        said = [phone for phone in phones if phone in spoken]
        if "sil" in spoken or "sil sil" not in " ".join(phones):
            weight = sentence_score(lm, said) + (len(phones) - len(said)) * np.log(0.1)
            scores[phones] = best_timing(phones, emissions, inventory) + 1.5 * weight + len(phones)
    found = Decoder(inventory, lm, np.zeros(4), DecodingWeights(1.5, -1, 0)).phones(emissions)
    assert scores[tuple(found)] == pytest.approx(max(scores.values()), abs=1e-4)


def test_a_wide_beam_finds_the_exact_path_through_a_long_recording():
    emissions = 3 * np.random.default_rng(0).normal(size=(30_000, 5)).astype(np.float32)
    exact = viterbi(recognition_graph(INVENTORY, LM, 1.5, 0.4)[0], emissions).labels
    found = NGramBeamSearch(INVENTORY, LM, 1.5, 0.4, beam=100).labels(emissions)
    assert (found >= 0).sum() > 5000
    np.testing.assert_equal(found[found >= 0], exact[exact >= 0])


def test_the_narrowest_beam_still_ends_its_last_phone():
    inventory = Inventory.left_to_right(["a", "b", "sil"], "sil", 4)
    lm, random = estimate_ngram(SENTENCES, inventory.phones, 3), np.random.default_rng(0)
    search = NGramBeamSearch(inventory, lm, 1, 0, beam=0.1, max_active=1)
    assert all(search.labels(9 * random.normal(size=(n, 12)))[0] >= 0 for n in range(4, 40))
    assert search.labels(np.zeros((3, 12))) is None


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
        INVENTORY, estimate_ngram([["a", "b"]] * 9, ["a", "b"], 2), 1, 0
    )
    emissions = np.vstack([emitting([0, 1, 4, 4]), [[0, 0, 0, 0, -50]] * 2])
    assert phones_on(viterbi(graph, emissions), tokens) == ["a", "sil", "b"]


def test_a_state_that_never_occurred_does_not_win_by_its_prior():
    priors = log_priors(np.array([1, 1, 0, 0, 1]) * 100_000)
    posteriors = np.log([[0.6, 0.37, 0.01, 0.01, 0.01]] * 2 + [[0.37, 0.6, 0.01, 0.01, 0.01]] * 2)
    assert np.isfinite(priors).all()
    assert Decoder(INVENTORY, LM, priors, DecodingWeights(1, 0, 1)).phones(posteriors) == ["a"]


def test_frames_take_the_phone_at_their_centre_where_there_is_no_room_to_spare():
    inventory = Inventory.left_to_right(["a", "b", "c", "sil"], "sil")
    # Centres lie at 12.5, 22.5, ... ms: six frames, then one, none, two, and two past the labels.
    times = [("a", 0, 0.07), ("b", 0.07, 0.08), ("a", 0.08, 0.082), ("c", 0.082, 0.1)]
    states = states_from_segments([Segment(*each) for each in times], 11, inventory)
    assert states.tolist() == [0, 0, 1, 1, 2, 2, 4, 6, 8, 9, 11]
    assert phones_from_states(states, inventory) == ["a", "b", "c", "sil"]


def test_a_short_phone_takes_frames_from_both_neighbours():
    inventory = Inventory.left_to_right(["a", "b", "sil"], "sil")
    times = [Segment("a", 0, 0.08), Segment("b", 0.08, 0.09), Segment("a", 0.09, 0.2)]
    states = states_from_segments(times, 15, inventory)
    assert states.tolist() == [0, 0, 1, 1, 2, 2, 3, 4, 5, 0, 0, 1, 1, 2, 2]


def test_the_labels_of_timits_phone_times_decode_with_no_error(sample):
    spoken = [np.loadtxt(path, str, comments=None) for path in sorted(sample.glob("dr1*/*.phn"))]
    inventory = Inventory.left_to_right(sorted({p for each in spoken for p in each[:, 2]}), "h#")
    lm = estimate_ngram([list(each[:, 2]) for each in spoken], inventory.phones, 2)
    decoder = Decoder(inventory, lm, np.zeros(inventory.size), DecodingWeights(1, 0, 0))
    for rows in spoken:
        times = [Segment(phone, int(a) / 16000, int(b) / 16000) for a, b, phone in rows]
        states = states_from_segments(times, int(rows[-1, 1]) // 160 - 2, inventory)
        perfect = np.where(np.arange(inventory.size) == states[:, None], 0.0, -30)
        assert decoder.phones(perfect) == list(rows[:, 2])


def test_the_search_without_numba_finds_the_same_path(monkeypatch):
    random = np.random.default_rng(0)
    first_arc = np.array([0, 0, 3, 3, 5, 9], np.uint32)  # two nodes are entered by no arc
    source, weight = np.array([0, 1, 4, 1, 3, 0, 2, 3, 4], np.uint32), random.normal(size=9)
    graph = search.Graph(np.arange(5) % 3, np.zeros(5), first_arc, source, weight, np.arange(9))
    emissions = random.normal(size=(40, 3))
    fast = search.viterbi(graph, emissions)
    monkeypatch.setattr(search, "_advance", search._advance_without_numba)
    monkeypatch.setattr(search, "_trace_back", search._follow_best_arcs)
    plain = search.viterbi(graph, emissions)
    assert plain.score == pytest.approx(fast.score)
    assert np.array_equal(plain.labels, fast.labels)


@pytest.mark.parametrize(("pause_bonus", "start"), [(0, 3), (1, 8)])
def test_a_word_that_fits_both_sides_of_a_gap_leaves_the_gap_after_a_pause(pause_bonus, start):
    heard = [0, 1, 4, 2, 3, 5, 5, 4, 2, 3, 0, 1]  # a, a pause, b, other speech, a pause, b, a
    emissions = np.where(np.eye(6)[heard], 0.0, -9)
    emissions[:, 5], emissions[8, 2] = -0.1, -0.5
    words, gaps = [[["a"]], [["b"]], [["a"]]], Gaps(3, pause_bonus)
    graph = alignment_graph(INVENTORY.with_phones({GAP: [5]}), words, gaps=gaps)[0]
    assert list(viterbi(graph, emissions).states).index(2) == start
