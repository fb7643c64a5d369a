"""One call of a step: what it reads, whether it is up to date, and how its outputs are placed."""

import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from asrdnn import __version__
from asrdnn.atomic import move_into_place, replacing, set_aside
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.chain import producer_of
from asrdnn.experiment.code import Code
from asrdnn.experiment.directory import recorded_settings
from asrdnn.experiment.record import (
    Files,
    Record,
    contents,
    home_under,
    load_record,
    lock_path,
    record_path,
)
from asrdnn.filenames import CMUDICT_MARKER, EPOCHS, GRAPH, LM, MODEL_FILES, TENSORS
from asrdnn.fingerprints import Fingerprint, digest_of, fingerprint
from asrdnn.progress import log, shown
from asrdnn.runner.context import Context
from asrdnn.settings import Config
from asrdnn.settings.keys import PATH_KEYS
from asrdnn.settings.portable import moving_root

_LIBRARIES = ("torch", "numpy", "numba", "soundfile")
_LOADED = ".modules"  # each of the `--nj` jobs lists those that it loaded
_LARGEST_KEPT = 100 << 20  # bytes; a larger output that differs was damaged, not edited


@dataclass(frozen=True)
class Shard:
    task: str  # a step may have several
    number: int  # from 1
    count: int

    def folder(self, job: "Job") -> Path:
        return job.scratch / f"{self.task}.{self.number}"

    def of(self, keys: Sequence[str]) -> Sequence[str]:
        """The keys are cut in order, so the merged result is the same for any number of jobs."""
        first, last = (len(keys) * n // self.count for n in (self.number - 1, self.number))
        return keys[first:last]


@dataclass(frozen=True)
class Job:
    step: str
    context: Context
    folder: Path
    work: Callable[["Job"], None]  # writes under `out`
    keys: Sequence[str] = ()  # of the settings that it uses
    inputs: Mapping[str, Path] = field(default_factory=dict)  # by role; any may be absent
    # The user's own files. They count as inputs, but no record is looked for behind them.
    sources: Mapping[str, Path | str] = field(default_factory=dict)
    used: Config | None = None  # where the values that it uses are not those asked for
    also_asked: Sequence[str] = ()  # settings that decided its arguments or the values used
    options: Mapping[str, Any] = field(default_factory=dict)
    copies: Mapping[str, Path] = field(default_factory=dict)  # second places for some outputs
    faulty: bool = False  # the work will refuse its inputs, whatever the record says
    survey: str | None = None  # for the record
    shard_work: Callable[["Job", Shard], None] | None = None  # in each of its `--nj` jobs

    @property
    def config(self) -> Config:
        return self.used or self.context.config

    @cached_property
    def work_directory(self) -> Path:
        return self.context.work_directory(self.folder)

    @property
    def out(self) -> Path:
        """Where the step writes. Its files move to `folder` once all are complete."""
        return self.folder / f".{self.step}.partial"

    @property
    def scratch(self) -> Path:
        """For files that are not published."""
        return self.out / ".scratch"

    @property
    def checkpoint(self) -> Path:
        return self.folder / f".{self.step}.checkpoint"

    @property
    def log_file(self) -> Path:
        return Path(os.environ.get("ASRDNN_LOG") or self.folder / "log" / f"{self.step}.log")

    @property
    def record(self) -> Record | None:
        return load_record(record_path(self.folder, self.step))

    @cached_property
    def settings(self) -> dict[str, Any]:
        """A file counts by its content, so the settings that name files are left out."""
        values = recorded_settings(self.config, self.work_directory)
        keys = (key for key in self.keys if key in values and key not in PATH_KEYS)
        return {key: values[key] for key in keys} | dict(self.options)

    def identity(self, without: Sequence[str] = ()) -> str:
        """Equal for two jobs that would compute the same: a checkpoint fits no other."""
        settings = {key: value for key, value in self.settings.items() if key not in without}
        inputs = self._read()
        code = Code.unknown(self.step, inputs, self.settings).as_it_is_now()
        return digest_of([settings, contents(inputs), code.modules])

    def producers(self) -> list[Record]:
        found = (producer_of(path) for path in self.inputs.values())
        own = record_path(self.folder, self.step)
        return list({each.path: each for each in found if each and each.path != own}.values())

    def _read(self) -> Files:
        self.producers()  # their fingerprints spare reading the files
        return {role: fingerprint(path) for role, path in {**self.inputs, **self.sources}.items()}

    def _asked(self) -> dict[str, Any]:
        if not self.context.governs(self.folder):
            return {}
        values = recorded_settings(self.context.config, self.work_directory)
        behind = (each for record in self.producers() for each in record.asked.items())
        # An input that was made with other settings is the user's own choice.
        asked = {key: value for key, value in behind if values.get(key) == value}
        return asked | {key: values.get(key) for key in (*self.keys, *self.also_asked)}

    def is_current(self) -> bool:
        record = self.record
        if not record or self.faulty or record.settings != self.settings or record.code.edited():
            return False
        inputs = self._read()
        if inputs != record.inputs and contents(inputs) != contents(record.inputs):
            return False
        return not any(map(Fingerprint.changed, record.outputs.values()))

    def confirm(self) -> bool:
        """Whether it is current. If so, its record learns how the same content came this time."""
        if not (self.is_current() and (record := self.record)):
            return False
        new = record.refreshed(
            asked=self._asked() if self.context.governs(self.folder) else record.asked,
            inputs=self._read(),
            code=record.code.in_this_recipe(),
            after=[each.path for each in self.producers()],
            home=home_under(self.folder, moving_root(self.work_directory)),
            survey=self.survey,
        )
        if new:
            new.save(moving_root(self.work_directory))
        return True

    def tidy(self) -> None:
        """Remove what a killed call left. A call that is still writing is waited for."""
        if self.out.exists():
            with self.locked():
                shutil.rmtree(self.out, ignore_errors=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_path(self.folder, self.step))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info(f"waiting for another run, which is writing {self.folder}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def perform(
        self, work: Callable[["Job"], None] | None = None, made_by: dict[str, Any] | None = None
    ) -> None:
        """Do the job's work. Then publish what it wrote, and record it.

        An upgrade gives other `work` in its place, which takes over an earlier release's files.
        """
        inputs = self._read()
        code = Code.unknown(self.step, inputs, self.settings).as_it_is_now()
        shutil.rmtree(self.out, ignore_errors=True)
        for leftover in self.folder.glob(f".{self.checkpoint.name}.*.partial"):
            leftover.unlink()
        self.out.mkdir(parents=True)
        try:
            (work or self.work)(self)
            notes = (path.read_text() for path in self.scratch.glob(f"*{_LOADED}"))
            code = code.within({*sys.modules, *(name for each in notes for name in each.split())})
            outputs = self._publish()
        finally:
            shutil.rmtree(self.out, ignore_errors=True)
        Record(
            self.step,
            self.folder,
            self.settings,
            self._asked(),
            inputs,
            outputs,
            [each.path for each in self.producers()],
            made_by or self._made_by(),
            Code.unknown(self.step, inputs, self.settings) if work else code,
            survey=self.survey,
        ).save(moving_root(self.work_directory))
        self.checkpoint.unlink(missing_ok=True)

    def perform_shard(self, shard: Shard) -> None:
        """In one of the jobs of the step that is running this one."""
        if not (self.shard_work and shard.folder(self).is_dir()):
            raise AsrdnnError(
                f"{self.step}.sh has not asked for this job, or cannot see {self.folder}"
            )
        self.shard_work(self, shard)
        Path(f"{shard.folder(self)}{_LOADED}").write_text("\n".join(list(sys.modules)))

    def _made_by(self) -> dict[str, Any]:
        versions = {n: str(sys.modules[n].__version__) for n in _LIBRARIES if n in sys.modules}
        return {
            "command": os.environ.get("ASRDNN_COMMAND"),
            "seed": self.config.seed,
            "versions": {"python": platform.python_version(), "asrdnn": __version__} | versions,
        }

    def _publish(self) -> Files:
        files = (path for path in self.out.rglob("*") if path.is_file())
        written = sorted(path for path in files if not path.is_relative_to(self.scratch))
        moves = {path: self.folder / path.relative_to(self.out) for path in written}
        for name, target in self.copies.items():
            if (self.out / name).exists():
                moves[Path(shutil.copyfile(self.out / name, self.out / f".{name}"))] = target
        before = self.record.outputs.values() if self.record else ()
        intact = {Path(file.path): not file.changed() for file in before}
        if (model := self.folder / TENSORS) in moves.values() and intact.get(model, True):
            _keep_the_model(self.folder, self.out / TENSORS, record_path(self.folder, self.step))
        for path in intact.keys() - moves.values():
            # Only inside the folder: a record must not point a deletion elsewhere.
            if path.is_relative_to(self.folder) and intact[path]:
                path.unlink()
        for source, target in moves.items():
            if not intact.get(target):
                _keep_if_it_differs(target, source)
            move_into_place(source, target)
        return {os.path.relpath(path, self.folder): fingerprint(path) for path in moves.values()}


def _keep_the_model(folder: Path, new: Path, record: Path) -> None:
    """Copy the model that is about to be replaced, with the record of how it was trained."""
    digest = fingerprint(folder / TENSORS).sha256
    if not digest or digest == fingerprint(new).sha256:
        return
    kept = folder / "replaced" / digest[:8]
    names = (*MODEL_FILES, CMUDICT_MARKER, EPOCHS)
    paths = [*(folder / name for name in names), *(folder / GRAPH).glob("*")]
    targets = {path: kept / path.relative_to(folder) for path in paths}
    for path, target in [*targets.items(), (record, kept / record.name)]:
        if path.is_file() and not target.exists():
            with replacing(target) as partial:
                shutil.copy2(path, partial)
    log.info(f"the model that was in {shown(folder)} is kept in {shown(kept)}")


def _keep_if_it_differs(path: Path, new: Path) -> None:
    """`path` is not as the step left it, so it may hold the user's work."""
    if not path.is_file():
        return
    writer = producer_of(path)
    written = writer and writer.wrote(str(path))
    if written and path.stat().st_size > _LARGEST_KEPT:
        return
    if fingerprint(path).sha256 not in (fingerprint(new).sha256, written and written.sha256):
        set_aside(
            path, ". To decode with it, give that file in decode.lm" if path.name == LM else ""
        )


def roles(prefix: str, folder: Path, names: Sequence[str]) -> dict[str, Path]:
    return {f"{prefix}/{name}": folder / name for name in names}
