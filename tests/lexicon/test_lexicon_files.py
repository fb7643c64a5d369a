"""Lexicons as other tools, dictionaries and spreadsheets write them."""

import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.files import read_lexicon

THE_CAT = {"the": [["DH", "AH"], ["DH", "IY"]], "cat": [["K", "AE", "T"]]}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "lexicon").write_bytes(text.encode())
        return read_lexicon(tmp_path / "lexicon")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "THE 1 DH AH0\nTHE 2 DH IY0\nCAT 1 K AE1 T\n",
        "the\tDT\tDH AH\nthe\tDT\tDH IY\ncat\tNN\tK AE T\n",
        "the det DH AH\nthe det DH IY\ncat noun K AE T\n",
        "the DH AH (det)\nthe DH IY (det)\ncat K AE T (n)\n",
        "the\tDH AH\tarticle\nthe\tDH IY\tarticle\ncat\tK AE T\tanimal\n",
        "the 0,2 DH IY\nthe 0,8 DH AH\ncat 1 K AE T\n",
        "the 12 DH IY\nthe 340 DH AH\ncat 7 K AE T\n",
        "the\t0.2\t0.1\t1.0\t1.0\tDH IY\nthe\t0.99\t0.1\t1.0\t1.0\tDH AH\ncat\tK AE T\n",
        "the DH AH # Weak\nthe DH IY ; before a vowel\ncat K AE T // pet\n",
        "the DH . AH\nthe DH - IY\ncat K AE.T\n",
        "THE [the] DH AH\nTHE [the] DH IY\nCAT [] K AE T\n",
        "word,pronunciation\r\nthe,DH AH\r\nthe,DH IY\r\n,\r\ncat,K AE T\r\n",
        '"the";"DH AH"\n"the";"DH IY"\n"cat";"K AE T"\n',
        "the,DH AH\nthe,DH IY\ncat\tK AE T\n",
        '"the"\t"DH AH"\n"the"\t"DH IY"\n"cat"\t"K AE T"\n',
        "sep=,\nPhones,Note,Word\nDH AH,weak form,the\nDH IY,,the\nK AE T,a pet,cat\n",
        "Mine\nword\tpron\tcount\nthe\tDH IY\t2\nthe\tDH AH\t9\ncat\tK AE T\t4\n",
        "word pronunciation\nthe DH AH\nthe DH IY\ncat K AE T\n",
        "the\tDH AH, DH IY\ncat\tK AE T\n",
        "My lexicon\nthe DH AH\nthe DH IY\ncat K AE T\n",
        "Field notes, second trip\nExported 2024-03-01\n\nthe DH AH\nthe DH IY\ncat K AE T\n",
        "Lexicon,\nthe,DH AH\nthe,DH IY\ncat,K AE T\n",
        "Wort;Aussprache\nthe;DH AH\nthe;DH IY\ncat;K AE T\n",
        "the;0,2;DH IY\nthe;0,8;DH AH\ncat;1,0;K AE T\n",
        ",the,DH AH\n,the,DH IY\n,cat,K AE T\n",
        "Note,Word,Phones\nweak,the,DH AH\n,the,DH IY\n,cat,K AE T\n",
        "the|DH AH\nthe|DH IY\ncat|K AE T\n",
        "the\tDH\tAH\nthe\tDH\tIY\ncat\tK\tAE\tT\n",
        "the,the article,DH AH\nthe,before a vowel,DH IY\ncat,a small pet,K AE T\n",
    ],
)
def test_other_columns_do_not_become_phones(read, text):
    assert read(text).entries == THE_CAT


@pytest.mark.parametrize(
    "text",
    [
        "tu\t/tu/, /tə/\nchalk\t/ˈt͡ʃɔːk/\n",
        "tu,tu,you\ntu,tə,you\nchalk,t͡ʃɔːk,craie\n",
        "tu;you there;tu\ntu;you;tə\nchalk;soft white rock;t͡ʃɔːk\n",
        "Field notes,,\ntu,tu,you\ntu,tə,you\nchalk,t͡ʃɔːk,craie\n",
        "Mot\tPrononciation\ntu\ttu\ntu\ttə\nchalk\tt͡ʃɔːk\n",
        "tu [tu]\ntu [tə]\nchalk [ˈt͡ʃɔːk]\n",
        "tu\ttu\ntu\ttə\nchalk\tt͡ʃɔːk\n",
        "tu\tt u\ntu\ttə\nchalk\tt͡ʃɔːk\n",
        "tu\t/t u/\ntu\t/t ə/\nchalk\t/t͡ʃ ɔː k/\n",
    ],
)
def test_ipa_without_spaces_is_split(read, text):
    assert read(text).entries == {"tu": [["t", "u"], ["t", "ə"]], "chalk": [["t͡ʃ", "ɔː", "k"]]}


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_digit_is_a_phone_where_there_is_no_column_of_numbers(read, gap):
    assert read(f"în{gap}1 n\nmână{gap}m 1 n @\n").entries["în"] == [["1", "n"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat K AE T\ndog\n", "line 2: expected a word"),
        ("cat K AE T\nrun verb R AH N\n", "line 2: verb seems to be a part of speech"),
        ("cat\tK AE T\tk a t\n", "line 1: it is not clear which column"),
        ("K AE T\tcat\nD AO G\tdog\n", "line 1: the phones seem to come before the word"),
        ("cat,K AE T\n,D AO G\ndo,D UW\n", "line 2: expected a word"),
        ("gato,gato,cat\nmesa,mesa,table\n", "line 1: it is not clear which column"),
        ("cat,kæt,gato\ndog,,perro\nfish,fɪʃ,pez\n", "line 2: expected a word"),
        ("cat\t0.5\tK AE T\ndog\t0.5\t\n", "line 2: expected a word"),
        (";;; nothing\n", "empty"),
        ("word,phones\n", "empty"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(read, text, message):
    with pytest.raises(AsrdnnError, match=message):
        read(text)


def test_a_title_is_named_and_an_odd_first_entry_is_no_title(read, caplog):
    assert list(read("<noise> NOISE\noh OW\ncat K AE T\n").entries) == ["<noise>", "oh", "cat"]
    assert list(read("Mesa mesa\npero peɾo\n").entries) == ["mesa", "pero"]
    assert not caplog.text
    read("My lexicon\ncat K AE T\n")
    assert "line 1: read as a title, and not an entry: My lexicon" in caplog.text


def test_excels_unicode_text_is_read(tmp_path):
    (tmp_path / "lexicon").write_text("word\tipa\r\nshe\tʃ iː\r\n", "utf-16")
    assert read_lexicon(tmp_path / "lexicon").entries == {"she": [["ʃ", "iː"]]}


def test_spellings_that_only_case_tells_apart_survive_being_written(read):
    lexicon = read("Weg\tv eː k\nweg\tv ɛ k\nHaus\th a ʊ s\n")
    assert list(lexicon.entries) == ["Weg", "weg", "haus"]
    assert read(lexicon.text()) == lexicon


def test_a_quoted_gloss_may_run_over_several_lines(tmp_path):
    text = 'word,ipa,gloss\nka,k a,fire\nti,t i,"water,\nor rain"\nnu,n u,you\nma,m a,no\n'
    (tmp_path / "words.csv").write_text(text)
    entries = read_lexicon(tmp_path / "words.csv").entries
    assert entries == {word: [list(word)] for word in ("ka", "ti", "nu", "ma")}
