"""Noting the new times of files that were copied or touched, so that no later run reads them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from asrdnn.experiment.record import Files, Record, load_record, lock_path
from asrdnn.fingerprints import only_touched

_RECORDS = [
    f"{top}/{levels}/records/*.json" for top in ("data", "store", "exp") for levels in ("*", "*/*")
]


def restamp(work: Path, root: Path) -> None:
    """In every record under `work`, for the files that this process had to read."""
    if not only_touched:
        return
    from filelock import FileLock

    for path in [path for pattern in _RECORDS for path in work.glob(pattern)]:
        record = load_record(path)
        if record and record.at_home and vars(new := _restamped(record)) != vars(record):
            # A step that is running writes its own record. A read-only folder is only slower.
            with suppress(OSError), FileLock(lock_path(record.folder, record.step), timeout=0):
                if load_record(path) is record:
                    new.save(root)


def _restamped(record: Record) -> Record:
    def now(files: Files) -> Files:
        return {name: only_touched.get(file, file) for name, file in files.items()}

    return replace(record, inputs=now(record.inputs), outputs=now(record.outputs))
