"""`asrdnn stage`: what the scripts in `steps/` call."""

import gc
import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

import click

from asrdnn.progress import copy_log_to, log

_PATH = click.Path(path_type=Path)


def _import_stage(name: str) -> ModuleType:
    # Searching torch's objects for garbage, as they load and again at exit, takes half a second.
    gc.disable()
    module = import_module(f"asrdnn.stages.{name}")
    gc.freeze()
    gc.enable()
    return module


@click.command(hidden=True)
@click.option("--config", "config_file", type=_PATH, required=True)
@click.option("--log", "log_file", type=_PATH, required=True)
@click.option("--shards", type=_PATH, help="The folder of stage 1's shards.")
@click.option("--shard", type=(int, int), help="Compute shard I of N and no more.")
@click.argument("name")
@click.argument("folders", nargs=-1, type=_PATH)
def stage(
    config_file: Path,
    log_file: Path,
    shards: Path | None,
    shard: tuple[int, int] | None,
    name: str,
    folders: tuple[Path, ...],
) -> None:
    """Run one stage on its input FOLDERS. The last folder is its output."""
    from asrdnn.config.loading import load_config
    from asrdnn.experiment.job import Job
    from asrdnn.experiment.stages import STAGES
    from asrdnn.experiment.supervisor import end_with_supervisor

    end_with_supervisor()
    if name not in STAGES or len(folders) != len(STAGES[name].inputs) + 1:
        raise click.UsageError(f"no stage {name} takes {len(folders)} folders.")
    # Not resolved: `data`, `store` and `exp` may be links, and the work directory is above them.
    folders = tuple(Path(os.path.abspath(folder)) for folder in folders)
    inputs = dict(zip(STAGES[name].inputs, folders, strict=False))
    job = Job(STAGES[name], load_config(config_file), inputs, folders[-1])
    one_of_several = "TORCHELASTIC_RUN_ID" in os.environ
    if one_of_several and os.environ["RANK"] != "0":
        log.setLevel("ERROR")  # the first process alone speaks and writes
        _import_stage(name).run(job)
        return
    copy_log_to(log_file)
    if shard:
        _import_stage(name).compute_shard(job, *shard, shards)
        return
    forced = one_of_several or os.environ.get("ASRDNN_FORCE")  # the others would wait for ever
    with job.locked():
        if not forced and job.why_stale() is None:
            log.info("up to date")
            return
        with job.writing():
            _import_stage(name).run(job, *filter(None, [shards]))
