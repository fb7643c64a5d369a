"""`run.sh` itself."""

import json
import re
import shutil
import sys
from contextlib import nullcontext

import made
import pytest
from made import ROOT, recipe_command, run

from asrdnn.errors import TrainingDiverged
from asrdnn.experiment.directory import Experiment
from asrdnn.results.summaries import update_summaries

pytestmark = pytest.mark.usefixtures("warm")


def times(work):
    return {path: path.stat().st_mtime_ns for path in work.rglob("*") if path.is_file()}


def test_end_to_end_from_odd_paths_in_a_bare_environment(corpus, tmp_path):
    odd = tmp_path / "a b, 'c' \"d\" $HOME é"
    for name in ("conf", "local", "recipes", "steps"):
        shutil.copytree(ROOT / name, odd / "checkout" / name)
    for name in ("run.sh", "path.sh"):
        shutil.copy(ROOT / name, odd / "checkout")
    own, work = shutil.copytree(corpus, odd / "tones"), odd / "work"
    command = ["env", "-u", "USER", odd / "checkout/run.sh", *recipe_command(f"{own}/", work)[1:]]
    done = run([*command, "--nj", "3"], cwd=corpus, LC_ALL="C", **made.COLD)

    per = (work / "exp/e/decode_test/per").read_text().splitlines()
    assert re.fullmatch(r"%PER \d+\.\d\d \[ \d+ / \d+, \d+ ins, \d+ del, \d+ sub \]", per[0])
    assert float(per[0].split()[1]) < 15
    assert f"{per[0]}  {work}/exp/e/decode_test/per" in done.stdout
    assert per[0].split()[1] in (work / "RESULTS.md").read_text()
    assert (work / "report.html").exists()
    assert len(list((work / "exp/e/log").iterdir())) == 8
    assert "\r" not in done.stderr
    made_by = json.loads((work / "exp/e/records/finetune.json").read_text())["made_by"]
    assert "--nj 3" in made_by["command"]
    assert made_by["seed"] == 1
    assert "torch" in made_by["versions"]

    before = times(work / "store")
    assert run(command).stdout == done.stdout
    assert times(work / "store") == before


def test_stage_6_touches_nothing_earlier(work):
    before, per = times(work), (work / "exp/e/decode_test/per").read_bytes()
    done = run([ROOT / "run.sh", "--work", work, "--exp", "e", "--stage=6"])
    changed = {str(p.relative_to(work)) for p, t in times(work).items() if before.get(p, t) != t}
    assert re.findall(r"stage (\d),", done.stderr) == ["6", "7"]
    assert "exp/e/decode_test/ctm" in changed
    assert all(re.match(r"exp/e/.*(decod|score|lm)", name) for name in changed), changed
    assert (work / "exp/e/decode_test/per").read_bytes() == per


def test_stage_6_with_other_features_names_the_stage_to_start_from(work):
    config = (work / "exp/e/config.yaml").read_bytes()
    options = ["--work", work, "--exp", "e", "--stage", "6", "--set", "features.deltas=1"]
    assert "--stage 1" in run([ROOT / "run.sh", *options], 1).stderr
    assert (work / "exp/e/config.yaml").read_bytes() == config


def test_a_shared_stage_run_again_in_more_jobs_than_utterances_writes_the_same(work):
    options = ["--stage", "0", "--stop_stage", "3", "--nj", "99"]
    done = run([ROOT / "run.sh", "--work", work, "--exp", "e", *options])
    assert re.findall(r"stage (\d),", done.stderr) == list("0123")
    assert "%PER" in done.stdout


