import gzip
import math
import sys
from collections import Counter

import made
import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.lm.arpa import format_arpa, read_arpa
from asrdnn.lm.ngram import estimate_ngram

CLEAN = """\\data\\
ngram 1=4
ngram 2=2
ngram 3=1

\\1-grams:
-0.7\t</s>\t0
-99\t<s>\t-0.2
-0.4\ta\t-0.3
-0.5\tb\t0

\\2-grams:
-0.1\t<s> a\t-0.6
-0.2\ta b\t0

\\3-grams:
-0.05\t<s> a b

\\end\\
"""
CMU_PREAMBLE = "Beginning of data mark: \\data\\\nngram 1=nr\n\\1-grams:\np_1 wd_1 bo_wt_1\n\n"


def read(tmp_path, text, name="lm.arpa"):
    content = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_arpa(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (CLEAN, "lm.arpa.gz"),
        (CMU_PREAMBLE + CLEAN + "a remark\n", "lm"),
        ("\ufeff" + CLEAN.replace("\n", " \r\n").rstrip(), "lm"),
        (CLEAN.replace("\t0\n", "\n").replace("\t", "  "), "lm"),
        (CLEAN.replace("ngram 1=4", "ngram  1=    51").replace("-99", "-inf"), "lm"),
        (CLEAN.replace("<s>", "!ENTER").replace("</s>", "!EXIT"), "lm"),
        (CLEAN.replace("s>", "S>").replace("\\end", "\\4-grams:\n\\5-grams:\n\\end"), "lm"),
    ],
)
def test_files_as_other_tools_write_them(tmp_path, text, name):
    lm, clean = read(tmp_path, text, name), read(tmp_path, CLEAN)
    assert (lm.order, lm.ngrams, lm.backoffs) == (3, clean.ngrams, clean.backoffs)
    assert lm.log_probability(["<s>", "a"], "b") == pytest.approx(-0.05 * math.log(10))
    assert lm.log_probability(["<s>", "a"], "a") == pytest.approx(-1.3 * math.log(10))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.2\ta b", "-0,2\ta b", "line 14: expected a log probability, then a 2-gram"),
        ("-0.2\ta b\t0", "-0.2\ta", "line 14"),
        ("-0.2\ta b", "-0.2\ta b a", "line 14"),
        ("-0.4", "0.4", "line 9"),
        ("-0.3", "nan", "line 9"),
        ("\\1-grams:", "", r"line 7: expected \\1-grams:"),
        (
            "\\end",
            "\\5-grams:\n-1 a a a a a\n\\end",
            "line 20: a 5-gram, past the limit of order 4",
        ),
        ("\\end\\", "", "cut off"),
        ("\\data\\", "", "not an ARPA file"),
        ("\\data\\", "iARPA\n\\data\\", "compile-lm"),
        ("</s>", "c", "sentence marks"),
        ("-0.4", "".join(f"-5 w{n}\n" for n in range(10_000)) + "-0.4", "over words"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_file_is_refused(tmp_path, old, new, message):
    with pytest.raises(AsrdnnError, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_kaldis_file_opens_despite_its_wrong_header(reference):
    lm = read_arpa(reference / "lm" / "lm_phone_bg.arpa.gz")
    assert Counter(map(len, lm.ngrams)) == {1: 50, 2: 788}
    assert lm.log_probability([], "sil") == pytest.approx(-1.24867 * math.log(10))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_our_file_keeps_the_probabilities(tmp_path, order):
    lm = estimate_ngram([["a", "b", "a"], ["b"]], ["a", "b"], order)
    again = read(tmp_path, format_arpa(lm))
    assert again.order == order
    assert again.ngrams == pytest.approx(lm.ngrams, abs=1e-5)
    assert again.backoffs == pytest.approx(lm.backoffs, abs=1e-5)


def test_the_bigram_is_written_as_the_first_release_wrote_it():
    assert format_arpa(estimate_ngram([["a"]], ["a", "b"], 2)) == (
        "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-0.397940\t</s>\t0.000000\n"
        "-99.000000\t<s>\t-0.301030\n-0.397940\ta\t-0.301030\n-0.698970\tb\t0.000000\n\n"
        "\\2-grams:\n-0.154902\t<s> a\n-0.154902\ta </s>\n\n\\end\\\n"
    )


def test_language_models_need_no_slow_import():
    code = "import sys, asrdnn.lm.arpa; print({'numba', 'torch'} & set(sys.modules))"
    assert made.run([sys.executable, "-c", code]).stdout == "set()\n"
