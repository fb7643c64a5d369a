"""Numbers, signs, abbreviations and stress."""

import pytest

from asrdnn.lexicon.cmudict import cmu_lexicon
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.pronouncer import Pronouncer
from asrdnn.lexicon.readings import in_language, readings
from asrdnn.lexicon.stress import stressed
from asrdnn.phones import CMU_PHONES

PHONES = ["sil", "spn", *CMU_PHONES]


@pytest.fixture(scope="module")
def english():
    return Pronouncer(cmu_lexicon(), PHONES, english=True)


@pytest.mark.parametrize(
    ("word", "first", "another"),
    [
        ("1984", "nineteen eighty four", "one nine eight four"),
        ("2005", "two thousand five", "twenty oh five"),
        ("1,105", "one thousand one hundred five", "a thousand one hundred and five"),
        ("$3.50", "three dollars and fifty cents", "three fifty"),
        ("£2m", "two million pounds", "two million"),
        ("21st", "twenty first", "the twenty first"),
        ("1990s", "nineteen nineties", "nineteen nineties"),
        ("0.25%", "zero point two five percent", "point two five percent"),
        ("3:45pm", "three forty five p. m.", "quarter to four p. m."),
        ("1½", "one and one half", "one and a half"),
        (
            "555-0123",
            "five hundred fifty five to zero one two three",
            "five five five oh one two three",
        ),
        ("5kg", "five kilograms", "five kilos"),
        ("viii", "eight", "the eighth"),
    ],
)
def test_readings(word, first, another):
    assert readings(word)[0] == first
    assert another in readings(word)


def test_other_languages_get_their_own_numbers_or_none():
    assert "neunzehn hundert vier und achtzig" in in_language("1984", "de")
    assert in_language("1984", "eu") == []


@pytest.mark.parametrize(
    ("text", "word", "said"),
    [
        ("the WHO said", "WHO", "double you h. oh"),
        ("two NGOs,", "NGOs", "n. g. o's"),
        ("for $5 million", "million", "million dollars"),
        ("it is (at -5).", "-5", "minus five"),
        ("up 50%, or so", "50%", "fifty percent"),
        ("all, i.e. both", "i.e.", "that is"),
        ("Prof. Smith", "Prof.", "professor"),
    ],
)
def test_a_word_keeps_its_spelling_and_is_offered_what_was_said(english, text, word, said):
    script = english.script(text)
    (unit,) = (n for n, owner in enumerate(script.owners) if script.words[owner] == word)
    phones = [phone for each in said.split() for phone in english.ways(each)[0]]
    assert phones in script.units[unit]
    assert word.lower() not in script.guesses


def test_training_gets_every_reading_and_a_reference_the_first():
    lexicon = Lexicon(
        {"cat": [["K", "AE", "T"]], "nine": [["N", "AY", "N"]], "eighth": [["EY", "TH"]]}
    )
    pronouncer = Pronouncer(lexicon)
    assert pronouncer.with_guesses(["9", "8"]).entries["9"] == [
        ["N", "AY", "N"],
        ["N", "AY", "N", "TH"],
    ]
    assert pronouncer.guesses == {"9": ["N", "AY", "N"], "8": ["EY", "T"]}


def test_another_language_gets_no_english_numbers():
    german = {"nein": "n ay n", "die": "d iy", "kind": "k ih n t", "nine": "n ay n"}
    pronouncer = Pronouncer(Lexicon({word: [way.split()] for word, way in german.items()}))
    assert pronouncer.ways("9") == [["spn"]]


@pytest.mark.parametrize(
    ("word", "phones"),
    [
        ("record", "r ah0 k ao1 r d"),
        ("Record", "R EH1 K ER0 D"),
        ("blorfination", "b l ao2 r f ah0 n ey1 sh ah0 n"),
    ],
)
def test_stress(word, phones):
    assert stressed(word, [each.rstrip("012") for each in phones.split()]) == phones.split()


def test_a_lexicon_keeps_its_labels_and_lends_their_style(english, tmp_path):
    (tmp_path / "own").write_text("cat  K AE2 T\ncat(2)  K AA1 T\n")
    both = Pronouncer(english.lexicon, PHONES, added=read_lexicon(tmp_path / "own"), english=True)
    script = both.script("above cat")
    assert script.labels == [[["AH0", "B", "AH1", "V"]], [["K", "AE2", "T"], ["K", "AA1", "T"]]]
    assert script.units[1] == [["k", "ae", "t"], ["k", "aa", "t"]]
