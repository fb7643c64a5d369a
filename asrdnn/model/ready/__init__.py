"""The trained models that come with asrdnn. `recipes/NAME` makes each."""

import os
from pathlib import Path

NAMES = ("english", "multilingual")


def model_folder(name: str | os.PathLike[str]) -> Path:
    """A folder of the user's comes before a ready model of the same name."""
    if os.fspath(name) in NAMES and not Path(name).is_dir():
        return Path(__file__).resolve().parent / name
    return Path(name)
