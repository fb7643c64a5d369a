"""A copy of a model with all that recognition needs, and nothing of its corpus."""

import os
import shutil
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import CMUDICT_MARKER, GRAPH, MODEL_FILES
from asrdnn.model.graph import own_graph
from asrdnn.model.graph_cache import word_graph
from asrdnn.model.graph_sources import copy_graph
from asrdnn.model.ready import model_folder
from asrdnn.recognition.recognizer import Recognizer


def export_model(
    name: str | Path,
    out: Path,
    words: bool = False,
    lm: Path | None = None,
    lexicon: Path | None = None,
) -> None:
    model = model_folder(name)
    inventory = Recognizer.load(model).listener.model.description.inventory
    if out.exists() and any(out.iterdir()):
        raise AsrdnnError(f"{out} is not empty, and will not be overwritten: choose a new folder")
    wanted = words or lm or lexicon
    graph = word_graph(model, inventory, lm, lexicon) if wanted else own_graph(model, inventory)
    partial = out.resolve().with_name(f".{out.resolve().name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        for file in (*MODEL_FILES, CMUDICT_MARKER):
            if (model / file).exists():
                shutil.copyfile(model / file, partial / file)
        if graph:
            copy_graph(graph, partial / GRAPH)
        partial.replace(out.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)
