"""The graph that a `Recognizer` finds words with. One that it has to compile is cached."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asrdnn.corpus.phones import is_arpabet
from asrdnn.errors import AsrdnnError
from asrdnn.folders.files import GRAPH, WORD_LM
from asrdnn.folders.graph import own_graph
from asrdnn.folders.graph_sources import Pronunciations, write_graph
from asrdnn.hmm.inventory import NOISE, Inventory
from asrdnn.progress import log, shown
from asrdnn.recognition.graph_cache import cached, writable_cache


class Sources(NamedTuple):
    lm: Path
    said: Pronunciations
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
        return Sources(lm, Pronunciations.of(model, inventory, lexicon), str(shown(lm)))
    if carries:
        raise AsrdnnError(
            "another lexicon needs a new graph: give the language model with --lm too"
        )
    if not is_arpabet(phone for phone in inventory.phones if phone.lower() != NOISE):
        raise AsrdnnError(
            f"{model} has no graph for words: give a language model over words with --lm, or "
            "run the recipe with --set decode.word_lm=auto"
        )
    from asrdnn.ready.english_words import NAME, english_lm

    said = Pronunciations.of(model, inventory, lexicon)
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
