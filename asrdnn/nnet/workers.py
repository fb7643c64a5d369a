"""Forked copies of this process, which share its networks and each compute on one thread.

A recording is too little work for many threads, and Python's part of it can use only one.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any, TypeVar

import torch

from asrdnn.errors import AsrdnnError
from asrdnn.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ITEMS = 4  # fewer are done sooner in turn, with all the threads
_WORKER_BYTES = 1 << 30

_work: Callable[[Any], Any]
_said = BufferingHandler(sys.maxsize)


def worker_count(asked: int | None, items: int) -> int:
    """A fork cannot use its parent's card. Nor is it safe on macOS, where it must be asked for."""
    if torch.cuda.is_initialized():
        return 1
    if asked:
        return min(asked, items)
    if items < _FEWEST_ITEMS or sys.platform != "linux":
        return 1
    import psutil

    return min(torch.get_num_threads(), items, psutil.virtual_memory().available // _WORKER_BYTES)


@contextmanager
def in_workers(
    work: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Iterator[Result]]:
    """Gives the results in order, each after what was logged for it."""
    if count <= 1:
        yield map(work, items)
        return
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (work,))
    try:
        yield _with_their_log(pool.map(_do, items))
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        if isinstance(error, BrokenExecutor):
            raise AsrdnnError("a job was killed, perhaps for lack of memory: lower --nj") from error
        raise
    finally:
        pool.shutdown()


def _with_their_log(done: Iterator[tuple[Result, list[tuple[int, str]]]]) -> Iterator[Result]:
    told = set[str]()  # each worker makes the remarks that are made only once
    for result, messages in done:
        for level, message in messages:
            if message not in told:
                log.log(level, message)
            if level == logging.INFO:
                told.add(message)
        yield result


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work, log.handlers, log.propagate = work, [_said], False
    torch.set_num_threads(1)  # OpenMP would wait for ever for threads that a fork does not copy
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, and ends the workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> tuple[Any, list[tuple[int, str]]]:
    _said.flush()
    return _work(item), [(each.levelno, each.getMessage()) for each in _said.buffer]
