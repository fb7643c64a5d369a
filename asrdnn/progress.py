"""Progress on standard error: bars with the time left on a terminal, plain lines in a log."""

import logging
import os
import sys
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("asrdnn")


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # No bar is showing unless tqdm has been loaded.
        bars = getattr(sys.modules.get("tqdm"), "tqdm", None)
        (bars.write if bars else print)(self.format(record), file=sys.stderr)


def show_log() -> None:
    """Send the log to standard error. The command line calls this; a library user need not."""
    log.handlers = [_AboveBars()]
    log.setLevel(logging.INFO)
    log.propagate = False


def copy_log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    for earlier in [each for each in log.handlers if type(each) is logging.FileHandler]:
        log.removeHandler(earlier)
        earlier.close()
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.raiseExceptions = False  # a full disk is reported once, by the write that matters
    log.addHandler(handler)


def progress(items: Collection[Item], what: str, unit: str) -> Iterable[Item]:
    if not (log.handlers and os.isatty(2)):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, unit=unit, leave=False, delay=0.5)


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Estimate:
    """Says once, a few seconds into a long job, how long it will take at the pace so far."""

    _AFTER_SECONDS = 5
    _WORTH_SAYING_SECONDS = 20

    def __init__(self, what: str, work: float) -> None:
        self._what, self._left, self._done = what, work, 0.0
        self._started: float | None = None
        self._said = False

    def advance(self, work: float) -> None:
        self._left -= work
        if self._started is None:  # the first step pays for compiling, so it is not timed
            self._started = time.perf_counter()
            return
        self._done += work
        elapsed = time.perf_counter() - self._started
        if not self._said and elapsed > self._AFTER_SECONDS:
            self._said = True
            left = max(self._left, 0) * elapsed / self._done
            if left > self._WORTH_SAYING_SECONDS:
                log.info(f"{self._what} will take {duration(left)} more, if it runs every epoch")
