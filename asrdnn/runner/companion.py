"""The process beside `run.sh`. It holds the experiment's lock, and no step outlives the script.

`steps/begin.sh` starts it with two pipes. It sends the script's variables down one. From the
other it reads each step's question whether it is up to date, and at last the exit status.
"""

import os
import select
import signal
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path

import psutil

from asrdnn.errors import INTERRUPTED_EXIT_STATUS
from asrdnn.experiment.directory import SHARED
from asrdnn.experiment.script import running_script
from asrdnn.filenames import GRAPH
from asrdnn.runner.invocation import Run

StepCheck = Callable[[list[str]], bool]  # of a step's name and arguments

RUN = "ASRDNN_RUN"  # in the environment of every process of one run
_FROM_SHELL, _TO_SHELL = 18, 19
_POLL_SECONDS = 0.1


def _shell_variables(run: Run, jobs: int) -> dict[str, object]:
    experiment = run.experiment
    folders = {kind: experiment.shared(kind) for kind in SHARED}
    first = "" if run.first is None else f"{run.first:g}"
    return folders | {
        "exp": experiment.folder,
        "nj": jobs,
        "passes": experiment.config.align.passes,
        "fmllr": "yes" if experiment.resolved.normalise.adapts else "",
        "graph": experiment.folder / GRAPH if experiment.config.decode.word_lm else "",
        "ASRDNN_FIRST_STAGE": first,
        "ASRDNN_LAST_STAGE": "" if run.last is None else f"{run.last:g}",
        "ASRDNN_FORCE": first and "1",
        "ASRDNN_COMMAND": run.command,
        "ASRDNN_RECIPE": running_script().absolute(),
    }


def _lines_from(shell: psutil.Process) -> Iterator[bytes]:
    said = b""
    while is_alive(shell):
        if select.select([_FROM_SHELL], [], [], _POLL_SECONDS)[0]:
            if not (more := os.read(_FROM_SHELL, 4096)):
                return
            *lines, said = (said + more).split(b"\n")
            yield from lines


def _serve(shell: psutil.Process, is_up_to_date: StepCheck) -> int | None:
    """Answer the steps until the script ends. Returns its exit status, or None if it was killed."""
    for line in _lines_from(shell):
        if line.isdigit():
            return int(line)
        question = Path(os.fsdecode(line))
        with suppress(OSError):  # the step that asked has been stopped
            words = (question / "step").read_bytes().split(b"\0")[:-1]
            folder, forced, *arguments = map(os.fsdecode, words)
            with chdir(folder):
                current = not forced and is_up_to_date(arguments)
            pipe = os.open(question / "answer", os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, b"yes\n" if current else b"no\n")
            os.close(pipe)
            if not current and arguments[0] == "tune" and "ASRDNN_IN_STUDY" not in os.environ:
                import_module("asrdnn.results.report")  # on the core that its start leaves idle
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


def accompany(
    run: Run, shell_id: int, jobs: int, is_up_to_date: StepCheck
) -> tuple[int, list[str]]:
    """Returns the exit status of the whole run, and the lines that show its PERs."""
    shell, token, begun = psutil.Process(shell_id), uuid.uuid4().hex, threading.Event()
    threading.Thread(target=_interrupt_if_gone, args=(shell, begun), daemon=True).start()
    with run.begun(shell_id):
        begun.set()
        variables = _shell_variables(run, jobs) | {RUN: token}
        ending = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in ending}
        message = "".join(f"{name}={value}\0" for name, value in variables.items()) + "begin\0"
        with suppress(BrokenPipeError):
            os.write(_TO_SHELL, os.fsencode(message))
        status = _serve(shell, is_up_to_date)
        left = processes_of(token)
        if status is None or status == INTERRUPTED_EXIT_STATUS or any(map(_is_a_step, left)):
            stop(process for process in left if process != shell)
            status = -signal.SIGKILL if status is None else INTERRUPTED_EXIT_STATUS
        for number, handler in handlers.items():
            signal.signal(number, handler)
        status, lines = run.finish(status)
    if status == INTERRUPTED_EXIT_STATUS:
        raise KeyboardInterrupt
    return abs(status), lines


def stop(processes: Iterable[psutil.Process]) -> None:
    left = list(processes)
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                end(process)
        _, left = psutil.wait_procs(filter(is_alive, left), timeout=2)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def processes_of(run: str) -> list[psutil.Process]:
    """They are found by their environment, since a killed shell's children have no parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(RUN) == run:
                found.append(process)
    return found
