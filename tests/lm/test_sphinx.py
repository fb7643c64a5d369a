import math

import numpy as np
import pocketsphinx
import pytest

from asrdnn.lexicon.cmudict import completed
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.pronouncer import narrow_ways
from asrdnn.lm.ngram import NGram
from asrdnn.lm.sphinx import TRIE, pruned, read_trie, sphinx_file


def test_the_trigram_is_read_as_pocketsphinx_reads_it_and_sums_to_one_when_pruned():
    words, levels = read_trie(sphinx_file(TRIE))
    logarithms = pocketsphinx.LogMath()
    theirs = pocketsphinx.NGramModel(
        pocketsphinx.Config(lm=None), logarithms, str(sphinx_file(TRIE))
    )
    for level in levels:
        for row in [*range(0, len(level.value), 20_000), -1]:
            ngram = [words[n] for n in level.words[row]]
            expected = logarithms.log_to_ln(theirs.prob(ngram[::-1]))
            assert level.value[row] == pytest.approx(expected, abs=1e-3)
    lm = NGram({}, {})
    for level in pruned(words, levels, set(words) - {"and"}, 500, 3000):
        ngrams = [tuple(each) for each in np.array(words)[level.words].tolist()]
        lm.ngrams.update(zip(ngrams, level.value, strict=True))
        lm.backoffs.update(zip(ngrams, level.backoff, strict=True))
    kept = [each[0] for each in lm.ngrams if len(each) == 1]
    assert ("one", "of", "the") in lm.ngrams
    assert "and" not in kept
    for history in ([], ["<s>"], ["of"], ["one", "of"], ["<s>", "i"], ["the", "the"]):
        total = sum(math.exp(lm.log_probability(history, word)) for word in kept)
        assert total == pytest.approx(1, abs=1e-3)


def test_cmudict_completes_only_a_lexicon_that_agrees_with_it():
    english = {"cat": [["k", "ae", "t"]], "at": [["ae", "t"]], "act": [["ae", "t"]]}
    entries = completed(Lexicon(english)).entries
    assert entries.items() >= english.items()
    assert entries["tack"] == [["t", "ae", "k"]]
    german = Lexicon({"kind": [["k", "ih", "n", "t"]], "die": [["d", "iy"]]})
    assert completed(german) == german


def test_timits_closures_and_reduced_vowels_are_added_where_the_model_heard_them():
    ways = narrow_ways(["b", "ah", "t"], {"bcl", "tcl", "ax"})
    assert set(map(" ".join, ways)) == {
        f"bcl b {vowel} tcl{release}" for vowel in ("ah", "ax") for release in ("", " t")
    }
    assert narrow_ways(["b", "ah", "t"], {"ix"}) == [("b", "ah", "t")]
