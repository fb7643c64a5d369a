"""The compiled graph and its search, against every path tried by hand."""

import math
from dataclasses import replace
from itertools import accumulate, combinations, product

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from scipy.special import logit

from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.inventory import Inventory, Leaf
from asrdnn.lm.arpa import format_entries
from asrdnn.lm.hashed import HashedNGram
from asrdnn.lm.kneser_ney import kneser_ney
from asrdnn.lm.ngram import estimate_ngram
from asrdnn.model.decoding_weights import descend
from asrdnn.nnet.smbr import expected_accuracy
from asrdnn.search import hclg_beam
from asrdnn.search.confidence import calibrated, confidences, evidence
from asrdnn.search.hclg import compile_hclg, grammar
from asrdnn.search.phone_decoder import Decoder
from asrdnn.search.rescoring import rescored
from asrdnn.search.weights import DecodingWeights
from asrdnn.search.word_decoder import PAUSE, WordDecoder

PHONES = ["a", "b", "sil"]
SIZE = 9
# Homophones, a word that begins another, one that is two others, and a costly second way.
LEXICON = {
    "A": {("a",): 0.0},
    "EH": {("a",): 0.0, ("b", "b"): 0.7},
    "AB": {("a", "b"): 0.0},
    "BE": {("b",): 0.0},
}


def random_tree(random, tied=True):
    """Any phone may have any state, so phones share them, and silence depends on its context."""
    lengths = dict(zip(PHONES, random.permutation([1, 2, 2]), strict=True))
    trees = {
        phone: [
            [Leaf(int(random.integers(SIZE)), *pair) for pair in product(PHONES, PHONES)]
            for _ in range(length)
        ]
        for phone, length in lengths.items()
    }
    states = {phone: [leaves[-1].state for leaves in own] for phone, own in trees.items()}
    return Inventory(states, "sil", SIZE, trees if tied else {})


def timings(phones, emissions, inventory):
    """The score of every way to share the frames, by the frames at which the phones begin."""
    around = ["sil", *phones, "sil"]
    own = [inventory.states_in(*around[n : n + 3]) for n in range(len(phones))]
    states, frames, scores = sum(own, ()), len(emissions), {}
    for moves in combinations(range(1, frames), len(states) - 1):
        path = np.repeat(states, np.diff([0, *moves, frames]))
        edges = tuple([0, *moves, frames][n] for n in accumulate(map(len, own), initial=0))
        score = emissions[np.arange(frames), path].sum()
        scores[edges] = max(score, scores.get(edges, -np.inf))
    return scores


def exact_score(lm, words):
    marked = ["<s>", *words, "</s>"]
    return sum(lm.log_probability(marked[:n], marked[n]) for n in range(1, len(marked)))


def backing_off_freely(lm, words):
    """As in Kaldi, a path may back off before any word."""
    scores = {("<s>",)[: lm.order - 1]: 0.0}
    for word in [*words, "</s>"]:
        before, scores = scores, {}
        for history, score in before.items():
            for shorter in (history[n:] for n in range(len(history) + 1)):
                if (ngram := (*shorter, word)) in lm.ngrams:
                    after = ngram[len(ngram) == lm.order :]
                    scores[after] = max(score + lm.ngrams[ngram], scores.get(after, -np.inf))
                score += lm.backoffs.get(shorter, 0)
    return max(scores.values())


def frame_of(time):
    return round((time - STANDARD_FRAMING.boundary_time(1)) * 100) + 1 if time else 0


@pytest.mark.parametrize(("order", "exact"), [(1, True), (2, True), (3, True), (4, False)])
@pytest.mark.parametrize("spoken", [PHONES, ["a", "b"]])
@pytest.mark.parametrize("seed", range(3))
def test_tied_phones_decode_as_brute_force_does(order, exact, spoken, seed, monkeypatch):
    monkeypatch.setattr(hclg_beam, "MOST_EXACT_ARCS", 1000 * exact)
    random = np.random.default_rng([seed, order])
    inventory, priors = random_tree(random), random.normal(size=SIZE).astype(np.float32)
    lm = estimate_ngram(random.choice(spoken, (5, 6)).tolist(), spoken, order)
    posteriors, scores = 2 * random.normal(size=(6, SIZE)).astype(np.float32), {}
    for phones in (each for n in range(1, 7) for each in product(PHONES, repeat=n)):
        said = [phone for phone in phones if phone in spoken]
        if "sil" in spoken or "sil sil" not in " ".join(phones):
            for edges, score in timings(phones, posteriors - 0.5 * priors, inventory).items():
                weight = (exact_score if exact else backing_off_freely)(lm, said)
                weight += (len(phones) - len(said)) * math.log(0.1)
                scores[phones, edges[:-1]] = score + 1.5 * weight + len(phones)
    decoder = Decoder(inventory, lm, priors, DecodingWeights(9, 9, 9)).with_weights(
        DecodingWeights(1.5, -1, 0.5)
    )
    found = decoder.segments(posteriors, STANDARD_FRAMING)
    path = tuple(each.label for each in found), tuple(frame_of(each.start) for each in found)
    assert scores[path] == pytest.approx(max(scores.values()), abs=0.02)
    assert decoder.phones(posteriors) == list(path[0])
    assert decoder.segments(posteriors[:0], STANDARD_FRAMING) == []


