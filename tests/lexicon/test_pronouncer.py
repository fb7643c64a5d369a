"""Words in a model's phones."""

from asrdnn.lexicon.cmudict import completed
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.pronouncer import Pronouncer, narrow_ways

PHONES = ["sil", "spn", "k", "ae", "t", "b"]


def test_an_added_lexicon_may_have_another_case_and_htks_pauses():
    own = Lexicon({"cat": [["K", "AE", "T"]], "tab": [["T", "AE", "T"]]})
    added = Lexicon({"tab": [["t", "ae1", "b", "sp"]], "tash": [["t", "ae1", "sh"]]})
    pronouncer = Pronouncer(own, PHONES, added=added)
    script = pronouncer.script("Cat, tab, tash.")
    assert script.units == [[["k", "ae", "t"]], [["t", "ae", "b"]], [["t", "ae", "spn"]]]
    assert list(script.guesses) == ["tash"]
    assert pronouncer.recognisable("TAB") == [(["t", "ae", "b"], ["t", "ae1", "b", "sp"])]
    assert pronouncer.recognisable("tash") == pronouncer.recognisable("[cough]") == []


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
