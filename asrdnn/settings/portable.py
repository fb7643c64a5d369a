"""Paths spelled so that they still hold after the work directory is moved or copied."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asrdnn.settings.keys import PATH_KEYS


def moving_root(work: Path) -> Path:
    """The folder that is moved as a whole. A study works inside the user's directory."""
    return work.parents[1] if work.parent.name == "studies" else work


def portable(path: Path, work: Path) -> str:
    """Relative to `work`, if the two move together."""
    return os.path.relpath(path, work) if path.is_relative_to(moving_root(work)) else str(path)


def portable_settings(settings: Mapping[str, Any], work: Path) -> dict[str, Any]:
    spelled = dict(settings)
    for key in PATH_KEYS:
        path = str(settings.get(key))
        if os.path.isabs(path) and not os.path.isabs(relative := portable(Path(path), work)):
            spelled[key] = f"./{relative}"  # the dot tells a folder `demo` from the demo
    return spelled
