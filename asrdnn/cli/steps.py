"""`asrdnn step`: the options and arguments of the scripts in `steps/` and `local/`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.step_command import (
    FILE,
    FOLDER,
    AbsolutePath,
    folder_option,
    folders,
    in_jobs,
    step,
    step_command,
)

if TYPE_CHECKING:
    from asrdnn.runner.context import Context
    from asrdnn.runner.job import Job
    from asrdnn.steps.decode import Plan

__all__ = ["is_up_to_date", "lexicon_option", "lm_option", "step"]


def is_up_to_date(arguments: list[str]) -> bool:
    """For a step's name and arguments. A step that is not sure to be says why when it runs."""
    from asrdnn.errors import AsrdnnError
    from asrdnn.experiment.corpus_survey import look_again
    from asrdnn.runner import dispatch

    name, *rest = arguments
    if {"-h", "--help"} & set(rest) or name not in step.commands:
        return False
    look_again()  # a stage of the user's may have changed the corpus
    try:
        command = step.commands[name]
        with command.make_context(name, rest, obj=dispatch.skip_if_current) as context:
            return bool(command.invoke(context))
    except (AsrdnnError, click.ClickException, OSError):
        return False


@step_command("prepare-data")
@click.argument("corpus", nargs=-1, metavar="[CORPUS]", callback=lambda _, __, v: _at_most_one(v))
@folders("data")
def prepare_data(context: "Context", data: Path) -> "Job":
    """Write a data directory in DATA for each set of CORPUS, by default the config's corpus."""
    from asrdnn.steps.prepare_data import job

    return job(context, data)


def _at_most_one(corpora: tuple[str, ...]) -> str | None:
    if len(corpora) > 1:
        raise click.BadParameter("give one corpus.")
    return corpora[0] if corpora else None


@step_command("make-features")
@in_jobs
@click.option("--copies", is_flag=True, help="For training: add the copies of encoder.speeds.")
@folders("data", "feats")
def make_features(context: "Context", data: Path, feats: Path, copies: bool) -> "Job":
    """Compute the features of the data directory DATA, and write them in FEATS."""
    from asrdnn.steps.make_features import job

    return job(context, data, feats, copies)


@step_command("compute-cmvn")
@folders("feats", "cmvn")
def compute_cmvn(context: "Context", feats: Path, cmvn: Path) -> "Job":
    """Write the mean and variance of the training features FEATS in CMVN."""
    from asrdnn.steps.compute_cmvn import job

    return job(context, feats, cmvn)


@step_command("align")
@in_jobs
@folder_option("--model", "Align with this trained model.")
@folder_option("--like", "Use the states and the aligner of these training alignments.")
@folders("data", "feats", "ali")
def align(
    context: "Context", data: Path, feats: Path, ali: Path, model: Path | None, like: Path | None
) -> "Job":
    """Give each frame in FEATS an HMM state, and write the states in ALI.

    They come from a model, from align.source, from the phone times in DATA, or from a flat start.
    """
    from asrdnn.steps.align import job

    return job(context, data, feats, ali, model, like)


@step_command("train-fmllr")
@folders("feats", "ali", "cmvn")
def train_fmllr(context: "Context", feats: Path, ali: Path, cmvn: Path) -> "Job":
    """Learn from FEATS and their alignments ALI how to adapt to a speaker. Add that to CMVN."""
    from asrdnn.steps.train_fmllr import job

    return job(context, feats, ali, cmvn)


@step_command("pretrain")
@folders("feats", "cmvn", "stack")
def pretrain(context: "Context", feats: Path, cmvn: Path, stack: Path) -> "Job":
    """Pre-train the hidden layers on FEATS, one after another, and write them in STACK."""
    from asrdnn.steps.pretrain import job

    return job(context, feats, cmvn, stack)


@step_command("finetune")
@folder_option("--stack", "Start from these pre-trained layers.")
@click.option("--init", metavar="DIR", help="Start from this trained model.")
@folder_option("--dev-feats", "The features that choose the epoch.")
@folder_option("--dev-ali", "Their alignments. Without both, some training data is held out.")
@click.option("--to-align", is_flag=True, help="Train for align.pass_epochs, if that is set.")
@folders("feats", "cmvn", "ali")
@click.argument("out", metavar="MODEL", type=FOLDER)
def finetune(context: "Context", out: Path, to_align: bool, **given: Any) -> "Job":
    """Train an acoustic model on FEATS and their alignments ALI, and write it in MODEL."""
    from asrdnn.steps.finetune import Plan, job

    return job(context, Plan(**given), out, to_align)


