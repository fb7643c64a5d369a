"""`asrdnn step`: the options and arguments of the scripts in `steps/` and `local/`.

A step's command hands them, by name, to the function `job` in its module of `asrdnn.steps`.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.options import JOBS, config_option, set_option
from asrdnn.errors import AsrdnnError

if TYPE_CHECKING:
    from asrdnn.runner.job import Job

DUE_EXIT_STATUS = 10

_Parameter = Callable[[Any], Any]  # one of click's decorators


class _AbsolutePath(click.Path):
    """Links are not followed: `data`, `store` and `exp` may be links to another disk."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.path.abspath(os.fsdecode(super().convert(value, param, ctx))))


_FOLDER, _FILE = _AbsolutePath(file_okay=False), _AbsolutePath(exists=True, dir_okay=False)


def model_path(name: str) -> Path:
    from asrdnn.model.description import find_model

    return find_model(name)


@click.group(hidden=True)
def step() -> None:
    """Run one step of the recipe."""


class _Step(click.Command):
    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        script = f"{str(self.name).replace('-', '_')}.sh"
        formatter.write_usage(script, " ".join(self.collect_usage_pieces(ctx)))


def _plans(
    name: str, config: str | None, overrides: tuple[str, ...], nj: int = 1, **given: Any
) -> "list[Callable[[], Job]]":
    """The step's job, after any that must be done first. Each is planned when its turn comes."""
    from asrdnn.runner.context import Context

    # These arguments are settings too, and change what the others resolve to.
    settings = {"corpus": given.pop("corpus", None), "finetune.init": given.pop("init", None)}
    overrides += tuple(f"{key}={value}" for key, value in settings.items() if value)
    again = (sys.executable, "-P", "-m", "asrdnn", *sys.argv[1:]) if "step" in sys.argv[1:2] else ()
    context = replace(Context.load(config, overrides), jobs=nj, command=again)
    job = import_module(f"asrdnn.steps.{name.replace('-', '_')}").job
    if name not in ("tune", "decode"):
        return [partial(job, context, **given)]
    from asrdnn.steps.decode import Plan, planned

    plan = Plan(*map(given.pop, ("model", "data", "lm", "feats", "graph")))
    plan, compiling = planned(context, plan, given["out"], given.pop("lexicon"))
    return [*filter(None, [compiling]), partial(job, context, plan, **given)]


def _carry_out(
    name: str, check: bool, shard: tuple[str, int, int] | None = None, **given: Any
) -> int:
    """With `check`, only say whether it is due, so that a cluster is not asked for nothing."""
    from asrdnn.runner import dispatch

    plans = _plans(name, **given)
    if shard:
        dispatch.work_on_shard(plans[-1](), *shard)
    elif "TORCHELASTIC_RUN_ID" in os.environ:
        dispatch.run_in_group(plans[-1]())
    else:
        for job in filter(None, map(dispatch.due, plans)):
            if check:
                click.echo(job.log_file)
                return DUE_EXIT_STATUS
            dispatch.run(job)
    return 0


def is_up_to_date(arguments: list[str]) -> bool:
    """For a step's name and arguments. A step that is not sure to be says why when it runs."""
    from asrdnn.experiment.corpus_survey import look_again
    from asrdnn.runner.dispatch import skip_if_current

    name, *rest = arguments
    if {"-h", "--help"} & set(rest) or name not in step.commands:
        return False
    look_again()  # a stage of the user's may have changed the corpus
    try:
        parsed = step.commands[name].make_context(name, rest).params
        given = {key: value for key, value in parsed.items() if key not in ("check", "shard")}
        return all(skip_if_current(plan()) for plan in _plans(name, **given))
    except (AsrdnnError, click.ClickException, OSError):
        return False


def _add(name: str, summary: str, *parameters: _Parameter) -> None:
    command = _Step(name, help=summary, callback=partial(_carry_out, name))
    check = click.option("--check", is_flag=True, hidden=True)
    for add_to in (config_option, set_option, check, *parameters):
        add_to(command)
    step.add_command(command)


def _folders(*names: str, out: str | None = None) -> list[_Parameter]:
    """Arguments. `out` is what the usage calls the last one, which the step writes."""
    read = [click.argument(name, type=model_path if name == "model" else _FOLDER) for name in names]
    return [*read, click.argument("out", metavar=out, type=_FOLDER)]


def _folder_option(name: str, meaning: str) -> _Parameter:
    kind = model_path if name == "--model" else _FOLDER
    return click.option(name, type=kind, metavar="DIR", help=meaning)


def _at_most_one(_context: object, _parameter: object, corpora: tuple[str, ...]) -> str | None:
    if len(corpora) > 1:
        raise click.BadParameter("give one corpus.")
    return corpora[0] if corpora else None


