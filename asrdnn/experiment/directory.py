"""An experiment in a work directory, its lock, and the folders that it shares with others."""

import os
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from asrdnn.atomic import read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.config import load_config, save_config
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import PER
from asrdnn.fingerprints import digest_of
from asrdnn.model.description import with_init
from asrdnn.nnet.schedules import finetune_rate
from asrdnn.settings import Config
from asrdnn.settings.portable import portable_settings

CONFIG_FILE = "config.yaml"
SHARED_FILE = ".shared.json"
SHARED = ("data", "feats", "ali", "cmvn", "stack")  # each is named after those before it
SCORED_SETS = ("dev", "test")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Experiment:
    folder: Path
    config: Config
    chosen: Mapping[str, str] | None = field(default=None, compare=False)  # see `shared_names`

    @classmethod
    def open(cls, folder: Path) -> "Experiment":
        if not (folder / CONFIG_FILE).is_file():
            raise AsrdnnError(f"{folder}: not an experiment; give a folder under exp/")
        given, folder = Path(os.path.abspath(folder)), folder.resolve()
        # A link out of `exp` is to another disk, and the work directory is above the link.
        borrowed = given.is_symlink() and folder.parent.name == "exp"
        if given.parent.name == "exp" and not borrowed:
            folder = given.parents[1].resolve() / "exp" / given.name
        return cls(folder, load_config(folder / CONFIG_FILE))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def work(self) -> Path:
        return self.folder.parents[1]

    @cached_property
    def resolved(self) -> Config:
        return with_init(self.config)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return recorded_settings(self.resolved, self.work)

    @cached_property
    def shared_names(self) -> Mapping[str, str]:
        """From the usual name of each shared folder that it has used, to the name it really has.

        The two differ where the folder of the usual name was computed by other code.
        """
        path = self.folder / SHARED_FILE
        return self.chosen or (read_json(path) if path.exists() else {})

    def usual_folder(self, kind: str) -> Path:
        """A shared folder is named for its step's settings, and for the folders that it reads."""

        def key(keys: list[str], *inputs: Path, also: Mapping[str, str] = {}) -> str:
            own = {each: self.settings[each] for each in self.settings.keys() & keys}
            return digest_of([{**own, **also}, [each.name for each in inputs]])[:10]

        config, store = self.resolved, self.work / "store"
        if kind == "data":
            # Users' scripts name this folder, so it keeps the name that format 1 gave it.
            own = key(uses.keys("prepare_data", self.config), also={"data.scoring": "auto"})
            return self.work / "data" / f"{_plain(Path(self.config.corpus).name)[:40]}-{own}"
        if kind == "feats":
            return store / f"features-{key(uses.keys('make_features', config), self.data)}"
        if kind == "ali":
            return store / f"align-{key(uses.keys('align', config), self.data, self.feats)}"
        if kind == "cmvn":
            inputs = [self.feats, *[self.ali] * config.normalise.adapts]
            return store / f"normalise-{key(uses.cmvn_folder_keys(config), *inputs)}"
        return store / f"pretrain-{key(uses.keys('pretrain', config), self.cmvn)}"

    def shared(self, kind: str) -> Path:
        usual = self.usual_folder(kind)
        return usual.with_name(self.shared_names.get(usual.name, usual.name))

    @cached_property
    def data(self) -> Path:
        return self.shared("data")

    @cached_property
    def feats(self) -> Path:
        return self.shared("feats")

    @cached_property
    def cmvn(self) -> Path:
        return self.shared("cmvn")

    @cached_property
    def ali(self) -> Path:
        return self.shared("ali")

    @cached_property
    def stack(self) -> Path:
        return self.shared("stack")

    def per_file(self, subset: str) -> Path:
        return self.folder / f"decode_{subset}" / PER

    @cached_property
    def used_config(self) -> Config:
        """With the values that fine-tuning really used, if it has run with these settings."""
        record = load_record(record_path(self.folder, "finetune"))
        asked = record.asked.items() if record else ()
        if not record or not asked or any(self.settings.get(k) != v for k, v in asked):
            return self.config
        used = self.resolved.with_values(record.settings)
        chosen = {"rate": finetune_rate(used), "schedule": used.finetune.schedule_name}
        return used.with_values({f"finetune.{name}": value for name, value in chosen.items()})

    def save_config(self) -> None:
        used = Experiment(self.folder, self.config).used_config  # a step may have run since
        save_config(self.folder / CONFIG_FILE, self.config, self.work, used)
        if self.chosen:
            write_json(self.folder / SHARED_FILE, dict(self.chosen))


def experiment_folders(work: Path) -> list[Path]:
    return [path.parent for path in sorted((work / "exp").glob(f"*/{CONFIG_FILE}"))]


def recorded_settings(config: Config, work: Path) -> dict[str, Any]:
    """A setting added after a release has its old behaviour as the default of its class.

    Such defaults are left out here, so that stored steps keep their folders and stay current.
    """
    return portable_settings(config.flat(omit_defaults=True), work)


def _plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text).replace("..", "_").strip("._-") or "_"


def check_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\][^/\\]*", name) or ".." in name or not name.isprintable():
        raise AsrdnnError(f"{name!r} cannot be a name: use no `/`, no `..` and no leading dot")
    return name


def default_name(corpus: str, config: str, overrides: Mapping[str, Any]) -> str:
    """Readable where it can be. What had to be left out of the name is hashed into it."""
    settings = [f"{key}-{value}" for key, value in sorted(overrides.items())]
    name = "_".join([Path(corpus).name, config, *settings])
    if _plain(name) == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{_plain(name)[:_LONGEST_NAME]}_{digest_of(name)[:6]}"


class InUse(AsrdnnError):
    pass


@contextmanager
def locked(folder: Path, command: str, process: int | None = None) -> Iterator[None]:
    """The system frees the lock however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, holder = FileLock(folder / ".lock"), folder / ".holder"
    try:
        lock.acquire(timeout=0.5)
    except Timeout as error:
        who = holder.read_text("utf-8", "replace") if holder.exists() else "another process"
        raise InUse(f"{folder} is in use by {who}\nWait for that run, or stop it.") from error
    try:
        who = f"process {process or os.getpid()} on {socket.gethostname()}: {command}"
        holder.write_text(who, "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
