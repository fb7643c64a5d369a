"""Our trainer beside Kaldi's, on Kaldi's own features and alignments. Kaldi decodes both.

WORK is a Kaldi recipe's folder. It has the features fmllr/{tr90,cv10,dev,test}, the alignments
exp/tri3_ali, the network exp/dnn that steps/nnet/train.sh made from them, and the graphs
exp/tri3/graph of phones and exp/tri3/graph_words. The phones of a set are in data/SET/text, and
the words of all sets in data/local/words.txt. Further arguments are settings for our network.
"""

import os
import sys
from pathlib import Path

import click
import pandas as pd

from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.posteriors import Posteriors
from asrdnn.kaldi.archives import write_archive
from asrdnn.kaldi.tables import read_token_table
from asrdnn.layout import recipe_root
from asrdnn.model.graph_folder import read_words
from asrdnn.model.trained import TrainedModel
from asrdnn.scoring.rates import count_errors
from benchmarks.timing import run

# The same inputs as Kaldi's network has, with nothing added.
SETTINGS = ("normalise.cmvn=global", "normalise.context=5", "finetune.stretch=0", "finetune.warp=0")
SCORED = ("dev", "test")
# For each rate: its graph, its references, and the acoustic scales to try on dev.
SEARCHES = {
    "PER": ("graph", "data/{}/text", (0.17, 0.25, 0.35)),
    "WER": ("graph_words", "data/local/words.txt", (0.07, 0.09, 0.12)),
}


def write_ours(work: Path, out: Path, settings: tuple[str, ...]) -> None:
    def step(name: str, *arguments: object) -> None:
        every = (*SETTINGS, f"features.scp={work / 'fmllr'}", *settings)
        options = ["--config", "hybrid", *(word for each in every for word in ("--set", each))]
        run(work, recipe_root() / "steps" / f"{name}.sh", *options, *arguments)

    for subset in ("tr90", "cv10", *SCORED):
        own = f"features.scp={work / 'fmllr' / subset / 'feats.scp'}"
        step("make_features", "--set", own, f"fmllr/{subset}", out / subset)
    inputs, aligned = (out / "tr90", out / "cmvn"), "exp/tri3_ali"
    step("compute_cmvn", *inputs)
    step("pretrain", *inputs, out / "stack")
    held_out = ("--dev-feats", out / "cv10", "--dev-ali", aligned)
    step("finetune", "--stack", out / "stack", *held_out, *inputs, aligned, out / "model")
    model = TrainedModel.load(out / "model")
    for subset in SCORED:
        posteriors = Posteriors(model, FeatureSet.open(out / subset))
        write_archive(out / f"asrdnn.{subset}.ark", posteriors.for_kaldi())


def write_kaldis(work: Path, out: Path) -> None:
    options = ("--no-softmax=true", "--class-frame-counts=exp/dnn/ali_train_pdf.counts")
    network = ("--feature-transform=exp/dnn/final.feature_transform", "exp/dnn/final.nnet")
    for subset in SCORED:
        files = (f"scp:fmllr/{subset}/feats.scp", f"ark:{out}/Kaldi.{subset}.ark")
        run(work, "nnet-forward", *options, *network, *files)


def error_rate(work: Path, archive: Path, subset: str, rate: str, scale: float) -> float:
    name, references, _ = SEARCHES[rate]
    graph, found = work / "exp" / "tri3" / name, archive.with_suffix(".hyp")
    options = ("--beam=15", "--max-active=3000", f"--acoustic-scale={scale}")
    files = ("exp/dnn/final.mdl", graph / "HCLG.fst", f"ark:{archive}", f"ark,t:{found}")
    run(work, "decode-faster-mapped", *options, *files)
    said, symbols = (
        read_token_table(work / references.format(subset)),
        read_words(graph / "words.txt"),
    )
    heard = {key: [symbols[int(n)] for n in own] for key, own in read_token_table(found).items()}
    keys = read_token_table(work / "fmllr" / subset / "utt2spk")
    return count_errors([(said[key], heard.get(key, [])) for key in keys]).per


@click.command(help=__doc__)
@click.argument("work", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("out", type=click.Path(resolve_path=True, path_type=Path))
@click.argument("settings", nargs=-1)
def main(work: Path, out: Path, settings: tuple[str, ...]) -> None:
    os.environ["ASRDNN_PYTHON"] = sys.executable
    write_ours(work, out, settings)
    write_kaldis(work, out)
    rows = []
    for trainer in ("asrdnn", "Kaldi"):
        for rate, (*_, scales) in SEARCHES.items():
            dev, test = (out / f"{trainer}.{subset}.ark" for subset in SCORED)
            on_dev, scale = min((error_rate(work, dev, "dev", rate, n), n) for n in scales)
            on_test = error_rate(work, test, "test", rate, scale)
            rows.append(
                {"trainer": trainer, "": rate, "scale": scale, "dev": on_dev, "test": on_test}
            )
    print(pd.DataFrame(rows).round(2).to_markdown(index=False))


if __name__ == "__main__":
    main()
