"""The process beside `run.sh`. It holds the experiment's lock, and no step outlives the script.

`steps/begin.sh` starts it with two pipes. It sends the script's variables down one, and reads the
script's exit status from the other.
"""

import os
import select
import signal
import threading
import uuid
from contextlib import suppress
from importlib import import_module

import psutil

from asrdnn.experiment.script import running_script
from asrdnn.run.processes import RUN, is_alive, processes_of, stop
from asrdnn.run.recipe import Run

_FROM_SHELL, _TO_SHELL = 18, 19
_POLL_SECONDS = 0.1
INTERRUPTED = 128 + signal.SIGINT


def _shell_variables(run: Run, jobs: int) -> dict[str, object]:
    experiment = run.experiment
    folders = {
        name: getattr(experiment, name) for name in ("data", "feats", "cmvn", "ali", "stack")
    }
    first = "" if run.first is None else f"{run.first:g}"
    return folders | {
        "exp": experiment.folder,
        "nj": jobs,
        "passes": experiment.config.align.passes,
        "ASRDNN_FIRST_STAGE": first,
        "ASRDNN_LAST_STAGE": "" if run.last is None else f"{run.last:g}",
        "ASRDNN_FORCE": first and "1",
        "ASRDNN_COMMAND": run.command,
        "ASRDNN_RECIPE": running_script(),
    }


def _status_of(shell: psutil.Process) -> int | None:
    """Waits for the script to end. None if it was killed."""
    while is_alive(shell):
        if select.select([_FROM_SHELL], [], [], _POLL_SECONDS)[0]:
            said = os.read(_FROM_SHELL, 16)
            return int(said) if said else None
    return None


def _interrupt_if_gone(shell: psutil.Process, begun: threading.Event) -> None:
    while not begun.wait(_POLL_SECONDS):
        if not is_alive(shell):
            os.kill(os.getpid(), signal.SIGINT)
            return


def _is_a_step(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "asrdnn step" in " ".join(process.cmdline())
    return False


def accompany(run: Run, shell_id: int, jobs: int) -> tuple[int, list[str]]:
    """Returns the exit status of the whole run, and the lines that show its PERs."""
    shell, token, begun = psutil.Process(shell_id), uuid.uuid4().hex, threading.Event()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background process ignores it
    threading.Thread(target=_interrupt_if_gone, args=(shell, begun), daemon=True).start()
    with run.begun(shell_id):
        begun.set()
        variables = _shell_variables(run, jobs) | {RUN: token}
        ending = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in ending}
        message = "".join(f"{name}={value}\0" for name, value in variables.items()) + "begin\0"
        with suppress(BrokenPipeError):
            os.write(_TO_SHELL, os.fsencode(message))
        if run.covers("score") and not run.experiment.per_file("test").exists():
            import_module("asrdnn.reports.experiments")  # while the first steps leave a core idle
        status = _status_of(shell)
        left = processes_of(token)
        if status is None or status == INTERRUPTED or any(map(_is_a_step, left)):
            stop(process for process in left if process != shell)
            status = -signal.SIGKILL if status is None else INTERRUPTED
        for number, handler in handlers.items():
            signal.signal(number, handler)
        status, lines = run.finish(status)
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    return abs(status), lines
