"""`asrdnn step`: the options and arguments of the scripts in `steps/` and `local/`."""

import functools
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.options import config_option, set_option

if TYPE_CHECKING:
    from asrdnn.steps.context import Context
    from asrdnn.steps.decode import Plan
    from asrdnn.steps.job import Job

DUE_EXIT_STATUS = 10


class _Folder(click.Path):
    """Links are not followed: `data`, `store` and `exp` may be links to another disk."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.path.abspath(os.fsdecode(super().convert(value, param, ctx))))


class _Model(click.ParamType[Path]):
    name = "model"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        from asrdnn.folders.description import find_model

        return find_model(value)


_FOLDER, _FILE, MODEL = _Folder(file_okay=False), _Folder(exists=True, dir_okay=False), _Model()


class _Step(click.Command):
    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        script = f"{str(self.name).replace('-', '_')}.sh"
        formatter.write_usage(script, " ".join(self.collect_usage_pieces(ctx)))


class _Steps(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        from asrdnn.legacy.arguments import old_stage_call

        if old := old_stage_call(args):
            return "stage", stage, old
        return super().resolve_command(ctx, args)


@click.group(cls=_Steps, hidden=True)
def step() -> None:
    """Run one step of the recipe."""


def carry_out(plan: "Callable[[], Job]", check: bool = False) -> int:
    """With `check`, only say whether it is due, so that a cluster is not asked for nothing."""
    from asrdnn.steps import running

    in_group = "TORCHELASTIC_RUN_ID" in os.environ
    if in_group and os.environ["RANK"] != "0":
        running.assist(plan())
        return 0
    job = plan() if in_group else running.due(plan)  # the other processes would wait for ever
    if job and check:
        click.echo(running.log_file(job))
        return DUE_EXIT_STATUS
    if job:
        running.run(job, force=in_group)
    return 0


def is_up_to_date(arguments: list[str]) -> bool:
    """For a step's name and arguments. A step that is not sure to be says why when it runs."""
    from asrdnn.errors import AsrdnnError
    from asrdnn.folders.corpus import look_again
    from asrdnn.steps import running

    name, *rest = arguments
    if {"-h", "--help"} & set(rest) or name not in step.commands:
        return False
    look_again()  # a stage of the user's may have changed the corpus
    try:
        command = step.commands[name]
        with command.make_context(name, rest, obj=running.skip_if_current) as context:
            return bool(command.invoke(context))
    except (AsrdnnError, click.ClickException, OSError):
        return False


def _step(
    name: str, before: "Callable[..., Callable[[], Job] | None] | None" = None
) -> Callable[[Callable[..., "Job"]], click.Command]:
    """Makes a command of a function from a `Context` and arguments to a `Job`.

    `before` takes the same arguments, and may plan a job that has to be done first.
    """

    def decorate(plan: Callable[..., "Job"]) -> click.Command:
        @step.command(name, cls=_Step)
        @config_option
        @set_option
        @click.option("--check", is_flag=True, hidden=True)
        @functools.wraps(plan)
        def command(config: str | None, overrides: tuple[str, ...], check: bool, **own: Any) -> int:
            from asrdnn.steps import running
            from asrdnn.steps.context import Context
            from asrdnn.steps.shards import Shard

            # These arguments are settings too, and change what the others resolve to.
            given = {"corpus": own.pop("corpus", None), "finetune.init": own.pop("init", None)}
            overrides += tuple(f"{key}={value}" for key, value in given.items() if value)
            handle = click.get_current_context().obj or functools.partial(carry_out, check=check)
            jobs, shard = own.pop("nj", 1), own.pop("shard", None)
            context = functools.cache(
                lambda: replace(Context.load(config, overrides), jobs=jobs, command=_own_command())
            )
            if shard:
                running.work_on_shard(plan(context(), **own), Shard(*shard))
                return 0
            if before and (first := before(context(), **own)):
                # Asked whether it is up to date, a step says 1 for yes. Otherwise 0 is success.
                status = int(handle(first))
                if status != bool(click.get_current_context().obj):
                    return status
            return int(handle(lambda: plan(context(), **own)))

        return command

    return decorate


def _own_command() -> tuple[str, ...]:
    again = (sys.executable, "-P", "-m", "asrdnn", *sys.argv[1:])
    return again if sys.argv[1:2] == ["step"] else ()