def word_graph(inventory, lm):
    words = grammar(lm.entries(), {word: n for n, word in enumerate(LEXICON, 1)})
    return replace(compile_hclg(inventory, words, [*LEXICON.values()], PAUSE), words=["", *LEXICON])


def sentences(inventory, frames, said=()):
    """Each as a list of words and pauses, with their phones and costs."""
    yield said
    ways = [(word, *way) for word, own in LEXICON.items() for way in own.items()]
    for way in ways + [(None, ("sil",), 0)] * bool(not said or said[-1][0]):
        if (left := frames - inventory.fewest_frames([way[1]])) >= 0:
            yield from sentences(inventory, left, (*said, way))


def made_up(random, tied, order, frames=6):
    """A decoder with no pruning, and posteriors for it."""
    inventory = random_tree(random, tied)
    lm = kneser_ney([*random.choice([*LEXICON, "LACKING"], (6, 4)).tolist(), [*LEXICON]], order)
    priors, weights = random.normal(size=SIZE).astype(np.float32), DecodingWeights(0.8, -1, 0)
    decoder = WordDecoder(inventory, word_graph(inventory, lm), priors, weights, beam=100)
    return decoder, 3 * random.normal(size=(frames, SIZE)).astype(np.float32), inventory, lm, priors


def every_path(inventory, lm, emissions):
    """The score of each sequence of words with their times."""
    scores = {}
    for said in filter(None, sentences(inventory, len(emissions))):
        words = [word for word, _, _ in said if word]
        weight = backing_off_freely(lm, words) - sum(cost for *_, cost in said)
        weight += (len(words) + 1) * math.log(0.5)
        places = list(accumulate((len(way) for _, way, _ in said), initial=0))
        phones = [phone for _, way, _ in said for phone in way]
        for edges, score in timings(phones, emissions, inventory).items():
            spans = zip(said, places, places[1:], strict=False)
            path = tuple((word, edges[a], edges[b]) for (word, *_), a, b in spans if word)
            scores[path] = max(score + 0.8 * weight + len(words), scores.get(path, -np.inf))
    return scores


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(2))
def test_words_their_times_and_alternatives_are_those_of_brute_force(
    tied, order, seed, monkeypatch
):
    monkeypatch.setattr(hclg_beam, "FRAMES_APART", 1)
    decoder, emissions, inventory, lm, _ = made_up(
        np.random.default_rng([seed, order, tied]), tied, order
    )
    scores = every_path(inventory, lm, emissions)
    heard = decoder.hear([emissions[:2], emissions[2:]])
    found = decoder.spoken(heard, STANDARD_FRAMING).words
    path = tuple((each.label, frame_of(each.start), frame_of(each.end)) for each in found)
    assert scores[path] == pytest.approx(max(scores.values()), abs=0.02)
    by_words = {tuple(w for w, *_ in own): scores[own] for own in sorted(scores, key=scores.get)}
    listed = {
        tuple(words): len(words) - acoustic - 0.8 * language
        for words, acoustic, language in decoder.alternatives(heard.lattice, 10_000)
    }
    assert (np.diff([*listed.values()]) < 1e-4).all()
    best = sorted(by_words, key=by_words.get)[-20:]
    assert [*map(listed.get, best)] == pytest.approx([*map(by_words.get, best)], abs=0.02)
    said = [2, 2, 4, 1, 3]
    errors = (Levenshtein.distance([[*LEXICON][n - 1] for n in said], words) for words in listed)
    assert heard.lattice.fewest_errors(said, heard.lattice.words) == min(errors)


def test_a_lattice_has_the_states_of_every_frame_and_posteriors_that_sum_to_one():
    decoder, emissions, inventory, lm, priors = made_up(np.random.default_rng(0), True, 3, 40)
    lattice, weights = decoder.lattice([emissions]), DecodingWeights(2, 1, 0.7)
    arcs, times, labels = lattice.places(np.arange(len(lattice.words)))
    states = word_graph(inventory, lm).states(SIZE)[labels]
    summed = np.bincount(arcs, (0.7 * priors - emissions)[times, states], len(lattice.words))
    assert lattice.acoustic_costs(weights) == pytest.approx(summed, abs=1e-3)
    assert np.bincount(times, lattice.posteriors(lattice.costs(weights))[arcs]) == pytest.approx(1)


