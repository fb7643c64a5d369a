"""Running a job: skip it if it is current, refuse stale inputs, and withdraw what it outdates."""

import os
from collections.abc import Callable, Iterable

from asrdnn.errors import AsrdnnError, Refused
from asrdnn.experiment.chain import changed_files, edited_code, records_behind, stale_behind
from asrdnn.experiment.directory import CONFIG_FILE, experiment_folders
from asrdnn.experiment.record import Record, contents
from asrdnn.experiment.script import Stale, earliest, named, why_refused
from asrdnn.progress import copy_log_to, log, shown
from asrdnn.results.status import Score, withdraw_outdated
from asrdnn.results.summaries import update_summaries
from asrdnn.runner.context import MissingInputs
from asrdnn.runner.job import Job, Shard

_MODEL_STEPS = ("finetune", "make_lm", "make_graph", "tune")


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
    return job if forced() or not skip_if_current(job) else None


def skip_if_current(job: Job) -> bool:
    if current := job.confirm():
        job.tidy()
        log.info(f"up to date: {job.step}.sh, in {shown(job.folder)}")
    return current


def _check_inputs(job: Job) -> None:
    """A file that was changed by hand is an input like any other. A stale one is refused."""
    producers = job.producers()
    changed = {
        file.path: record
        for record in producers
        for path in job.inputs.values()
        if (file := record.wrote(str(path))) and file.changed()
    }
    edited = list(filter(os.path.exists, changed))
    excused = [f"{path} was changed" for path in edited]
    writers = [record.step for record in changed.values()]
    found = [
        stale
        for stale in _stale_behind(job, producers)
        if stale.reason not in excused or stale.step not in writers
    ]
    found += [
        Stale(record.step, record.folder, f"{path} is missing")
        for path, record in changed.items()
        if path not in edited
    ]
    _refuse_if_skipped(found)
    if stale := earliest(found):
        Score(job.folder).withdraw()  # the figure of an earlier call must not pass for this one's
        _withdraw_outdated(job)
        raise AsrdnnError(
            f"{job.step}.sh would use {shown(stale.folder)}, which is out of date: "
            f"{stale.reason}.\nRun {named(stale.step)} again first, and the steps after it."
        )
    for path in edited:
        log.warning(f"warning: {path} was changed by hand, and is used as it is")


def _stale_behind(job: Job, producers: list[Record]) -> Iterable[Stale]:
    """Outside the experiments, a model may be used after its corpus has changed or gone."""
    if any((folder / CONFIG_FILE).exists() for folder in (job.folder, job.folder.parent)):
        return stale_behind(producers, job.context.experiment)
    records = records_behind(producers, until=_MODEL_STEPS)
    return [*changed_files(records, None), *edited_code(records_behind(producers))]


def run(job: Job, force: bool = False) -> None:
    copy_log_to(job.log_file)
    with job.locked():
        if not (force or forced()) and job.confirm():
            return  # another run did it while this waited
        before = job.record
        if before and (file := before.code.edited()):
            log.info(f"{job.step}.sh runs again, because its code in {file} was edited")
        try:
            job.perform()
        except AsrdnnError:
            if not job.is_current():
                Score(job.folder).withdraw()  # it came from other inputs
            raise
    if before and _content(before) != _content(job.record):
        _withdraw_outdated(job)


def run_in_group(job: Job) -> None:
    """Under torchrun, where only the first process speaks and writes.

    It does not skip a job that is current, since the others would wait for ever.
    """
    if os.environ["RANK"] == "0":
        run(job, force=True)
    else:
        log.setLevel("ERROR")
        job.work(job)


def work_on_shard(job: Job, task: str, number: int, count: int) -> None:
    """In one of the jobs of the step that is running `job`."""
    copy_log_to(job.log_file)
    log.setLevel("ERROR")  # the step itself says the rest, once
    job.perform_shard(Shard(task, number, count))


def _content(record: Record | None) -> object:
    return record and (contents(record.inputs), contents(record.outputs))


def _withdraw_outdated(job: Job) -> None:
    work, experiment = job.work_directory, job.context.experiment
    if job.step != "score":
        Score(job.folder).withdraw()  # it may lie outside every experiment
    if experiment_folders(work):
        withdraw_outdated(work, experiment.folder if experiment else None)
        update_summaries(work, report="no")