def _in_jobs(function: Any) -> Any:
    function = click.option("--shard", type=(str, int, int), hidden=True)(function)
    jobs = click.IntRange(1, 10_000)
    return click.option("--nj", type=jobs, default=1, metavar="N", help="Jobs at once.")(function)


def _folders(*names: str) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for name in reversed(names):
            function = click.argument(name, type=MODEL if name == "model" else _FOLDER)(function)
        return function

    return decorate


def _folder_option(name: str, meaning: str) -> Callable[[Any], Any]:
    return click.option(
        name, type=MODEL if name == "--model" else _FOLDER, metavar="DIR", help=meaning
    )


@_step("prepare-data")
@click.argument("corpus", nargs=-1, metavar="[CORPUS]", callback=lambda _, __, v: _at_most_one(v))
@_folders("data")
def prepare_data(context: "Context", data: Path) -> "Job":
    """Write a data directory in DATA for each set of CORPUS, by default the config's corpus."""
    from asrdnn.steps.prepare_data import job

    return job(context, data)


def _at_most_one(corpora: tuple[str, ...]) -> str | None:
    if len(corpora) > 1:
        raise click.BadParameter("give one corpus.")
    return corpora[0] if corpora else None


@_step("make-features")
@_in_jobs
@click.option("--copies", is_flag=True, help="For training: add the copies of encoder.speeds.")
@_folders("data", "feats")
def make_features(context: "Context", data: Path, feats: Path, copies: bool) -> "Job":
    """Compute the features of the data directory DATA, and write them in FEATS."""
    from asrdnn.steps.make_features import job

    return job(context, data, feats, copies)


@_step("compute-cmvn")
@_folders("feats", "cmvn")
def compute_cmvn(context: "Context", feats: Path, cmvn: Path) -> "Job":
    """Write the mean and variance of the training features FEATS in CMVN."""
    from asrdnn.steps.compute_cmvn import job

    return job(context, feats, cmvn)


@_step("align")
@_in_jobs
@_folder_option("--model", "Align with this trained model.")
@_folder_option("--like", "Use the states and the aligner of these training alignments.")
@_folders("data", "feats", "ali")
def align(
    context: "Context", data: Path, feats: Path, ali: Path, model: Path | None, like: Path | None
) -> "Job":
    """Give each frame in FEATS an HMM state, and write the states in ALI.

    They come from a model, from align.source, from the phone times in DATA, or from a flat start.
    """
    from asrdnn.steps.align import job

    return job(context, data, feats, ali, model, like)


@_step("pretrain")
@_folders("feats", "cmvn", "stack")
def pretrain(context: "Context", feats: Path, cmvn: Path, stack: Path) -> "Job":
    """Pre-train the hidden layers on FEATS, one after another, and write them in STACK."""
    from asrdnn.steps.pretrain import job

    return job(context, feats, cmvn, stack)


@_step("finetune")
@_folder_option("--stack", "Start from these pre-trained layers.")
@click.option("--init", metavar="DIR", help="Start from this trained model.")
@_folder_option("--dev-feats", "The features that choose the epoch.")
@_folder_option("--dev-ali", "Their alignments. Without both, some training data is held out.")
@click.option("--to-align", is_flag=True, help="Train for align.pass_epochs, if that is set.")
@_folders("feats", "cmvn", "ali")
@click.argument("out", metavar="MODEL", type=_FOLDER)
def finetune(context: "Context", out: Path, to_align: bool, **folders: Any) -> "Job":
    """Train an acoustic model on FEATS and their alignments ALI, and write it in MODEL."""
    from asrdnn.steps.finetune import Plan, job

    return job(context, Plan(**folders), out, to_align)


@_step("make-lm")
@_folder_option("--model", "Fit the language model to this model's phones.")
@_folders("data", "out")
def make_lm(context: "Context", data: Path, out: Path, model: Path | None) -> "Job":
    """Write OUT/lm.arpa: a phone n-gram of the text in DATA, or the file in decode.lm."""
    from asrdnn.steps.make_lm import job

    return job(context, data, out, model)


