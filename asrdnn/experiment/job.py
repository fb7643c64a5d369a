"""One stage of one experiment: is it up to date, and how its outputs are put in place."""

import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from os import environ
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from asrdnn.atomic import move_into_place
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.records import (
    Fingerprint,
    Record,
    content_digest,
    digest_of,
    fingerprint,
    first_changed,
    load_record,
)
from asrdnn.experiment.stages import Stage, source_path
from asrdnn.progress import log
from asrdnn.settings import Config

_LIBRARIES = ("asrdnn", "torch", "numpy", "numba", "python_speech_features", "soundfile")


@dataclass(frozen=True)
class Job:
    stage: Stage
    config: Config
    inputs: dict[str, Path]  # the folder of each stage that it reads
    folder: Path

    @property
    def work(self) -> Path:
        return self.folder.parents[1]

    @property
    def out(self) -> Path:
        """Where the stage writes. Its files move to `folder` once all are complete."""
        return self.folder / f".{self.stage.name}.partial"

    @property
    def checkpoint(self) -> Path:
        return self.folder / f".{self.stage.name}.checkpoint"

    @property
    def settings(self) -> dict[str, Any]:
        return self.stage.settings(self.config, self.work)

    @property
    def identity(self) -> str:
        """Equal for two jobs that would compute the same: a checkpoint fits no other."""
        return digest_of([self.settings, self._input_digests()])

    def _input_digests(self) -> dict[str, str]:
        records = {name: load_record(folder, name) for name, folder in self.inputs.items()}
        return {name: record.digest if record else "" for name, record in records.items()}

    def why_stale(self) -> str | None:
        """Why the stage has to run, given that the stages it reads are up to date."""
        record = load_record(self.folder, self.stage.name)
        if record is None:
            return "it has not finished with these settings"
        settings = self.settings
        keys = settings | record.settings
        if changed := [key for key in keys if settings.get(key) != record.settings.get(key)]:
            return f"{', '.join(changed)} changed"
        if record.inputs != self._input_digests():
            return "an earlier stage wrote something new"
        output = first_changed(record.outputs, self.folder.joinpath)
        if path := output or first_changed(record.sources, self._source_path):
            return f"{path} is missing or was changed"
        try:
            sources = self.stage.sources(self.config, self.work)
        except AsrdnnError as error:
            return str(error)
        if set(sources) != record.sources.keys():
            return "input files were added or removed"
        return next(iter(self.stage.problems(self.config, self.work)), None)

    @cached_property
    def _sources(self) -> dict[str, Fingerprint]:
        # The stage itself reports a missing file, together with its other findings.
        paths = {n: self._source_path(n) for n in self.stage.sources(self.config, self.work)}
        return {name: fingerprint(path) for name, path in paths.items() if path.is_file()}

    def _source_path(self, name: str) -> Path:
        return source_path(name, self.work)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / f".{self.stage.name}.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info(f"waiting for another run, which is at {self.stage}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Run the block, then publish what it wrote under `out` and record the stage."""
        inputs, sources = self._input_digests(), self._sources
        shutil.rmtree(self.out, ignore_errors=True)
        for leftover in self.folder.glob(f".{self.checkpoint.name}.*.partial"):
            leftover.unlink()
        self.out.mkdir(parents=True)
        try:
            yield
            outputs = self._publish()
        finally:
            shutil.rmtree(self.out, ignore_errors=True)
        made_by = {
            "command": environ.get("ASRDNN_COMMAND"),
            "seed": self.config.seed,
            "versions": {"python": platform.python_version()}
            | {name: metadata.version(name) for name in _LIBRARIES},
        }
        digest = content_digest(sources, outputs)
        record = Record(self.settings, inputs, sources, outputs, digest, made_by)
        record.save(self.folder, self.stage.name)
        self.checkpoint.unlink(missing_ok=True)

    def _publish(self) -> dict[str, Fingerprint]:
        written = sorted(path for path in self.out.rglob("*") if path.is_file())
        names = [str(path.relative_to(self.out)) for path in written]
        if old := load_record(self.folder, self.stage.name):
            # Only names found in the folder: a record must not point the deletion elsewhere.
            for path in list(self.folder.rglob("*")):
                if str(path.relative_to(self.folder)) in old.outputs.keys() - set(names):
                    path.unlink()
        for name in names:
            move_into_place(self.out / name, self.folder / name)
        return {name: fingerprint(self.folder / name) for name in names}
