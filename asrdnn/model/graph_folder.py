"""A folder with a compiled word graph. It fits every model that has the same states."""

import shutil
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.atomic import DamagedFile, read_json, write_json, write_text
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import GRAPH, GRAPH_FACTS, GRAPH_FILES, GRAPH_WORDS, HCLG
from asrdnn.fingerprints import digest_of, file_digest, fingerprint
from asrdnn.hmm.inventory import Inventory
from asrdnn.textfiles import read_text

if TYPE_CHECKING:
    from asrdnn.search.hclg import Hclg


def states_digest(inventory: Inventory) -> str:
    """Of all that a graph depends on, so that stored graphs outlive a new field of `Inventory`."""
    tied = {p: [[*map(astuple, leaves)] for leaves in own] for p, own in inventory.tied.items()}
    return digest_of([inventory.states, inventory.silence, inventory.size, tied])


def fits(graph: Path, inventory: Inventory) -> bool:
    facts = graph / GRAPH_FACTS
    return facts.is_file() and read_json(facts).get("states") == states_digest(inventory)


def own_graph(model: Path, inventory: Inventory) -> Path | None:
    """The one that a model carries. A graph that is left from an earlier model does not count."""
    return model / GRAPH if fits(model / GRAPH, inventory) else None


def is_whole(graph: Path) -> bool:
    stored = read_json(graph / GRAPH_FACTS).get("sha256", {})
    return all(fingerprint(graph / n).sha256 == stored.get(n, "") for n in (HCLG, GRAPH_WORDS))


def save_graph(out: Path, graph: "Hclg", inventory: Inventory, **facts: Any) -> None:
    graph.fst.write(out / HCLG)
    write_text(out / GRAPH_WORDS, "".join(f"{w} {n}\n" for n, w in enumerate(graph.words)))
    facts |= {"sha256": {name: file_digest(out / name) for name in (HCLG, GRAPH_WORDS)}}
    facts |= {"states": states_digest(inventory), "entrances": graph.entrances}
    write_json(out / GRAPH_FACTS, facts)


def copy_graph(source: Path, out: Path) -> None:
    if not is_whole(source):
        raise DamagedFile(source / HCLG)
    out.mkdir(exist_ok=True)
    for name in GRAPH_FILES:
        shutil.copyfile(source / name, out / name)


def read_words(table: Path) -> list[str]:
    """By their numbers."""
    return [line.rpartition(" ")[0] for line in read_text(table).splitlines()]


def load_graph(folder: Path, inventory: Inventory) -> "Hclg":
    from asrdnn.search.const_fst import ConstFst
    from asrdnn.search.hclg import Entrance, Hclg

    if not fits(folder, inventory):
        raise AsrdnnError(f"{folder} holds no graph for this model's states; run make_graph.sh")
    if not is_whole(folder):  # the search would follow a damaged arc to anywhere in memory
        raise DamagedFile(folder / HCLG)
    entrances = [Entrance(*each) for each in read_json(folder / GRAPH_FACTS)["entrances"]]
    return Hclg(ConstFst.read(folder / HCLG), entrances, read_words(folder / GRAPH_WORDS))
