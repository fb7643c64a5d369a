"""Words through the recipe's steps, on a corpus in which each phone is a tone."""

import shutil

import made
import pytest

from asrdnn.kaldi.tables import read_token_table


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    corpus = made.make_folder(tmp_path_factory.mktemp("words") / "tones")
    return made.run_stages(corpus, tmp_path_factory.mktemp("work"), "decode.word_lm=auto")


def first_line(path):
    return path.read_text().splitlines()[0]


def test_the_recipe_gives_words_and_a_wer(spoken):
    out = spoken.folder / "decode_test"
    assert read_token_table(out / "hyp_words.txt") == read_token_table(spoken.data / "test/words")
    assert first_line(out / "wer") == "%WER 0.00 [ 0 / 12, 0 ins, 0 del, 0 sub ]"


def test_run_sh_redoes_only_decoding_for_another_language_model(spoken, tmp_path):
    work = shutil.copytree(spoken.work, tmp_path / "work")
    (tmp_path / "text").write_text("Mask, seem; key!\ncalm ask\n")
    made.run_step("make-word-lm", "--order", 2, tmp_path / "text", tmp_path)
    options = ["--work", work, "--exp", "e", "--set", f"decode.word_lm={tmp_path}/words.arpa"]
    done = made.run([made.ROOT / "run.sh", *options])
    assert "test %WER 0.00 [ 0 / 12," in done.stdout
    assert "up to date: finetune.sh" in done.stderr
    assert "compiling a graph of 5 words" in done.stderr
