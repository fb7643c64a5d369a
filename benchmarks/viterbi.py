"""The searches for phones beside each other, and beside Kaldi's, on one core and the same scores.

EXP is an experiment with untied states, and DATA the folder of its data directories.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from unittest import mock

import click
import numpy as np

from asrdnn import Recognizer
from asrdnn.arrays import Floats
from asrdnn.folders.data import DataDir
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import read_int_vectors, write_archive
from asrdnn.lm.ngram import NGram, estimate_ngram
from asrdnn.model.decoding_weights import load_weights
from asrdnn.search.graphs import recognition_graph
from asrdnn.search.hclg_beam import TiedPhoneSearch, phone_graph
from asrdnn.search.ngram_beam import NGramBeamSearch
from asrdnn.search.viterbi import Graph, _advance_without_numba, _follow_best_arcs, viterbi
from benchmarks.timing import Contender, has_kaldi, race, run, timed


def write_for_kaldi(graph: Graph, states: int, folder: Path) -> None:
    """Each state becomes a one-state phone, whose first transition id is then 2 state + 1."""
    targets = np.repeat(np.arange(len(graph.node_state)), np.diff(graph.first_arc))
    arcs = sorted(zip(graph.source, targets, graph.label, graph.weight, strict=True))
    lines = [f"{a} {b} {2 * graph.node_state[b] + 1} {label + 1} {-w}" for a, b, label, w in arcs]
    lines += [f"{node} {-w}" for node, w in enumerate(graph.final) if np.isfinite(w)]
    (folder / "graph.txt").write_text("\n".join(lines) + "\n")
    (folder / "topo").write_text(
        f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, range(1, states + 1)))} "
        "</ForPhones> <State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> "
        "<State> 1 </State> </TopologyEntry> </Topology>\n"
    )
    run(folder, "gmm-init-mono", "topo", 1, "mdl", "tree")
    run(folder, "fstcompile", "graph.txt", "graph.fst")


def _contenders(
    inventory: Inventory, lm: NGram, weights: tuple[float, float], scores: Collection[Floats]
) -> dict[str, Contender]:
    """The search that the decoder takes for this n-gram comes first."""
    searches: dict[str, Callable[[Floats], object]] = {}
    if lm.order <= 2:
        graph = recognition_graph(inventory, lm, *weights)[0]
        searches["Viterbi, exact"] = partial(viterbi, graph)
        searches["Viterbi without numba"] = partial(_without_numba, graph)
    ngram = NGramBeamSearch(inventory, lm, *weights)
    hclg = TiedPhoneSearch(inventory, phone_graph(inventory, lm), *weights)
    searches |= {"n-gram beam": ngram.labels, "HCLG beam": hclg.labels}
    same = sum(_phones(ngram, own) == _phones(hclg, own) for own in scores)
    print(f"Order {lm.order}: the two beams find the same phones in {same} of {len(scores)}")

    def each(search: Callable[[Floats], object]) -> Contender:
        return timed(lambda: [*map(search, scores)], sum(map(len, scores)) / 100)

    return {f"{name}, order {lm.order}": each(search) for name, search in searches.items()}


def _phones(search: NGramBeamSearch | TiedPhoneSearch, scores: Floats) -> list[str]:
    labels = search.labels(scores)
    return [] if labels is None else [search.tokens[n].phone for n in labels[labels >= 0]]


def _without_numba(graph: Graph, scores: Floats) -> object:
    plain = {"_advance": _advance_without_numba, "_trace_back": _follow_best_arcs}
    with mock.patch.dict(vars(sys.modules[viterbi.__module__]), plain):
        return viterbi(graph, scores)


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(resolve_path=True, path_type=Path))
@click.argument("data", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--rounds", default=5)
@click.option("--beam", default=16.0, help="Kaldi's.")
def main(folder: Path, data: Path, rounds: int, beam: float) -> None:
    recognizer, tuned = Recognizer.load(folder), load_weights(folder)
    model, weights = recognizer.listener.model, (tuned.lm_weight, tuned.insertion_penalty)
    inventory, priors = model.description.inventory, tuned.prior_scale * model.log_priors
    scores = {
        key: np.log(recognizer.posteriors(audio.source).clip(1e-30)) - priors
        for key, audio in DataDir(data / "dev").audio.items()
    }
    sentences = list(DataDir(data / "train").text.values())
    bigram, longer = (estimate_ngram(sentences, inventory.phones, order) for order in (2, 4))
    race("x real time", _contenders(inventory, longer, weights, scores.values()), rounds)
    contenders = _contenders(inventory, bigram, weights, scores.values())
    graph = recognition_graph(inventory, bigram, *weights)[0]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def kaldi() -> float:
            command = ("decode-faster-mapped", "--acoustic-scale=1", f"--beam={beam}")
            said = run(scratch, *command, "mdl", "graph.fst", "ark:scores.ark", "ark,t:hyp")
            return 1 / float(re.findall(r"frames/sec is ([\d.e-]+)", said)[-1])

        if with_kaldi := has_kaldi():
            write_archive(scratch / "scores.ark", scores.items())
            write_for_kaldi(graph, inventory.size, scratch)
            contenders[f"Kaldi, beam {beam:g}"] = kaldi
        race("x real time", contenders, rounds)
        if with_kaldi:
            same = [
                path is not None and np.array_equal(path.labels[path.labels >= 0] + 1, labels)
                for key, labels in read_int_vectors(scratch / "hyp").items()
                for path in [viterbi(graph, scores[key])]
            ]
            print(f"Kaldi found the best path's phones in {sum(same)} of {len(same)} utterances")


if __name__ == "__main__":
    main()
