"""The `run.sh` and steps of format 1, which asked Python for a plan and for whole stages."""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import Experiment
from asrdnn.legacy.format1 import OldExperiment
from asrdnn.legacy.stages import INPUTS, steps_of, usual_folders
from asrdnn.legacy.upgrade import upgrade
from asrdnn.run.processes import RUN, is_alive, run_script
from asrdnn.run.recipe import Run
from asrdnn.steps.context import Context
from asrdnn.steps.job import Job

_LIFELINE = "ASRDNN_SUPERVISOR"


def _is_current(stage: str, experiment: Experiment) -> bool:
    try:
        jobs = [
            plan() for plan in steps_of(stage, Context.of(experiment), usual_folders(experiment))
        ]
    except AsrdnnError:
        return False
    return all(job.is_current(refresh=True) for job in jobs)


def _due(run: Run) -> list[int]:
    first, last = run.first, len(INPUTS) if run.last is None else run.last
    if first is None:
        stale = (n for n, stage in enumerate(INPUTS) if not _is_current(stage, run.experiment))
        first = next(stale, len(INPUTS))
    return [number for number in range(len(INPUTS)) if first <= number <= last]


def run_old_script(run: Run, script: Path, jobs: int) -> tuple[int, list[str]]:
    """Returns the exit status, and the lines that show the PERs."""
    if run.experiment.config.align.passes:
        raise AsrdnnError(f"{script} cannot realign: make a new copy of it with `asrdnn init`")
    if run.experiment.config.decode.word_lm:
        raise AsrdnnError(f"{script} cannot decode words: make a new copy of it with `asrdnn init`")
    with run.begun():
        due, folders = _due(run), usual_folders(run.experiment)
        variables = {f"ASRDNN_{stage.upper()}_DIR": str(path) for stage, path in folders.items()}
        variables |= {
            "ASRDNN_DUE": " ".join(map(str, due)) or "none",
            "ASRDNN_FIRST_STAGE": "" if run.first is None else f"{run.first:g}",
            "ASRDNN_FORCE": "" if run.first is None else "1",
            "ASRDNN_NJ": str(jobs),
            "ASRDNN_COMMAND": run.command,
            RUN: "format 1",
            _LIFELINE: f"{os.uname().nodename} {os.getpid()}",
        }
        return run.finish(run_script(script, [], variables) if due else 0)


def _end_with_supervisor() -> None:
    """Exit as soon as the process that called `run_old_script` is gone, even after `kill -9`."""
    host, _, number = os.environ.get(_LIFELINE, "").partition(" ")
    if host != os.uname().nodename:
        return  # started by hand, or on another machine by a scheduler

    def watch(supervisor: psutil.Process) -> None:
        while is_alive(supervisor):
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, args=(psutil.Process(int(number)),), daemon=True).start()


def old_stage(
    stage: str, config: Path, given: Sequence[Path], log: str | None
) -> list[Callable[[], Job]]:
    if stage not in INPUTS or len(given) < len(INPUTS[stage]):
        raise AsrdnnError(f"no stage {stage} takes {len(given)} folders")
    _end_with_supervisor()
    # Decoding and scoring may name the experiment once, for their input and their output.
    folders = dict(zip(INPUTS[stage], given, strict=False)) | {stage: given[-1]}
    number = list(INPUTS).index(stage)
    os.environ["ASRDNN_LOG"] = log or str(config.parent / "log" / f"{number}_{stage}.log")
    context = Context.load(str(config))
    if experiment := context.experiment:
        upgrade(experiment.work)
        old, new = OldExperiment(experiment).folders, usual_folders(experiment)
        folders = {name: new[name] if path == old[name] else path for name, path in folders.items()}
    return steps_of(stage, context, folders)
