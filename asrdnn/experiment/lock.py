"""The lock that keeps a second run out of an experiment."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asrdnn.errors import AsrdnnError


class InUse(AsrdnnError):
    pass


@contextmanager
def locked(folder: Path, command: str, process: int | None = None) -> Iterator[None]:
    """The system frees the lock however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, holder = FileLock(folder / ".lock"), folder / ".holder"
    try:
        lock.acquire(timeout=0.5)
    except Timeout as error:
        who = holder.read_text("utf-8", "replace") if holder.exists() else "another process"
        raise InUse(f"{folder} is in use by {who}\nWait for that run, or stop it.") from error
    try:
        who = f"process {process or os.getpid()} on {socket.gethostname()}: {command}"
        holder.write_text(who, "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
