import math
from itertools import product

import numpy as np
import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.lm.ngram import estimate_ngram, for_phones

PHONES = ["sil", "ah", "iy", "k", "s"]


def model(symbols, order=3):
    symbols = symbols.split()
    sentences = np.random.default_rng(0).choice(symbols, (12, 7)).tolist()
    return estimate_ngram(sentences, symbols, order)


def chance(lm, history, *phones):
    return sum(math.exp(lm.log_probability(history, phone)) for phone in phones)


def assert_sums_to_one(lm, phones):
    for history in product(["<s>", *phones], phones, phones):
        for length in range(4):
            assert chance(lm, history[:length], *phones, "</s>") == pytest.approx(1)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_probabilities_sum_to_one(order):
    lm = estimate_ngram([["a", "b", "a", "a"], ["b", "b"], []], ["a", "b", "unseen"], order)
    assert lm.order == order
    assert_sums_to_one(lm, ["a", "b", "unseen"])


def test_witten_bell_by_hand():
    lm = estimate_ngram([["a", "b", "a"], ["a", "b", "b"]], ["a", "b"], 3)
    bigram = (1 + 3 * 4 / 11) / (3 + 3)  # b is seen three times, before three different symbols
    assert chance(lm, ["a", "b"], "a") == pytest.approx((1 + 2 * bigram) / (2 + 2))


@pytest.mark.parametrize("symbols", ["sil ah iy k s", "SIL AH IY K S", "h# AH0 IY1 K_B S"])
def test_spelling_makes_no_difference(symbols, caplog):
    fitted, expected = for_phones(model(symbols), PHONES, "sil"), model("sil ah iy k s")
    assert (fitted.ngrams, fitted.backoffs) == (expected.ngrams, expected.backoffs)
    assert not caplog.text


@pytest.mark.parametrize("order", [1, 2, 4])
def test_stressed_vowels_add_up(order):
    lm = model("AH0 AH1 IY1 IY2 K S", order)
    fitted = for_phones(lm, PHONES, "sil")
    assert chance(fitted, ["k"], "ah") == pytest.approx(chance(lm, ["K"], "AH0", "AH1"))
    joint = sum(chance(lm, [], each) * chance(lm, [each], "S") for each in ("AH0", "AH1"))
    assert chance(fitted, [], "ah") * chance(fitted, ["ah"], "s") == pytest.approx(joint)
    assert_sums_to_one(fitted, PHONES[1:])


def test_a_vowel_is_shared_among_its_stresses():
    lm = model("ah k")
    fitted = for_phones(lm, ["sil", "AH0", "AH1", "K"], "sil")
    assert chance(fitted, ["AH1"], "AH0") == pytest.approx(chance(lm, ["ah"], "ah") / 2)
    assert_sums_to_one(fitted, ["AH0", "AH1", "K"])


def test_lacking_phones_are_named_and_a_capital_may_be_another_sound(caplog):
    fitted = for_phones(model("a s t <unk>"), ["sil", "spn", "a", "s", "S", "t"], "sil")
    assert "S" not in fitted
    assert "<unk>" not in fitted
    assert caplog.text.endswith("will never be recognised: S\n")


@pytest.mark.parametrize(
    "symbols", ["the cat sat ah", "ə i k s ʃ", "ah iy k s " + " ".join(f"w{n}" for n in range(600))]
)
def test_words_and_other_phone_sets_are_refused(symbols):
    with pytest.raises(AsrdnnError, match="mine is over words or another phone set"):
        for_phones(model(symbols), PHONES, "sil", "mine")
