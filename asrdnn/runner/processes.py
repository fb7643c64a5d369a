"""Starting the recipe's scripts, and ending the processes that they leave."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from asrdnn.layout import recipe_root

RUN = "ASRDNN_RUN"  # in the environment of every process of one run


def script_environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        **os.environ,
        "ASRDNN_PYTHON": sys.executable,
        "ASRDNN_ROOT": str(recipe_root()),
        **variables,
    }


def run_script(script: Path, arguments: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run a script of the recipe with this interpreter, and return its exit status."""
    command = ["bash", str(script), *arguments]
    with subprocess.Popen(command, env=script_environment(variables)) as child:
        try:
            return child.wait()
        except KeyboardInterrupt:
            stop_children()
            raise


def stop(processes: Iterable[psutil.Process]) -> None:
    left = list(processes)
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                end(process)
        _, left = psutil.wait_procs(filter(is_alive, left), timeout=2)


def stop_children() -> None:
    stop(psutil.Process().children(recursive=True))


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
