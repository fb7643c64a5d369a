"""Kills, Ctrl-C, a full disk, and runs that meet each other."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import made
import psutil
import pytest
from made import ROOT, recipe_command, run

pytestmark = pytest.mark.usefixtures("warm")

LONG = ["pretrain.first_epochs=30", "finetune.max_epochs=40", "finetune.patience=40"]


@contextmanager
def started(command):
    with subprocess.Popen(
        command,
        env=made.environment(**made.COLD),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, text):
    assert any(text in line for line in process.stderr), f"never said {text}"


def outcome(work):
    names = ("model.safetensors", "epochs.csv", "decode_dev/per", "decode_test/per")
    return [(work / "exp/e" / name).read_bytes() for name in names]


def leftovers(work):
    return [*filter(os.path.isdir, work.rglob("*.partial")), *work.rglob("*.checkpoint")]


def killed(command, text, delay):
    """Whether the run was still going, that long after it said `text`, when it was killed."""
    with started(command) as process:
        wait_for(process, text)
        time.sleep(delay)
        return process.poll() is None


def test_killed_runs_end_as_one_never_stopped(corpus, tmp_path, caplog):
    whole, work = made.run_stages(corpus, tmp_path / "whole", *LONG).work, tmp_path / "killed"
    command = recipe_command(corpus, work, *made.as_options(LONG))
    for place in ("train: ", "epoch 5/30", "epoch 5/40"):
        assert killed(command, place, 0)
    made.run_stages(corpus, work, *LONG)
    assert "going on from the checkpoint" in caplog.text
    assert outcome(work) == outcome(whole)
    assert not leftovers(work)


@made.SLOW
def test_so_do_runs_that_are_killed_at_four_moments_in_each_stage(corpus, tmp_path):
    whole, work = tmp_path / "whole", tmp_path / "killed"
    with started(recipe_command(corpus, whole, *made.as_options(LONG))) as process:
        starts = [time.monotonic() for line in process.stderr if " stage " in line]
        starts.append(time.monotonic())
        assert process.wait() == 0
    command = recipe_command(corpus, work, *made.as_options(LONG))
    for stage in range(8):
        only = [*command, "--stage", str(stage), "--stop-stage", str(stage)]
        for moment in range(4):
            delay = (starts[stage + 1] - starts[stage]) * moment / 4
            while not killed(only, f"stage {stage},", delay):  # the machine is less busy now
                delay /= 2
        run(only)
    assert outcome(work) == outcome(whole)
    assert not leftovers(work)


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill", "kill -9 of the top process alone"])
def test_a_second_run_is_told_who_holds_it_and_a_stop_ends_every_child(work, stop):
    command = [ROOT / "run.sh", "--work", work, "--exp", "e"]
    endless = made.as_options(["finetune.max_epochs=99999", "finetune.patience=99999"])
    with started([*command, *endless]) as process:
        wait_for(process, "/99999:")
        assert f"in use by process {process.pid}" in run(command, 1).stderr
        children = psutil.Process(process.pid).children(recursive=True)
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.send_signal(signal.SIGTERM if stop == "kill" else signal.SIGKILL)
        said = process.stderr.read()  # ends when the last child has closed it
        assert process.wait() == (-9 if "-9" in stop else 130)
    assert children
    assert "Traceback" not in said
    assert said.count("run the same command again") == ("-9" not in stop)
    assert not (work / "exp/e/decode_test/per").exists()
    run([*command, "--stop-stage", "4"])


def test_a_write_that_fails_is_one_message_and_the_run_goes_on_later(corpus, tmp_path):
    command = recipe_command(corpus, tmp_path, "--nj", "1", "--stop-stage", "1")
    done = run(["bash", "-c", 'ulimit -f 200; exec "$@"', "-", *command], 1, **made.COLD)
    assert done.stderr.count("error:") == 1
    assert "run the same command again" in done.stderr
    assert not list(tmp_path.rglob("feats.ark"))
    again = run(command).stderr
    assert "up to date: prepare_data.sh" in again
    assert "up to date: make_features.sh" not in again


def test_a_read_only_work_directory_is_one_message(corpus, tmp_path, program):
    tmp_path.chmod(0o555)
    command = recipe_command(corpus, tmp_path)
    if os.geteuid() == 0:  # who may write anywhere, unless that is given up
        command = [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all", *command]
    said = run(command, 1, **made.COLD).stderr
    assert said.count("error:") == 1
    assert "Change its permissions" in said


@made.SLOW
def test_two_experiments_started_together_share_their_first_stages(corpus, tmp_path):
    first = recipe_command(corpus, tmp_path, "--nj", "1")
    with started([*first, "--exp", "other", "--set", "finetune.dropout=0"]) as other:
        run(first)
        said = other.stderr.read()
        assert other.wait() == 0, said
    assert len(list((tmp_path / "store").iterdir())) == 4
    table = (tmp_path / "RESULTS.md").read_text()
    assert "| e " in table
    assert "| other " in table
    assert "needs" not in table
