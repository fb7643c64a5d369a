"""Where the recipe's scripts, presets and phone maps are, and the user's cache."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from asrdnn.errors import AsrdnnError

PACKAGE = Path(__file__).resolve().parent
RECIPE_PARTS = ("run.sh", "path.sh", "conf", "local", "recipes", "steps")


def recipe_root() -> Path:
    """The folder of the `run.sh` in use: the user's copy, the wheel's, or the checkout."""
    if chosen := os.environ.get("ASRDNN_ROOT"):
        return Path(chosen)
    return PACKAGE / "recipe" if (PACKAGE / "recipe").is_dir() else PACKAGE.parent


def script_environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        **os.environ,
        "ASRDNN_PYTHON": sys.executable,
        "ASRDNN_ROOT": str(recipe_root()),
        **variables,
    }


def cache_folder(name: str) -> Path:
    """For what a later command would have to work out again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "asrdnn", name)


def copy_recipe(target: Path) -> None:
    if taken := [name for name in RECIPE_PARTS if (target / name).exists()]:
        raise AsrdnnError(
            f"{target / taken[0]} exists, and will not be overwritten: choose another folder"
        )
    target.mkdir(parents=True, exist_ok=True)
    for name in RECIPE_PARTS:
        source = recipe_root() / name
        if source.is_dir():
            shutil.copytree(source, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, target / name)
        for script in target.glob(f"{name}/**/*.sh"):
            script.chmod(0o755)
    (target / "run.sh").chmod(0o755)
    (target / ".python").write_text(sys.executable, encoding="utf-8")  # path.sh reads it