def test_a_per_is_withdrawn_when_its_settings_change(work):
    options = ["--work", work, "--exp", "e", "--set", "decode.lm_weights=2", "--stop-stage", "5"]
    assert run([ROOT / "run.sh", *options]).stdout == ""
    assert not (work / "exp/e/decode_test/per").exists()
    assert "needs stage 6" in (work / "RESULTS.md").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stage", "abc"], "--stage"),
        (["--stage", "99"], "--stage"),
        (["--stage", "3", "--stop-stage", "2"], "before"),
        (["--stage"], "requires an argument"),
        (["--exp", "--stage"], "needs a value"),
        (["--exp", "../x"], "cannot be a name"),
        (["--config", "smal"], "small"),
        (["--corpus", "nowhere"], "nowhere"),
        (["--corpus", "~nobody-here/x"], "no corpus at"),
        (["--set", "model.layer=2"], "model.layers"),
        (["--stage", "6"], "--stage 0"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    status = 2 if message in ("--stage", "before", "requires an argument", "needs a value") else 1
    done = run([ROOT / "run.sh", *options], status, cwd=tmp_path)
    assert message in done.stderr
    assert done.stderr.count("error:") == 1
    assert not list(tmp_path.iterdir())


def test_help_and_an_up_to_date_run_do_not_import_torch(work):
    update_summaries(work, "anew")
    for options in (["--help"], ["--work", work, "--exp", "e"]):
        imported = run([ROOT / "run.sh", *options], PYTHONPROFILEIMPORTTIME="1", **made.COLD).stderr
        assert re.search(r"\| +click\n", imported)
        assert not re.search(r"\| +(torch|numba|scipy|pandas)\n", imported)


def test_align_and_transcribe_import_neither_kaldiio_nor_pandas(trained, corpus, tmp_path):
    recording = shutil.copy(corpus / "TEST/DR1/MFFF0/SI21.WAV", tmp_path / "a.wav")
    (tmp_path / "a.txt").write_text("m aa s k")
    script = f"""
import sys
from asrdnn.cli.main import cli
for command in ("transcribe", "align"):
    cli.main([command, {str(trained.folder)!r}, {str(recording)!r}], standalone_mode=False)
import asrdnn.model.graph_sources, asrdnn.search.word_decoder  # for --words, and for tied states
print("loaded:", sorted({{"torch", "kaldiio", "pandas"}} & sys.modules.keys()))
"""
    assert "loaded: ['torch']" in run([sys.executable, "-c", script], cwd=tmp_path).stdout


def test_a_failed_slurm_job_fails_its_stage_and_names_its_log(work, tmp_path):
    (tmp_path / "srun").write_text('#!/bin/sh\necho "srun $*" >&2\nexit 7\n')
    (tmp_path / "srun").chmod(0o755)
    done = run(
        [ROOT / "run.sh", "--work", work, "--exp", "e", "--stage", "6"],
        7,
        PATH=f"{tmp_path}:{made.environment()['PATH']}",
        ASRDNN_TRAIN_CMD="slurm --mem=1G",
    )
    assert "--mem=1G" in done.stderr
    assert f"{work}/exp/e/log/6_decode.log" in done.stderr


def test_two_gloo_processes_train_one_model(corpus, tmp_path):
    made.run_stages(corpus, tmp_path, *made.CONVOLUTIONAL, "finetune.max_epochs=12", last=4)
    options = "--nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    done = run(
        [ROOT / "run.sh", "--work", tmp_path, "--exp", "e", "--stop-stage", "5"],
        ASRDNN_TORCHRUN_OPTIONS=f"{options} --local-addr=127.0.0.1",
    )
    assert "2 processes" in done.stderr
    assert done.stderr.count("epoch 1/12") == 1
    assert made.per(made.decode_again(tmp_path / "exp/e")) < 30


@pytest.mark.parametrize("epochs", [5, 6])
def test_a_hopeless_per_is_an_error_or_after_few_epochs_a_warning(work, caplog, epochs):
    experiment = Experiment.open(work / "exp/e")
    (experiment.folder / "epochs.csv").write_text("header\n" + "row\n" * epochs)
    options = ("--set", "decode.insertion_penalties=-1e9", "--set", "data.scoring=plain")
    folders = (experiment.folder, experiment.data / "dev", work / "tuned")
    refused = pytest.raises(TrainingDiverged, match=r"learned nothing: its best PER is \d{3}\.\d%")
    with refused if epochs > 5 else nullcontext():
        made.run_step("tune", "--update-model", *options, *folders)
    assert ("learned nothing" in caplog.text) == (epochs == 5)
