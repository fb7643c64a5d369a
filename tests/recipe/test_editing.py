"""The examples of docs/editing.md, run as they are printed, and other edits of run.sh."""

import os
import re
import shutil
from pathlib import Path

import made
import pytest
from made import ROOT, run

from asrdnn.layout import RECIPE_PARTS, copy_recipe

pytestmark = pytest.mark.usefixtures("warm")


def clone(folder):
    for name in RECIPE_PARTS:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)


def init(folder):
    made.asrdnn("init", folder)


def make_the_defaults_tiny(recipe, corpus):
    shutil.copytree(corpus, recipe / "corpora/demo")
    text = (recipe / "conf/small.yaml").read_text()
    settings = [*made.TINY, "pretrain.method=none"]
    for section, name, value in (re.split("[.=]", each, maxsplit=2) for each in settings):
        text = re.sub(rf"(?s)(\n{section}:.*?\n  {name}:)[^\n]*", rf"\1 {value}", text, count=1)
    (recipe / "conf/small.yaml").write_text(text)


def follow_the_page(recipe):
    """What each block of commands said on standard error, under the heading that it follows."""
    said, script = {}, recipe / "run.sh"
    path = f"{Path(made.PYTHON).parent}:{os.environ['PATH']}"
    for section in (ROOT / "docs/editing.md").read_text().split("\n## "):
        heading = section.partition("\n")[0]
        for block in re.findall(r"```sh\n(.*?)```", section, re.S):
            if block.startswith("# Add this at the end"):
                script.write_text(script.read_text() + block)
            elif place := re.match(r"# Add this before (stage \d) ", block):
                line = f"if {place[1]} "
                script.write_text(script.read_text().replace(line, block + line))
            else:
                done = run(["bash", "-e", "-c", block], cwd=recipe, PATH=path)
                said[heading] = said.get(heading, "") + done.stderr
    return said


@pytest.mark.parametrize("make", [init, pytest.param(clone, marks=made.SLOW)])
def test_every_example_of_the_page(make, corpus, tmp_path):
    make(tmp_path)
    make_the_defaults_tiny(tmp_path, corpus)
    said = follow_the_page(tmp_path)

    def per(folder):
        return float((tmp_path / folder / "per").read_text().split()[1])

    assert re.findall(r"stage ([\d.]+),", said["Add a stage"]) == ["8"]
    assert " aa\n" in (tmp_path / "exp/mine/phone_counts").read_text()
    assert len((tmp_path / "my/few_feats/feats.scp").read_text().splitlines()) == 3
    assert per("my/evaluation") < 15
    assert "3 utterances" in (tmp_path / "exp/mine/decode_few/per").read_text()
    assert "up to date: finetune.sh" in said["Use another language model"]
    assert "of order 3" in (tmp_path / "exp/mine/decode_test/per").read_text()
    assert "training speakers choose the epoch" in said["Use your own alignments"]
    assert per("exp/own-ali/decode_test") < 15
    assert "and its output layer" in said["Start from a trained model"]
    record = (tmp_path / "exp/further/records/finetune.json").read_text()
    assert "flat_ali/train/ali.ark" in record
    assert per("exp/further/decode_test") < 15
    assert len((tmp_path / "exp/subset/feats/train/feats.scp").read_text().splitlines()) == 12
    assert "warning" not in said["Change the data"]


def edited(tmp_path, *replacements):
    copy_recipe(tmp_path / "recipe")
    script = tmp_path / "recipe/run.sh"
    for old, new in replacements:
        assert old in script.read_text()
        script.write_text(script.read_text().replace(old, new))
    return script


def test_stages_may_be_renumbered(work, tmp_path):
    script = edited(tmp_path, ("stage 7 ", "stage 20 "), ("stage 6 ", "stage 10.5 "))
    options = [script, "--work", work, "--exp", "e"]
    assert "10.5  decode" in run([script, "--help"]).stdout
    assert "%PER" in run([*options, "--stage", "11"]).stdout
    refusal = run([*options, "--stage", "20", "--set", "decode.lm_order=3"], 1).stderr
    assert "--stage 10.5" in refusal
    assert (work / "exp/e/decode_test/per").exists()
    assert "needs" not in (work / "RESULTS.md").read_text()


def test_a_stage_of_ones_own_may_wait_for_its_jobs_and_may_fail(work, tmp_path):
    block = 'if stage 0.5 "mine"; then sleep 0 & wait; cd /; bash -c "exit 9"; fi\nif stage 1 '
    done = run([edited(tmp_path, ("if stage 1 ", block)), "--work", work, "--exp", "e"], 9)
    assert "stage 1," not in done.stderr


def test_a_stage_of_ones_own_does_not_start_on_stale_results(work, tmp_path):
    script = edited(tmp_path, ("if stage 7 ", 'if stage 6.5 "own"; then echo ran; fi\nif stage 7 '))
    options = ["--stage", "6.5", "--stop-stage", "6.5", "--set", "finetune.dropout=0"]
    done = run([script, "--work", work, "--exp", "e", *options], 1)
    assert "--stage 5" in done.stderr
    assert not done.stdout
    assert made.due(work) is None


def test_a_run_that_ends_with_no_per_says_why_and_fails(work, tmp_path):
    block = 'echo >>"$feats/train/utt2spk"\nif stage 7 '
    done = run([edited(tmp_path, ("if stage 7 ", block)), "--work", work, "--exp", "e"], 1)
    assert "utt2spk was changed" in done.stderr
    assert "%PER" not in done.stdout
