"""Our exact search beside Kaldi's beam search, on one core, over the same graph and scores.

EXP is a TIMIT experiment that ran with `--set decode.loglikes=true`.
"""

import re
import tempfile
from pathlib import Path

import click
import numpy as np

from asrdnn.filenames import LM
from asrdnn.kaldi.archives import read_int_vectors, read_matrices
from asrdnn.lm.arpa import read_arpa
from asrdnn.model.decoding_weights import load_weights
from asrdnn.model.trained import TrainedModel
from asrdnn.search.graphs import recognition_graph
from asrdnn.search.viterbi import Graph, viterbi
from benchmarks.timing import has_kaldi, race, run, timed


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


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--rounds", default=5)
@click.option("--beam", default=16.0, help="Kaldi's.")
def main(folder: Path, rounds: int, beam: float) -> None:
    inventory, weights = TrainedModel.load(folder).description.inventory, load_weights(folder)
    bigram, archive = read_arpa(folder / LM), folder / "decode_test" / "loglikes.ark"
    graph, _ = recognition_graph(inventory, bigram, weights.lm_weight, weights.insertion_penalty)
    scores = read_matrices(archive)
    seconds = sum(map(len, scores.values())) / 100
    contenders = {
        "asrdnn, exact": timed(lambda: [viterbi(graph, each) for each in scores.values()], seconds)
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def kaldi() -> float:
            command = ("decode-faster-mapped", "--acoustic-scale=1", f"--beam={beam}")
            said = run(scratch, *command, "mdl", "graph.fst", f"ark:{archive}", "ark,t:hyp")
            return 1 / float(re.findall(r"frames/sec is ([\d.e-]+)", said)[-1])

        if has_kaldi():
            write_for_kaldi(graph, inventory.size, scratch)
            contenders[f"Kaldi, beam {beam:g}"] = kaldi
        race("x real time", contenders, rounds)
        if len(contenders) > 1:
            same = [
                path is not None and np.array_equal(path.labels[path.labels >= 0] + 1, labels)
                for key, labels in read_int_vectors(scratch / "hyp").items()
                for path in [viterbi(graph, scores[key])]
            ]
            print(f"Kaldi found the best path's phones in {sum(same)} of {len(same)} utterances")


if __name__ == "__main__":
    main()
