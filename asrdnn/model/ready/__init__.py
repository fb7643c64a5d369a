"""The trained models that come with asrdnn. `recipes/NAME` makes each."""

import os
from pathlib import Path

NAMES = ("english", "multilingual")
WHISPER = "openai/whisper-small"  # it gives their words
_HERE = Path(__file__).resolve().parent


def model_folder(name: str | os.PathLike[str]) -> Path:
    """A folder of the user's comes before a ready model of the same name."""
    if os.fspath(name) in NAMES and not Path(name).is_dir():
        return _HERE / name
    return Path(name)


def is_ready(folder: Path) -> bool:
    return folder.parent == _HERE


def aligning_folder(folder: Path) -> Path | None:
    """`english` recognises better, but `multilingual` has its phones and places them better."""
    return _HERE / "multilingual" if folder == _HERE / "english" else None
