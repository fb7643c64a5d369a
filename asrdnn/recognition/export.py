"""A copy of a model with all that recognition needs, and nothing of its corpus."""

import os
import shutil
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.folders.files import CMUDICT_MARKER, MODEL_FILES
from asrdnn.ready import model_folder
from asrdnn.recognition.recognizer import Recognizer


def export_model(name: str | Path, out: Path) -> None:
    model = model_folder(name)
    Recognizer.load(model)
    if out.exists() and any(out.iterdir()):
        raise AsrdnnError(f"{out} is not empty, and will not be overwritten: choose a new folder")
    partial = out.resolve().with_name(f".{out.resolve().name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        for file in (*MODEL_FILES, CMUDICT_MARKER):
            if (model / file).exists():
                shutil.copyfile(model / file, partial / file)
        partial.replace(out.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)
