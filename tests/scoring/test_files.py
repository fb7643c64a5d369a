import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.scoring.trn import score_files

REFERENCE = "a_1 sh iy hh ae d\na_2 y er\n"


def score(folder, hypothesis, name="hyp", reference=REFERENCE, fold=False):
    (folder / "ref").write_text(reference, "utf-8")
    (folder / name).write_text(hypothesis, "utf-8", newline="")
    return str(score_files(folder / "ref", folder / name, fold))


@pytest.mark.parametrize("fold", [False, True])
@pytest.mark.parametrize(
    ("hypothesis", "name"),
    [
        ("a_1 sh iy hh ae\na_2 y er\n", "hyp"),
        ("A_1 SH IY1 HH AE2\nA_2 Y ER0\n", "hyp"),
        ("\ufeff;; a remark\r\ny er(a_2)\r\nsh iy hh ae (a_1) \r\n", "hyp.trn"),
        ("<s> SH IY HH AE </s> (a_1 -4210)\nY ER (a_2 -977)", "from-sphinx"),
    ],
)
def test_spelling_and_layout_make_no_difference(tmp_path, caplog, hypothesis, name, fold):
    assert score(tmp_path, hypothesis, name, fold=fold).startswith("%PER 14.29 [ 1 / 7, 0 ins, 1 d")
    assert "warning" not in caplog.text


@pytest.mark.parametrize(
    ("said", "heard"), [("m ae1 m ae3 n iy4", "m ae2 m ae3 n iy4"), ("S i @ { e t", "s i @ { e t")]
)
def test_tones_and_sampas_capitals_are_sounds(tmp_path, said, heard):
    assert score(tmp_path, f"u {heard}", reference=f"u {said}").startswith("%PER 16.67")


def test_another_phone_set_gets_a_warning(tmp_path, caplog):
    score(tmp_path, "a_1 ʃ i h æ d\na_2 j ɝ\n")
    assert "share few symbols. 86% of the phones" in caplog.text


def test_silence_on_one_side_gets_a_warning(tmp_path, caplog):
    assert score(tmp_path, "a_1 sil sh iy hh ae d\na_2 y er\n").startswith("%PER 14.29")
    assert "sil is in" in caplog.text


@pytest.mark.parametrize(
    ("second", "message"),
    [("y er", "expected"), ("y (a_1)", "duplicate key"), ("{ y / w } (a_2)", "has alternatives")],
)
def test_a_faulty_trn_line_is_named(tmp_path, second, message):
    with pytest.raises(AsrdnnError, match=f"line 2: {message}"):
        score(tmp_path, f"sh (a_1)\n{second}\n", "hyp.trn")
