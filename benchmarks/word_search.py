"""Our search for words beside Kaldi's decode-faster-mapped, on one core and the same likelihoods.

MODEL is the folder of a Kaldi triphone model, and KALDI_GRAPH is what mkgraph.sh made for it from
LM and LEXICON. Our graph is compiled from the same tree and files into GRAPH, unless it is there.
LOGLIKES is an archive of the model's log-likelihoods, and TEXT has their words. The times are
processor times. They include reading the archive, and leave out loading the graph.
"""

import resource
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.alignments import model_inventory
from asrdnn.kaldi.archives import read_matrices
from asrdnn.kaldi.model import read_transition_model
from asrdnn.kaldi.tables import read_token_table
from asrdnn.lexicon.text import scored_words
from asrdnn.model.graph_folder import fits, load_graph, read_words
from asrdnn.model.graph_sources import GraphLexicon, write_graph
from asrdnn.scoring.rates import count_errors
from asrdnn.search.weights import DecodingWeights
from asrdnn.search.word_decoder import WordDecoder, most_active
from benchmarks.timing import run

_PATH = click.Path(resolve_path=True, path_type=Path)
Words = dict[str, list[str]]


def kaldi(
    model: Path, graph: Path, archive: Path, weight: float, beam: float
) -> tuple[Words, float]:
    options = (
        f"--acoustic-scale={1 / weight}",
        f"--beam={beam}",
        f"--max-active={most_active(beam)}",
    )
    files = (model / "final.mdl", graph / "HCLG.fst", f"ark:{archive}", "ark,t:hyp")
    with tempfile.TemporaryDirectory() as scratch:
        before = _childrens_seconds()
        run(Path(scratch), "decode-faster-mapped", *options, *files)
        seconds, found = _childrens_seconds() - before, read_token_table(Path(scratch, "hyp"))
    words = read_words(graph / "words.txt")
    spoken = {key: [words[int(n)] for n in own] for key, own in found.items()}
    return {key: [word for word in own if word != "!SIL"] for key, own in spoken.items()}, seconds


def _childrens_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@click.command(help=__doc__)
@click.argument("model", type=_PATH)
@click.argument("kaldi_graph", type=_PATH)
@click.argument("lm", type=_PATH)
@click.argument("lexicon", type=_PATH)
@click.argument("graph", type=_PATH)
@click.argument("loglikes", type=_PATH)
@click.argument("text", type=_PATH)
@click.option("--lm-weight", default=14.0)
@click.option("--beam", "beams", multiple=True, default=(9.0, 11.0, 13.0, 15.0))
def main(
    model: Path, graph: Path, loglikes: Path, lm_weight: float, beams: list[float], **paths: Path
) -> None:
    transitions, nothing = read_transition_model(model / "final.mdl"), Inventory({}, "SIL", 0)
    inventory = model_inventory(transitions, model / "phones.txt", nothing, model / "tree")
    if not fits(graph, inventory):
        graph.mkdir(parents=True, exist_ok=True)
        write_graph(graph, paths["lm"], GraphLexicon.of(model, inventory, paths["lexicon"]), "LM")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"compiled for {inventory.size} states in {time.process_time():.0f} s, {peak:.2f} GB")
    ours, said = load_graph(graph, inventory), read_token_table(paths["text"])
    with tempfile.NamedTemporaryFile() as one_frame:
        one_frame.write(f"x [ {'0 ' * inventory.size}]\n".encode())
        one_frame.flush()
        loading = min(
            kaldi(model, paths["kaldi_graph"], Path(one_frame.name), 1, 1)[1] for _ in "ab"
        )
    rows = []
    for beam in beams:
        started, priors = time.process_time(), np.zeros(inventory.size, np.float32)
        decoder = WordDecoder(inventory, ours, priors, DecodingWeights(lm_weight, 0, 0), beam)
        heard = {key: decoder.words(each) for key, each in read_matrices(loglikes).items()}
        results = {"asrdnn": (heard, time.process_time() - started)}
        theirs, seconds = kaldi(model, paths["kaldi_graph"], loglikes, lm_weight, beam)
        results["Kaldi"] = (theirs, seconds - loading)
        rows.append({"beam": f"{beam:g}"})
        for name, (found, seconds) in results.items():
            pairs = [(scored_words(said[key]), scored_words(found.get(key, []))) for key in heard]
            wer = count_errors(pairs).per
            rows[-1] |= {f"{name} WER": f"{wer:.2f}", f"{name} seconds": f"{seconds:.1f}"}
    print(f"{len(heard)} utterances, {sum(len(said[key]) for key in heard)} words")
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
