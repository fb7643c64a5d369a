"""Taking over a work directory that another release left, with no training."""

import os
from pathlib import Path

from filelock import FileLock

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import Experiment, InUse, experiment_folders, locked
from asrdnn.experiment.record import refresh_records
from asrdnn.migrations.format1 import OldExperiment, is_of_format1
from asrdnn.progress import log
from asrdnn.settings.portable import moving_root


def upgrade(work: Path, running: Path | None = None) -> None:
    """What format 1 lacks in `store/` is made again only for the experiment that is `running`."""
    if folders := list(filter(is_of_format1, experiment_folders(work))):
        with FileLock(work / "exp" / ".upgrade.lock"):
            for folder in filter(is_of_format1, folders):
                _upgrade_format1(folder, folder == running)
    if "ASRDNN_IN_STUDY" not in os.environ:  # the study has done it for all its runs
        refresh_records(work, moving_root(work))


def _upgrade_format1(folder: Path, running: bool) -> None:
    try:
        old = OldExperiment(Experiment.open(folder))
        # Without its corpus, which may be on a disk that is away, it waits for another day.
        if "prepare" in old.current and (running or old.deleted.isdisjoint(old.current)):
            from asrdnn.migrations.adoption import take_over

            with locked(old.experiment.folder, "an upgrade from format 1"):
                take_over(old)
    except InUse:
        raise
    except AsrdnnError as error:
        log.warning(f"warning: {folder} could not be upgraded whole: {error}")
