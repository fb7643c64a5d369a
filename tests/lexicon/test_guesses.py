"""Pronunciations guessed from a lexicon."""

import random

import numpy as np
import pocketsphinx
import pytest
from rapidfuzz.distance import Levenshtein

from asrdnn.lexicon import guesses
from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.guesses import guesses_text
from asrdnn.lexicon.pronouncer import Pronouncer
from asrdnn.lm.kneser_ney import BEGIN, END, KneserNey

SYLLABLES = {"ка": "k a", "ки": "kʲ i", "мо": "m o", "ми": "mʲ i", "ща": "ʃ t͡ʃ a", "ль": "lʲ"}
SYLLABLES |= {"ла": "l a", "ко": "k o"}


def guessed(lexicon, words):
    pronouncer = Pronouncer(lexicon)
    pronouncer.with_guesses(words)
    return pronouncer.guesses


def invented_words(count):
    """A language with a silent letter, a letter for two phones, and a rule of context."""
    choose = random.Random(0).choices
    words = [choose(list(SYLLABLES), k=2 + n % 3) for n in range(count)]
    return {"".join(word): " ".join(map(SYLLABLES.get, word)).split() for word in words}


def test_forty_words_in_another_script_teach_its_rules():
    words = list(invented_words(100).items())
    lexicon = Lexicon({word: [phones] for word, phones in words[:40]})
    assert guessed(lexicon, dict(words)) == dict(words[40:])


@pytest.mark.parametrize("entries", [{}, {"a": [["AH"]]}, {"x": [["EH", "K", "S"] * 3]}])
def test_a_lexicon_too_small_to_learn_from_gives_the_noise_phone(entries):
    assert guessed(Lexicon(entries), ["dog"]) == {"dog": ["spn"]}


def test_nothing_is_learned_for_known_words_noises_and_signs(monkeypatch):
    monkeypatch.delattr(guesses, "learned_once")
    lexicon = Lexicon({"cat": [["K", "AE", "T"]], "<unk>": [["SPN"]]})
    found = guessed(lexicon, lexicon.words("cat [cough] 3.5 & 2nd"))
    assert found == {key: ["SPN"] for key in ("[cough]", "3.5", "&", "2nd")}


def test_a_large_lexicon_is_learned_once_and_a_damaged_cache_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(guesses, "LARGE", 10)
    words = list(invented_words(60).items())
    lexicon = Lexicon({word: [phones] for word, phones in words[:40]})
    guessed(lexicon, dict(words))
    (cached,) = tmp_path.glob("asrdnn/graphones/*/*.safetensors")
    cached.write_bytes(cached.read_bytes()[:-9])
    assert guessed(lexicon, dict(words)) == dict(words[40:])
    monkeypatch.setattr(guesses.GraphoneModel, "learn", pytest.fail)
    assert guessed(lexicon, dict(words)) == dict(words[40:])


def test_the_quick_reader_of_cmudict_agrees_with_its_package():
    theirs, entries = pocketsphinx.Decoder(lm=None, loglevel="FATAL"), cmu_lexicon().entries
    assert len(entries) > 120_000
    for word in [*list(entries)[::50], "read"]:
        ways = map(theirs.lookup_word, [word, *(f"{word}({n})" for n in range(2, 6))])
        assert list(map(" ".join, entries[word])) == list(dict.fromkeys(filter(None, ways)))


def test_the_list_of_guesses_can_be_added_to_the_lexicon(tmp_path):
    path = tmp_path / "lexicon.txt"
    path.write_text("cat 0.9 K AE1 T\ntab 1.0 T AE1 B\n")
    found = guessed(read_lexicon(path), ["bat", "[cough]"])
    path.write_text(path.read_text() + guesses_text(found))
    assert guesses_text(found) == "bat\tB AE T\n"
    assert read_lexicon(path).entries["bat"] == [["B", "AE", "T"]]


def test_the_probabilities_after_any_history_sum_to_one():
    model = KneserNey.estimate(
        np.array([BEGIN, 2, 3, 2, END, BEGIN, 3, 3, 2, 4, END, BEGIN, 2, 3, END]), 3
    )
    state = model.start()
    for token in (2, 3, 4, 4, 2):
        scores, following = model.step(np.repeat(state, 5, 0), np.arange(5))
        assert np.exp(scores).sum() == pytest.approx(1)
        state = following[[token]]


def test_held_out_english_words_have_a_phone_error_under_a_tenth(test_data):
    entries = dict(read_lexicon(test_data / "lm/lexicon.txt").entries)
    held_out = {word: entries.pop(word) for word in list(entries)[::300]}
    found = guessed(Lexicon(entries), held_out)
    errors = sum(Levenshtein.distance(found[word], ways[0]) for word, ways in held_out.items())
    assert errors / sum(len(ways[0]) for ways in held_out.values()) < 0.1
