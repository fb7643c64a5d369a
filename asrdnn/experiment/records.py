"""What a finished stage read and wrote. "Up to date" is decided from this, never from a name."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from asrdnn.atomic import DamagedFile, read_json, write_json

Fingerprint = dict[str, Any]


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _signature(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def fingerprint(path: Path) -> Fingerprint:
    return {"stat": _signature(path), "sha256": file_digest(path)}


def first_changed(recorded: Mapping[str, Fingerprint], find: Callable[[str], Path]) -> Path | None:
    """A recorded file whose content differs now. Only files that were touched are read."""
    for name, known in recorded.items():
        path = find(name)
        try:
            if _signature(path) != known["stat"] and file_digest(path) != known["sha256"]:
                return path
        except OSError:
            return path
    return None


@dataclass(frozen=True)
class Record:
    settings: dict[str, Any]
    inputs: dict[str, str]  # the digest of each earlier stage that was read
    sources: dict[str, Fingerprint]  # the user's files that were read
    outputs: dict[str, Fingerprint]
    digest: str  # of the content of sources and outputs
    made_by: dict[str, Any]

    def save(self, folder: Path, stage: str) -> None:
        write_json(record_path(folder, stage), asdict(self))


def record_path(folder: Path, stage: str) -> Path:
    return folder / "records" / f"{stage}.json"


def load_record(folder: Path, stage: str) -> Record | None:
    try:
        record = Record(**read_json(record_path(folder, stage)))
        for files in (record.sources, record.outputs):
            if any(set(known) != {"stat", "sha256"} for known in files.values()):
                return None
    except (DamagedFile, TypeError, AttributeError):
        return None
    whole = isinstance(record.settings, dict) and isinstance(record.inputs, dict)
    unedited = record.digest == content_digest(record.sources, record.outputs)
    return record if whole and unedited else None


def content_digest(sources: Mapping[str, Fingerprint], outputs: Mapping[str, Fingerprint]) -> str:
    return digest_of(
        [
            [known["sha256"] for known in sources.values()],
            {name: known["sha256"] for name, known in outputs.items()},
        ]
    )