@_step("make-word-lm")
@click.option("--order", type=click.IntRange(1, 9), default=3, metavar="N", show_default=True)
@click.argument("text", type=_Folder(exists=True))
@_folders("out")
def make_word_lm(context: "Context", text: Path, out: Path, order: int) -> "Job":
    """Write OUT/words.arpa: a Kneser-Ney n-gram of the words in TEXT.

    TEXT is a file with one sentence on each line, or a data directory.
    """
    from asrdnn.steps.make_word_lm import job

    return job(context, text, out, order)


@_step("make-graph")
@click.option("--lm", type=_FILE, metavar="ARPA", help="Over words.  [default: decode.word_lm]")
@click.option("--lexicon", type=_FILE, metavar="FILE", help="[default: decode.lexicon]")
@_folder_option("--data", "The training data, for decode.word_lm=auto.")
@_folders("model")
@click.argument("out", metavar="GRAPH", type=_FOLDER)
def make_graph(context: "Context", **arguments: Any) -> "Job":
    """Compile a word n-gram, a lexicon and the states of MODEL into a graph, in the folder GRAPH.

    A graph in MODEL/graph is the model's own.
    """
    from asrdnn.steps.make_graph import job

    return job(context, **arguments)


lm_option = click.option(
    "--lm",
    type=_FILE,
    metavar="ARPA",
    help="A language model over phones, or with --lexicon over words.  [default: the model's]",
)
lexicon_option = click.option(
    "--lexicon", type=_FILE, metavar="FILE", help="Decode words too, with these pronunciations."
)
_graph_option = _folder_option("--graph", "Decode words too, with what make_graph.sh wrote.")
_feats_option = _folder_option("--feats", "The features of DATA, if they are stored already.")


def _planned(context: "Context", given: dict[str, Any]) -> "tuple[Plan, Callable[[], Job] | None]":
    from asrdnn.folders.data import DataDir
    from asrdnn.steps.decode import Plan, planned

    plan = Plan(given["model"], DataDir(given["data"]), given["lm"], given["feats"], given["graph"])
    return planned(context, plan, given["out"], given["lexicon"])


def _compiling(context: "Context", **given: Any) -> "Callable[[], Job] | None":
    return _planned(context, given)[1]


@_step("tune", before=_compiling)
@_in_jobs
@lm_option
@lexicon_option
@_graph_option
@_feats_option
@click.option("--update-model", is_flag=True, help="Make the best weights the model's own.")
@_folders("model", "data", "out")
def tune(context: "Context", update_model: bool, **given: Any) -> "Job":
    """Find the decoding weights with the fewest errors on DATA. Write them in OUT, and decode."""
    from asrdnn.steps.tune import job

    return job(context, _planned(context, given)[0], given["out"], update_model)


@_step("decode", before=_compiling)
@_in_jobs
@lm_option
@lexicon_option
@_graph_option
@_feats_option
@_folder_option("--weights", "A folder that tune.sh wrote.  [default: the model's weights]")
@_folders("model", "data", "out")
def decode(context: "Context", weights: Path | None, **given: Any) -> "Job":
    """Decode the data directory DATA with MODEL. Write the hypotheses and their times in OUT."""
    from asrdnn.steps.decode import job

    return job(context, _planned(context, given)[0], given["out"], weights)


@_step("score")
@_folders("data", "out")
def score(context: "Context", data: Path, out: Path) -> "Job":
    """Score the hypotheses in OUT against the text in DATA, and write OUT/per and OUT/wer."""
    from asrdnn.steps.score import job

    return job(context, data, out)


@click.command(hidden=True)
@click.option("--config", type=_FILE, required=True)
@click.option("--log")
@click.option("--shards")
@click.option("--shard", type=(int, int))
@click.option("--nj", default=1)
@click.option("--check", is_flag=True)
@click.argument("name")
@click.argument("folders", nargs=-1, type=_FOLDER)
def stage(
    config: Path,
    log: str | None,
    shard: tuple[int, int] | None,
    check: bool,
    name: str,
    folders: tuple[Path, ...],
    **_: object,
) -> int:
    """A whole stage, as the scripts of format 1 call it."""
    from asrdnn.legacy.script import old_stage

    if shard:  # those scripts ask for the shards first, but the step now makes its own
        return 0
    for plan in old_stage(name, config, folders, log):
        if status := carry_out(plan, check):
            return status
    return 0
