"""A copy of a model with all that recognition needs, and nothing of its corpus."""

import os
import shutil
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.folders.files import MODEL_FILES
from asrdnn.recognition.recognizer import Recognizer


def export_model(model: Path, out: Path) -> None:
    Recognizer.load(model)
    if out.exists() and any(out.iterdir()):
        raise AsrdnnError(f"{out} is not empty, and will not be overwritten: choose a new folder")
    partial = out.resolve().with_name(f".{out.resolve().name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        for name in MODEL_FILES:
            if (model / name).exists():
                shutil.copyfile(model / name, partial / name)
        partial.replace(out.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)
