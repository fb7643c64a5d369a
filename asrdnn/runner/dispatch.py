"""Running a job: skip it if it is current, refuse stale inputs, and withdraw what it outdates."""

import os
from collections.abc import Callable

from asrdnn.errors import AsrdnnError, Refused
from asrdnn.experiment.chain import Stale, stale_behind
from asrdnn.experiment.record import Record, contents
from asrdnn.experiment.script import earliest, named, why_refused
from asrdnn.progress import copy_log_to, log, shown
from asrdnn.results.scores import Score
from asrdnn.results.status import experiment_folders, withdraw_outdated
from asrdnn.results.summaries import update_summaries
from asrdnn.runner.context import MissingInputs
from asrdnn.runner.job import Job, Shard


def forced() -> bool:
    return bool(os.environ.get("ASRDNN_FORCE"))


def _refuse_if_skipped(found: list[Stale]) -> None:
    if refusal := why_refused(os.environ.get("ASRDNN_FIRST_STAGE"), earliest(found)):
        raise Refused(refusal)


def due(plan: Callable[[], Job]) -> Job | None:
    """The job, if it has to run."""
    try:
        job = plan()
    except MissingInputs as error:
        _refuse_if_skipped(error.missing)
        raise
    if forced() or not os.environ.get("ASRDNN_RUN"):  # a full run has just checked what is behind
        _check_inputs(job)
    return job if forced() or not skip_if_current(lambda: job) else None


def skip_if_current(plan: Callable[[], Job]) -> bool:
    if current := (job := plan()).is_current(refresh=True):
        job.tidy()
        log.info(f"up to date: {job.step}.sh, in {shown(job.folder)}")
    return current


def _check_inputs(job: Job) -> None:
    producers = job.producers()
    written = [
        (record, file)
        for record in producers
        for path in job.inputs.values()
        if (file := record.wrote(str(path))) and file.changed()
    ]
    edited = [file.path for _, file in written if os.path.exists(file.path)]
    found = [
        stale
        for stale in stale_behind(producers, job.context.experiment)
        if stale.reason not in [f"{path} was changed" for path in edited]
        or stale.step not in [record.step for record, _ in written]
    ]
    found += [
        Stale(record.step, record.folder, f"{file.path} is missing")
        for record, file in written
        if file.path not in edited
    ]
    _refuse_if_skipped(found)
    for path in edited:
        log.warning(f"warning: {path} was changed by hand, and is used as it is")
    if stale := earliest(found):
        log.warning(f"warning: an input is out of date: {stale.reason}; run {named(stale.step)}")


def run(job: Job, force: bool = False) -> None:
    copy_log_to(job.log_file)
    with job.locked():
        if not (force or forced()) and job.is_current(refresh=True):
            return  # another run did it while this waited
        before = job.record
        try:
            job.perform()
        except AsrdnnError:
            if not job.is_current():
                Score(
                    job.folder
                ).withdraw()  # a PER from other inputs must not look like this one's
            raise
    if before and _content(before) != _content(job.record):
        _withdraw_outdated(job)


def assist(job: Job) -> None:
    """In every process of a group but the first, which alone speaks and writes."""
    log.setLevel("ERROR")
    job.work(job)


def work_on_shard(job: Job, shard: Shard) -> None:
    """In one of the jobs of the step that is running `job`."""
    if not (job.shard_work and shard.folder(job).is_dir()):
        raise AsrdnnError(f"{job.step}.sh has not asked for this job, or cannot see {job.folder}")
    copy_log_to(job.log_file)
    log.setLevel("ERROR")  # the step itself says the rest, once
    job.shard_work(job, shard)


def _content(record: Record | None) -> object:
    return record and (contents(record.inputs), contents(record.outputs))


def _withdraw_outdated(job: Job) -> None:
    work, experiment = job.work_directory, job.context.experiment
    if job.step != "score":
        Score(job.folder).withdraw()  # it may lie outside every experiment
    if experiment_folders(work):
        withdraw_outdated(work, experiment.folder if experiment else None)
        update_summaries(work, report="no")
