"""The process above `run.sh`: it holds the experiment's lock, and no stage outlives it."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from asrdnn.errors import AsrdnnError
from asrdnn.layout import recipe_root

_LIFELINE = "ASRDNN_LIFELINE"


def command_line() -> str:
    program = os.environ.get("ASRDNN_SCRIPT")
    return shlex.join([program, *sys.argv[2:]] if program else ["asrdnn", *sys.argv[1:]])


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Lock `folder` against a second run. The system frees the lock however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, holder = FileLock(folder / ".lock"), folder / ".holder"
    try:
        lock.acquire(timeout=0.5)
    except Timeout as error:
        who = holder.read_text("utf-8", "replace") if holder.exists() else "another process"
        raise AsrdnnError(f"{folder} is in use by {who}\nWait for that run, or stop it.") from error
    try:
        who = f"process {os.getpid()} on {socket.gethostname()}: {command_line()}"
        holder.write_text(who, "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


def stop_children() -> None:
    children = psutil.Process().children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for child in children:
            with suppress(psutil.NoSuchProcess):
                stop(child)
        _, children = psutil.wait_procs(children, timeout=2)


def run_script(script: Path, arguments: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run a script of the recipe with this interpreter, and return its exit status."""
    lifeline, held_end = os.pipe()
    environment = {
        **os.environ,
        "ASRDNN_PYTHON": sys.executable,
        "ASRDNN_ROOT": str(recipe_root()),
        _LIFELINE: f"{lifeline}:{os.fstat(lifeline).st_ino}",
        **variables,
    }
    command = ["bash", str(script), *arguments]
    try:
        with subprocess.Popen(command, env=environment, pass_fds=[lifeline]) as child:
            try:
                return child.wait()
            except KeyboardInterrupt:
                stop_children()
                raise
    finally:
        os.close(lifeline)
        os.close(held_end)


def end_with_supervisor() -> None:
    """Exit as soon as the process that called `run_script` is gone, even after `kill -9`."""
    try:
        descriptor, inode = map(int, os.environ[_LIFELINE].split(":"))
        if os.fstat(descriptor).st_ino != inode:
            return
    except (KeyError, OSError):
        return  # started by hand, or on another machine by a scheduler

    def watch() -> None:
        os.read(descriptor, 1)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