def test_smbr_has_the_gradient_of_the_accuracy_over_all_paths():
    decoder, emissions, inventory, lm, _ = made_up(random := np.random.default_rng(0), True, 2, 4)
    lattice, said = decoder.lattice([emissions]), random.integers(SIZE, size=4)
    states_of, scores = word_graph(inventory, lm).states(SIZE), torch.tensor(emissions / 3.0)

    def paths(node):
        arcs = range(*lattice.leaving[node : node + 2])
        return [[arc, *rest] for arc in arcs for rest in paths(lattice.targets[arc])] or [[]]

    states = np.array([states_of[lattice.labels_of(np.array(path))] for path in paths(0)])
    weights = scores.requires_grad_()[range(4), states].sum(1)
    weights = weights - torch.tensor([lattice.graph[path].sum() for path in paths(0)])
    expected = (weights.softmax(0) * torch.tensor(states == said).sum(1)).sum()
    expected.backward()
    found, gradient = expected_accuracy(lattice, states_of, emissions / 3.0, said)
    assert found == pytest.approx(expected.item(), abs=1e-4)
    assert gradient == pytest.approx(scores.grad.numpy(), abs=1e-4)
    assert np.abs(gradient).max() > 0.01


def test_a_long_recording_is_searched_in_windows_with_the_same_result(monkeypatch):
    decoder, emissions, *_ = made_up(np.random.default_rng(1), True, 3, 700)
    emissions -= emissions.max()
    whole, states = decoder.segments([emissions], STANDARD_FRAMING), decoder.states(emissions)[0]
    monkeypatch.setattr(hclg_beam, "WINDOW", 150)
    parts = decoder.segments(np.split(emissions, [10, 400, 401]), STANDARD_FRAMING)
    assert [w.label for w in parts.words] == [w.label for w in whole.words]
    assert (decoder.states(emissions)[0] == states).all()
    assert decoder.segments([], STANDARD_FRAMING)[:2] == ([], [])


@pytest.mark.parametrize("order", [1, 2, 4])
def test_rescoring_gives_every_path_the_second_models_cost(order, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    decoder, emissions, *_ = made_up(random := np.random.default_rng(order), True, 2)
    second = kneser_ney(random.choice([*LEXICON], (30, 5)).tolist(), order)
    (path := tmp_path / "second.arpa").write_text(format_entries(second.entries()))
    lm, lattice = HashedNGram(path), decoder.lattice([emissions])
    lm.beam, lm.width, words = 1000, 10_000, ["", *(word.lower() for word in LEXICON)]
    before = {tuple(own): costs for own, *costs in decoder.alternatives(lattice, 10_000)}
    decoder.choice = decoder.choice._replace(share=1)
    after = [*decoder.alternatives(rescored(lattice, words, lm, decoder.choice.weights), 10_000)]
    assert {tuple(each.words) for each in after} == before.keys()
    expected = [-exact_score(second, each.words) for each in after]
    assert [each.language_cost for each in after] == pytest.approx(expected, abs=1e-3)
    lm.beam, lm.width = 0, 1
    assert [*decoder.alternatives(rescored(lattice, words, lm, decoder.choice.weights), 1)]


def test_of_the_words_given_a_confidence_that_share_is_right():
    random = np.random.default_rng(0)
    posteriors = random.beta(2, 0.5, 20_000)
    right = random.random(len(posteriors)) < np.exp(-np.logaddexp(0, 1 - 0.6 * logit(posteriors)))
    grounds = evidence(posteriors, random.random(len(posteriors)))
    given = confidences(grounds[5000:], calibrated(grounds[:5000], right[:5000]))
    for level in (0.2, 0.5, 0.8):
        assert right[5000:][abs(given - level) < 0.05].mean() == pytest.approx(level, abs=0.05)


def test_kneser_ney_by_hand():
    lm = kneser_ney([["a", "b"], ["a", "b"], ["b"]], 2)
    # Too few counts for its own discounts. a and </s> follow one word each, and b follows two.
    unigram_b = (2 - 1) / 4 + (0.5 + 0.5 + 1) / 4 / 3
    assert math.exp(lm.log_probability([], "b")) == pytest.approx(unigram_b)
    assert math.exp(lm.log_probability(["a"], "b")) == pytest.approx(1 / 2 + unigram_b / 2)


@pytest.mark.parametrize("order", [1, 3, 4])
def test_kneser_ney_sums_to_one_after_every_history(order):
    random = np.random.default_rng(0)
    text = [[f"w{n % 60}" for n in random.zipf(1.4, random.integers(1, 9))] for _ in range(300)]
    lm = kneser_ney(text, order)
    words = [each[0] for each in lm.ngrams if len(each) == 1]
    for history in [(), ("w1", "never seen"), *list(lm.backoffs)[::20]]:
        assert sum(math.exp(lm.log_probability(history, w)) for w in words) == pytest.approx(1)


def test_descent_finds_the_bottom_of_a_valley_in_few_tries():
    axes = [range(10), range(-5, 5), [0, 1]]
    rates = descend(axes, (4.2, 0, 0), lambda p: (p[0] - 7) ** 2 + (p[1] + 2) ** 2 + p[2], 2)
    assert min(rates, key=rates.get) == (7, -2, 0)
    assert len(rates) < 15
