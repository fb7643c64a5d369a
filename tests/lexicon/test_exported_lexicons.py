"""An export holds the lexicon that the user gave, and not the words of their transcripts."""

import shutil

import pytest

from asrdnn.lexicon.entries import Lexicon, Origin
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.pronouncer import Pronouncer
from asrdnn.recognition.export import export_model

GIVEN = Lexicon({"mask": [["m", "aa", "s", "k"]], "seem": [["s", "iy", "m"]]})
GUESSED = Pronouncer(GIVEN).with_guesses(["sam", "[ann_laughs]"])


@pytest.fixture
def exported(trained, tmp_path):
    def export(lexicon):
        model = shutil.copytree(trained.folder, tmp_path / "exp/e")
        (model / "lexicon.txt").write_text(lexicon)
        export_model(model, tmp_path / "out")
        return (tmp_path / "out/lexicon.txt").read_text()

    return export


def test_guesses_stay_behind_and_are_made_again(exported, tmp_path):
    assert exported(GUESSED.text()) == GIVEN.text()
    again = Pronouncer(read_lexicon(tmp_path / "out/lexicon.txt"))
    assert again.ways("sam") == GUESSED.entries["sam"] == [["s", "aa", "m"]]


def test_so_do_the_unmarked_guesses_of_an_earlier_release(exported, tmp_path):
    unmarked = Lexicon(GUESSED.entries).text()
    (tmp_path / "data/lang").mkdir(parents=True)
    (tmp_path / "data/lang/lexicon.txt").write_text(unmarked)
    (tmp_path / "data/missing_words.txt").write_text("sam 3\n")
    assert exported(unmarked) == GIVEN.text()


def test_words_from_tiers_stay_behind_beside_a_given_lexicon(exported):
    assert exported(GIVEN.with_corpus_words({"kim": [["k"]]}, Origin.HEARD).text()) == GIVEN.text()


def test_words_from_tiers_are_announced_where_there_is_no_other_lexicon(exported, caplog):
    heard = Lexicon({}).with_corpus_words(GIVEN.entries, Origin.HEARD).text()
    assert exported(heard) == heard
    assert "holds the words of the training transcripts" in caplog.text
