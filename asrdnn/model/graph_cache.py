"""The graphs that a `Recognizer` searches. One that it compiles is kept in the user's cache."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import GRAPH, GRAPH_FACTS, WORD_LM
from asrdnn.fingerprints import digest_of, file_digest
from asrdnn.hmm.inventory import Inventory
from asrdnn.layout import cache_folder
from asrdnn.lm.arpa import read_arpa
from asrdnn.model.graph import is_whole, load_graph, own_graph, save_graph, states_digest
from asrdnn.model.graph_sources import GraphLexicon, write_graph
from asrdnn.phones import NOISE_PHONE, is_arpabet
from asrdnn.progress import log, shown
from asrdnn.search.hclg import Hclg
from asrdnn.search.tied_phones import phone_graph
from asrdnn.search.word_decoder import WordGraph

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


class Sources(NamedTuple):
    lm: Path
    said: GraphLexicon
    lm_name: str


def sources(model: Path, inventory: Inventory, lm: Path | None, lexicon: Path | None) -> Sources:
    """Without `lm`: the one that the recipe estimated, or for English phones a general one."""
    for path in filter(None, (lm, lexicon)):
        if not path.is_file():
            raise AsrdnnError(f"{path}: no such file")
    carries = own_graph(model, inventory)
    if not lm and carries and (carries / WORD_LM).exists():
        lm = carries / WORD_LM
    if lm:
        return Sources(lm, GraphLexicon.of(model, inventory, lexicon), str(shown(lm)))
    if carries:
        raise AsrdnnError(
            "another lexicon needs a new graph: give the language model with --lm too"
        )
    if not is_arpabet(phone for phone in inventory.phones if phone.lower() != NOISE_PHONE):
        raise AsrdnnError(
            f"{model} has no graph for words: give a language model over words with --lm, or "
            "run the recipe with --set decode.word_lm=auto"
        )
    from asrdnn.model.english_words import NAME, english_lm

    said = GraphLexicon.of(model, inventory, lexicon)
    return Sources(english_lm(), said if lexicon else replace(said, lexicon=None), NAME)


def word_graph(model: Path, inventory: Inventory, lm: Path | None, lexicon: Path | None) -> Path:
    if not (lm or lexicon) and (own := own_graph(model, inventory)):
        return own
    cache = writable_cache("graphs")
    lm, said, lm_name = sources(model, inventory, lm, lexicon)

    def write(folder: Path) -> None:
        log.info(f"{lm_name} is compiled once, which may take two minutes, and kept in {cache}")
        write_graph(folder, lm, said, lm_name, [model / GRAPH])

    return cached(cache / said.key(lm), write)