@step_command("make-lm")
@folder_option("--model", "Fit the language model to this model's phones.")
@folders("data", "out")
def make_lm(context: "Context", data: Path, out: Path, model: Path | None) -> "Job":
    """Write OUT/lm.arpa: a phone n-gram of the text in DATA, or the file in decode.lm."""
    from asrdnn.steps.make_lm import job

    return job(context, data, out, model)


@step_command("make-word-lm")
@click.option("--order", type=click.IntRange(1, 9), default=3, metavar="N", show_default=True)
@click.argument("text", type=AbsolutePath(exists=True))
@folders("out")
def make_word_lm(context: "Context", text: Path, out: Path, order: int) -> "Job":
    """Write OUT/words.arpa: a Kneser-Ney n-gram of the words in TEXT.

    TEXT is a file with one sentence on each line, or a data directory.
    """
    from asrdnn.steps.make_word_lm import job

    return job(context, text, out, order)


@step_command("make-graph")
@click.option("--lm", type=FILE, metavar="ARPA", help="Over words.  [default: decode.word_lm]")
@click.option("--lexicon", type=FILE, metavar="FILE", help="[default: decode.lexicon]")
@folder_option("--data", "The training data, for decode.word_lm=auto.")
@folders("model")
@click.argument("out", metavar="GRAPH", type=FOLDER)
def make_graph(context: "Context", **arguments: Any) -> "Job":
    """Compile a word n-gram, a lexicon and the states of MODEL into a graph, in the folder GRAPH.

    A graph in MODEL/graph is the model's own.
    """
    from asrdnn.steps.make_graph import job

    return job(context, **arguments)


lm_option = click.option(
    "--lm",
    type=FILE,
    metavar="ARPA",
    help="A language model over phones, or with --lexicon over words.  [default: the model's]",
)
lexicon_option = click.option(
    "--lexicon", type=FILE, metavar="FILE", help="Decode words too, with these pronunciations."
)
_graph_option = folder_option("--graph", "Decode words too, with what make_graph.sh wrote.")
_feats_option = folder_option("--feats", "The features of DATA, if they are stored already.")


def _planned(context: "Context", given: dict[str, Any]) -> "tuple[Plan, Callable[[], Job] | None]":
    from asrdnn.folders.data import DataDir
    from asrdnn.steps.decode import Plan, planned

    plan = Plan(given["model"], DataDir(given["data"]), given["lm"], given["feats"], given["graph"])
    return planned(context, plan, given["out"], given["lexicon"])


def _compiling(context: "Context", **given: Any) -> "Callable[[], Job] | None":
    return _planned(context, given)[1]


@step_command("tune", before=_compiling)
@in_jobs
@lm_option
@lexicon_option
@_graph_option
@_feats_option
@click.option("--update-model", is_flag=True, help="Make the best weights the model's own.")
@folders("model", "data", "out")
def tune(context: "Context", update_model: bool, **given: Any) -> "Job":
    """Find the decoding weights with the fewest errors on DATA. Write them in OUT, and decode."""
    from asrdnn.steps.tune import job

    return job(context, _planned(context, given)[0], given["out"], update_model)


@step_command("decode", before=_compiling)
@in_jobs
@lm_option
@lexicon_option
@_graph_option
@_feats_option
@folder_option("--weights", "A folder that tune.sh wrote.  [default: the model's weights]")
@folders("model", "data", "out")
def decode(context: "Context", weights: Path | None, **given: Any) -> "Job":
    """Decode the data directory DATA with MODEL. Write the hypotheses and their times in OUT."""
    from asrdnn.steps.decode import job

    return job(context, _planned(context, given)[0], given["out"], weights)


@step_command("score")
@folders("data", "out")
def score(context: "Context", data: Path, out: Path) -> "Job":
    """Score the hypotheses in OUT against the text in DATA, and write OUT/per and OUT/wer."""
    from asrdnn.steps.score import job

    return job(context, data, out)
