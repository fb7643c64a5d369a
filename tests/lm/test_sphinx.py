import math

import pocketsphinx
import pytest

from asrdnn.lm.ngram import NGram
from asrdnn.lm.sphinx import TRIE, entries_of, pruned, read_trie, sphinx_file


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
    for ngram, value, backoff in entries_of(
        words, pruned(words, levels, set(words) - {"and"}, 500, 3000)
    ):
        lm.ngrams[ngram], lm.backoffs[ngram] = value, backoff
    kept = [each[0] for each in lm.ngrams if len(each) == 1]
    assert ("one", "of", "the") in lm.ngrams
    assert "and" not in kept
    for history in ([], ["<s>"], ["of"], ["one", "of"], ["<s>", "i"], ["the", "the"]):
        total = sum(math.exp(lm.log_probability(history, word)) for word in kept)
        assert total == pytest.approx(1, abs=1e-3)
