"""Training beside other work, whose load may come and go.

OpenMP's threads spin as they wait, which beside other work starves the one that they wait for.
Fewer threads could give another model. But GNU OpenMP hardly spins while it has more threads than
there are cores. So while others need our cores, it is given spare threads that only sleep.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import torch

from asrdnn.cores import usable_cores

_LOOK_SECONDS = 0.3
_CROWDED = 0.3  # of a core, that others take from us
_TEAM_WORK = 1 << 20  # elements, which torch shares among all its threads


def _others_seconds() -> float:
    """The time that other processes have had on the cores that this one may use."""
    cores = psutil.cpu_times(percpu=True)
    ours = (cores[n] for n in os.sched_getaffinity(0) if n < len(cores))
    return float(sum(each.user + each.nice + each.system for each in ours)) - time.process_time()


@contextmanager
def _spare_team(threads: int) -> Iterator[None]:
    """OpenMP keeps a team for each thread that has used it, until that thread ends."""
    over = threading.Event()

    def sleep() -> None:
        torch.set_num_threads(threads)
        torch.empty(_TEAM_WORK).zero_()
        over.wait()

    (owner := threading.Thread(target=sleep, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        owner.join()


def _watch(threads: int, over: threading.Event) -> None:
    cores, before, yielding = usable_cores(), _others_seconds(), False
    with ExitStack() as spares:
        while not over.wait(_LOOK_SECONDS):
            now = _others_seconds()
            taken, before = now - before, now
            if not (crowded := taken / _LOOK_SECONDS > cores - threads + _CROWDED):
                spares.close()
            for _ in range(cores // (threads - 1) if crowded and not yielding else 0):
                spares.enter_context(_spare_team(threads))
            yielding = crowded


@contextmanager
def following_the_load() -> Iterator[None]:
    over, threads = threading.Event(), torch.get_num_threads()
    watcher = threading.Thread(target=_watch, args=(threads, over), daemon=True)
    if threads > 1 and sys.platform == "linux":
        watcher.start()
    try:
        yield
    finally:
        over.set()
