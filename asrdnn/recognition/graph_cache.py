"""Compiled graphs in the user's cache, so that the next command starts at once."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from asrdnn.errors import AsrdnnError
from asrdnn.folders.files import GRAPH_FACTS
from asrdnn.folders.graph import is_whole, load_graph, save_graph, states_digest
from asrdnn.hmm.hclg import Hclg
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.tied_phones import phone_graph
from asrdnn.hmm.words import WordGraph
from asrdnn.kaldi.arpa import read_arpa
from asrdnn.layout import cache_folder
from asrdnn.records.fingerprints import digest_of, file_digest

_KEPT = 4  # of each kind; a large one takes 200 MB


def writable_cache(name: str) -> Path:
    cache = cache_folder(name)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        (cache / ".lock").touch()
    except OSError as error:
        raise AsrdnnError(
            f"{cache}: {error.strerror}. To keep graphs elsewhere, set XDG_CACHE_HOME"
        ) from error
    return cache


def cached(folder: Path, write: Callable[[Path], None]) -> Path:
    """`folder`, after `write` has filled it if it held no whole graph."""
    with FileLock(folder.parent / ".lock"):
        with suppress(AsrdnnError):
            if is_whole(folder):
                os.utime(folder)
                return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            write(folder)
        finally:
            if not (folder / GRAPH_FACTS).exists():
                shutil.rmtree(folder)
        others = sorted(folder.parent.glob("[!.]*"), key=lambda each: each.stat().st_mtime)
        for old in others[:-_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def cached_phone_graph(inventory: Inventory, lm: Path) -> Hclg:
    """For tied states. It takes only seconds to compile, so it can do without a cache."""

    def write(folder: Path) -> None:
        save_graph(folder, WordGraph(phone_graph(inventory, read_arpa(lm)), []), inventory)

    key = digest_of([states_digest(inventory), file_digest(lm)])
    try:
        return load_graph(cached(writable_cache("phone_graphs") / key, write), inventory).hclg
    except (AsrdnnError, OSError):
        return phone_graph(inventory, read_arpa(lm))
