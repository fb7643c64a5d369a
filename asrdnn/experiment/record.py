"""The record that a finished step leaves in `records/`, inside the folder that it wrote."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from filelock import FileLock

from asrdnn.atomic import write_text
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.code import Code
from asrdnn.fingerprints import Fingerprint, Stat, digest_of, only_touched
from asrdnn.layout import recipe_root

RECORD_VERSION = 3
_IN_RECIPES = "<recipes>/"
_MANY = 1000  # files; json is ten times slower when it indents
_ANY_EXPERIMENT = "*"  # it may be renamed

Files = dict[str, Fingerprint]


@dataclass(frozen=True, eq=False)
class Record:
    step: str
    folder: Path
    settings: dict[str, Any]  # the values that the step used
    asked: dict[str, Any]  # the config's values for this step, and for the steps behind it
    inputs: Files  # by role, so that a folder may be renamed
    outputs: Files  # by path from the folder
    after: list[Path]  # the records of the steps that wrote the inputs
    made_by: dict[str, Any]
    code: Code
    home: tuple[str, ...] = ()  # the last parts of the folder's path, when it was written
    survey: str | None = None  # of the corpus, in stage 0's record

    @property
    def at_home(self) -> bool:
        """A folder that is copied by hand takes its record along, but not the steps behind it."""
        pairs = zip(reversed(self.home), reversed(self.folder.parts), strict=False)
        return all(was in (now, _ANY_EXPERIMENT) for was, now in pairs)

    @property
    def path(self) -> Path:
        return record_path(self.folder, self.step)

    def wrote(self, path: str) -> Fingerprint | None:
        return self.outputs.get(os.path.relpath(path, self.folder))

    def refreshed(self, **changes: Any) -> "Record | None":
        """With `changes`, this release's code, and the new times of files that were only touched
        or copied, so that no later run has to read them. None if it says all that already.
        """

        def now(files: Files) -> Files:
            return {name: only_touched.get(file, file) for name, file in files.items()}

        new = replace(self, **{"code": self.code.taken_over(), **changes})
        new = replace(new, inputs=now(new.inputs), outputs=now(new.outputs))
        return new if vars(new) != vars(self) else None

    def save(self, root: Path) -> None:
        """Paths under `root` are stored relative, so that it may be moved or copied."""

        def spell(path: str) -> str:
            return _spelled(path, str(self.folder), str(root))

        content = {
            "home": home_under(self.folder, root),
            "settings": self.settings,
            "asked": self.asked,
            "inputs": {
                role: {"path": spell(file.path), "stat": file.stat, "sha256": file.sha256}
                for role, file in self.inputs.items()
            },
            "outputs": {
                name: {"stat": file.stat, "sha256": file.sha256}
                for name, file in self.outputs.items()
            },
            "after": [spell(str(path)) for path in self.after],
            "made_by": self.made_by,
            "code": vars(self.code),
            "survey": self.survey,
        }
        whole = {"format_version": RECORD_VERSION, **content, "checksum": digest_of(content)}
        indent = 1 if len(self.inputs) < _MANY else None
        write_text(self.path, json.dumps(whole, indent=indent) + "\n")


def record_path(folder: Path, step: str) -> Path:
    return folder / "records" / f"{step}.json"


def home_under(folder: Path, root: Path) -> tuple[str, ...]:
    home = folder.relative_to(root).parts if folder.is_relative_to(root) else ()
    return tuple(_ANY_EXPERIMENT if a == "exp" else b for a, b in pairwise(("", *home)))


def lock_path(folder: Path, step: str) -> Path:
    return folder / f".{step}.lock"


def contents(files: Mapping[str, Fingerprint]) -> dict[str, str]:
    return {name: file.sha256 for name, file in files.items() if file.sha256}


@lru_cache
def _recipes(root: Path) -> str:
    return f"{root / 'recipes'}{os.sep}"


def _spelled(path: str, folder: str, root: str) -> str:
    recipes, inside = _recipes(recipe_root()), root.rstrip(os.sep) + os.sep
    if path.startswith(recipes) and not folder.startswith(recipes):
        return _IN_RECIPES + path.removeprefix(recipes)  # the installation may move too
    if path.startswith(inside) and f"{folder}{os.sep}".startswith(inside):
        return os.path.relpath(path, folder)
    return path


def _found(spelled: str, folder: Path) -> str:
    if os.path.isabs(spelled):
        return os.path.normpath(spelled)
    if spelled.startswith(_IN_RECIPES):
        return _recipes(recipe_root()) + spelled.removeprefix(_IN_RECIPES)
    # Links are not followed: `data`, `store` and `exp` may lead to other disks.
    return os.path.normpath(os.path.join(folder, spelled))


def load_record(path: Path) -> Record | None:
    """None if it is missing, damaged, or of format 1, which `asrdnn.migrations` upgrades."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _load(path, (status.st_ino, status.st_size, status.st_ctime_ns), recipe_root())


@lru_cache(256)
def _load(path: Path, _stat: Stat, _recipe: Path) -> Record | None:
    try:
        content = dict(json.loads(path.read_bytes()))
        version, checksum = int(content.pop("format_version")), content.pop("checksum", None)
    except (FileNotFoundError, ValueError, TypeError, KeyError, RecursionError):
        return None
    if version > RECORD_VERSION:
        raise AsrdnnError(f"{path}: a newer asrdnn wrote format version {version}; upgrade asrdnn")
    if checksum != digest_of(content):
        return None
    folder = path.parents[1]

    def described(name: str, file: dict[str, Any]) -> Fingerprint:
        return Fingerprint(_found(file.get("path", name), folder), (*file["stat"],), file["sha256"])

    inputs = {role: described(role, file) for role, file in content["inputs"].items()}
    outputs = {name: described(name, file) for name, file in content["outputs"].items()}
    for file in (*inputs.values(), *outputs.values()):
        file.remember()
    content |= {
        "inputs": inputs,
        "outputs": outputs,
        "after": [Path(_found(each, folder)) for each in content["after"]],
        "code": Code(**content["code"])
        if "code" in content
        else Code.unknown(path.stem, inputs, content["settings"]),
        "home": tuple(content.get("home", ())),
    }
    return Record(path.stem, folder, **content)


def refresh_records(work: Path, root: Path) -> None:
    patterns = product(("data", "store", "exp"), ("*", "*/*"))
    for path in [p for top, under in patterns for p in work.glob(f"{top}/{under}/records/*.json")]:
        if (record := load_record(path)) and record.at_home and (new := record.refreshed()):
            # A step that is running writes its own record. A read-only folder is only slower.
            with suppress(OSError), FileLock(lock_path(record.folder, record.step), timeout=0):
                if load_record(path) is record:
                    new.save(root)