lm_option = click.option(
    "--lm",
    type=_FILE,
    metavar="ARPA",
    help="A language model over phones, or with --lexicon over words.  [default: the model's]",
)
lexicon_option = click.option(
    "--lexicon", type=_FILE, metavar="FILE", help="Decode words too, with these pronunciations."
)
_IN_JOBS = (
    click.option("--nj", type=JOBS, default=1, metavar="N", help="Jobs at once."),
    click.option("--shard", type=(str, int, int), hidden=True),
)
_DECODING = (
    *_IN_JOBS,
    lm_option,
    lexicon_option,
    _folder_option("--graph", "Decode words too, with what make_graph.sh wrote."),
    _folder_option("--feats", "The features of DATA, if they are stored already."),
    *_folders("model", "data"),
)

_add(
    "prepare-data",
    "Write a data directory in DATA for each set of CORPUS, by default the config's corpus.",
    click.argument("corpus", nargs=-1, metavar="[CORPUS]", callback=_at_most_one),
    *_folders(out="DATA"),
)
_add(
    "make-features",
    "Compute the features of the data directory DATA, and write them in FEATS.",
    *_IN_JOBS,
    click.option("--copies", is_flag=True, help="For training: add the copies of encoder.speeds."),
    *_folders("data", out="FEATS"),
)
_add(
    "compute-cmvn",
    "Write the mean and variance of the training features FEATS in CMVN.",
    *_folders("feats", out="CMVN"),
)
_add(
    "align",
    "Give each frame in FEATS an HMM state, and write the states in ALI.\n\nThey come from a "
    "model, from align.source, from the phone times in DATA, or from a flat start.",
    *_IN_JOBS,
    _folder_option("--model", "Align with this trained model."),
    _folder_option("--like", "Use the states and the aligner of these training alignments."),
    *_folders("data", "feats", out="ALI"),
)
_add(
    "train-fmllr",
    "Learn from FEATS and their alignments ALI how to adapt to a speaker. Add that to CMVN.",
    *_folders("feats", "ali", out="CMVN"),
)
_add(
    "pretrain",
    "Pre-train the hidden layers on FEATS, one after another, and write them in STACK.",
    *_folders("feats", "cmvn", out="STACK"),
)
_add(
    "finetune",
    "Train an acoustic model on FEATS and their alignments ALI, and write it in MODEL.",
    _folder_option("--stack", "Start from these pre-trained layers."),
    click.option("--init", metavar="DIR", help="Start from this trained model."),
    _folder_option("--dev-feats", "The features that choose the epoch."),
    _folder_option("--dev-ali", "Their alignments. Without both, some training data is held out."),
    click.option("--to-align", is_flag=True, help="Train for align.pass_epochs, if that is set."),
    *_folders("feats", "cmvn", "ali", out="MODEL"),
)
_add(
    "make-lm",
    "Write OUT/lm.arpa: a phone n-gram of the text in DATA, or the file in decode.lm.",
    _folder_option("--model", "Fit the language model to this model's phones."),
    *_folders("data"),
)
_add(
    "make-word-lm",
    "Write OUT/words.arpa: a Kneser-Ney n-gram of the words in TEXT.\n\n"
    "TEXT is a file with one sentence on each line, or a data directory.",
    click.option("--order", type=click.IntRange(1, 9), default=3, metavar="N", show_default=True),
    click.argument("text", type=_AbsolutePath(exists=True)),
    *_folders(),
)
_add(
    "make-graph",
    "Compile a word n-gram, a lexicon and the states of MODEL into a graph, in the folder GRAPH."
    "\n\nA graph in MODEL/graph is the model's own.",
    click.option("--lm", type=_FILE, metavar="ARPA", help="Over words.  [default: decode.word_lm]"),
    click.option("--lexicon", type=_FILE, metavar="FILE", help="[default: decode.lexicon]"),
    _folder_option("--data", "The training data, for decode.word_lm=auto."),
    *_folders("model", out="GRAPH"),
)
_add(
    "tune",
    "Find the decoding weights with the fewest errors on DATA. Write them in OUT, and decode.",
    *_DECODING,
    click.option("--update-model", is_flag=True, help="Make the best weights the model's own."),
)
_add(
    "decode",
    "Decode the data directory DATA with MODEL. Write the hypotheses and their times in OUT.",
    *_DECODING,
    _folder_option("--weights", "A folder that tune.sh wrote.  [default: the model's weights]"),
)
_add(
    "score",
    "Score the hypotheses in OUT against the text in DATA, and write OUT/per and OUT/wer.",
    *_folders("data"),
)
