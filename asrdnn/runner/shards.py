"""Sharing a step's utterances among `--nj` jobs, which run where `conf/cmd.sh` says.

A job is the step's own command with `--shard` added. It reads the step's inputs, and whatever the
step has left for it in `Job.scratch`. It writes in a folder of its own, which the step then merges.
"""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from asrdnn.cores import usable_cores
from asrdnn.layout import recipe_root
from asrdnn.progress import counted, log
from asrdnn.runner.job import Job, Shard

LOCAL_JOB_FRAMES = 200_000  # less would not repay starting Python and loading a model
_LOCAL_JOB_BYTES = 2 << 30  # enough for a graph of words


def in_shards(
    job: Job, task: str, utterances: int, frames: int, here: Callable[[Shard], None]
) -> list[Path]:
    """The folders that were written. Where one job is enough, `here` does it in this process.

    `frames` is the amount of work. A task that uses threads by itself gives 0.
    """
    where, count = os.environ.get("ASRDNN_JOBS_CMD", "local"), min(job.context.jobs, utterances)
    if not job.context.command:
        where, count = "local", 1
    if where == "local":
        count = min(count, frames // LOCAL_JOB_FRAMES)
    if where == "local" and count > 1:
        count = min(count, psutil.virtual_memory().available // _LOCAL_JOB_BYTES)
    shards = [Shard(task, number + 1, max(count, 1)) for number in range(max(count, 1))]
    for shard in shards:
        shard.folder(job).mkdir(parents=True)
    if where == "local" and len(shards) == 1:
        here(shards[0])
    else:
        log.info(f"{task} in {counted(len(shards), 'job')}")
        _launch(job, where, shards)
    return [shard.folder(job) for shard in shards]


def _launch(job: Job, where: str, shards: Sequence[Shard]) -> None:
    environment = dict(os.environ)
    if where == "local":
        threads = str(max(usable_cores() // len(shards), 1))
        environment = (
            dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads) | environment
        )
    if job.config.device == "cuda":  # inside an allocation, `launch.sh` would give them none
        environment["ASRDNN_JOBS_NEED_CARD"] = "1"
    launch = ["bash", str(recipe_root() / "steps" / "launch.sh"), where, str(job.log_file)]
    options = (["--shard", each.task, str(each.number), str(each.count)] for each in shards)
    running = [
        subprocess.Popen([*launch, *job.context.command, *own], env=environment) for own in options
    ]
    if status := max(abs(process.wait()) for process in running):
        raise SystemExit(status)  # the launcher has named the log
