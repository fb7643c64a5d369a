"""Taking over a work directory that another release left, with no training."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, Experiment, InUse, experiment_folders, locked
from asrdnn.experiment.record import contents, refresh_records
from asrdnn.progress import log
from asrdnn.settings.portable import moving_root

if TYPE_CHECKING:
    from asrdnn.migrations.format1 import OldExperiment
    from asrdnn.runner.job import Job


def _is_old(folder: Path) -> bool:
    """A saved config has every setting, so it tells which release saved it."""
    text = (folder / CONFIG_FILE).read_bytes()
    return b"format_version" in text and b"lm_order" not in text


def upgrade(work: Path, running: Path | None = None) -> None:
    """What format 1 lacks in `store/` is made again only for the experiment that is `running`."""
    _upgrade_format1(work, running)
    if "ASRDNN_IN_STUDY" not in os.environ:  # the study has done it for all its runs
        refresh_records(work, moving_root(work))


def _upgrade_format1(work: Path, running: Path | None) -> None:
    """Each experiment's config is saved last, so an upgrade that is killed starts again."""
    if not (folders := list(filter(_is_old, experiment_folders(work)))):
        return
    from asrdnn.migrations.format1 import OldExperiment

    with FileLock(work / "exp" / ".upgrade.lock"):
        for folder in filter(_is_old, folders):
            try:
                old = OldExperiment(Experiment.open(folder))
                # Without its corpus, which may be on a disk that is away, it waits for another day.
                whole = folder == running or old.deleted.isdisjoint(old.current)
                if "prepare" in old.current and whole:
                    with locked(old.experiment.folder, "an upgrade from format 1"):
                        _upgrade(old)
            except InUse:
                raise
            except AsrdnnError as error:
                log.warning(f"warning: {folder} could not be upgraded whole: {error}")


def _upgrade(old: "OldExperiment") -> None:
    from asrdnn.migrations.adoption import Adoption, WrongLabels, steps_of, usual_folders
    from asrdnn.migrations.format1 import KEPT
    from asrdnn.runner.context import Context
    from asrdnn.studies.outcome import mark_diverged

    experiment, diverged = old.experiment, old.diverged
    log.info(f"upgrading the records of {experiment.name} from format 1")
    context, folders, adoption = Context.of(experiment), usual_folders(experiment), Adoption(old)
    # Scoring is done again in any case, so an upgrade that is killed there loses nothing.
    stages = [*old.current, "score"] if old.current[-1] == "decode" else old.current
    if "finetune" in stages:
        old.record_file("finetune").rename(old.record_file("finetune").with_suffix(KEPT))
    try:
        for stage in stages:
            for plan in steps_of(stage, context, folders):
                job = _with_old_corpus(plan(), old) if stage == "prepare" else plan()
                if stage in old.deleted:
                    if not job.is_current():
                        job.perform()
                elif job.record is None:  # or a sibling has brought it along
                    job.perform(
                        getattr(adoption, job.step), old.records.get(stage, {}).get("made_by")
                    )
                elif job.step == "prepare_data" and not _same_tables(job, old):
                    raise AsrdnnError(f"{job.folder} has been prepared again since it was trained")
    except WrongLabels as error:
        log.warning(f"warning: {experiment.name} must be trained again: {error}")
    if diverged:
        mark_diverged(experiment)
    experiment.save_config()
    for stage in {"finetune", "decode", "score"} & set(stages):
        old.record_file(stage).unlink(missing_ok=True)


def _with_old_corpus(job: "Job", old: "OldExperiment") -> "Job":
    """Files that format 1 passed over do not outdate it. Files that were added since then do."""
    known, written = old.records["prepare"]["sources"], old.record_file("prepare").stat().st_mtime
    kept = {
        role: path
        for role, path in job.sources.items()
        if role in known or not os.path.exists(path) or os.path.getmtime(path) <= written
    }
    return replace(job, sources=kept)


def _same_tables(job: "Job", old: "OldExperiment") -> bool:
    now = contents(job.record.outputs) if job.record else {}
    before = old.records["prepare"]["outputs"]
    return all(now.get(name) == known["sha256"] for name, known in before.items() if "/" in name)
