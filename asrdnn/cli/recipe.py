"""`asrdnn run`, `init` and `study`."""

import os
import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from asrdnn.cli.options import FOLDER, JOBS, config_option, set_option, work_option
from asrdnn.cli.steps import is_up_to_date
from asrdnn.cores import usable_cores
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.script import read_stages, running_script
from asrdnn.layout import copy_recipe, recipe_root, script_environment

_corpus_option = click.option(
    "--corpus",
    metavar="PATH",
    help="A folder, demo, timit-sample or mini-librispeech.  [default: demo]",
)


def _jobs_option(meaning: str) -> Callable[[Any], Any]:
    meaning += "  [default: the cores, up to 16]"
    return click.option(
        "--nj", type=JOBS, default=min(usable_cores(), 16), metavar="N", help=meaning
    )


def _not_an_option(value: str) -> str:
    if not value or value.startswith("--"):
        raise click.BadParameter("it needs a value.")
    return value


class _RunCommand(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Stages"):
            formatter.write_dl([(each.label, each.title) for each in read_stages(running_script())])


def _known_stage(text: str) -> float:
    stages, value = read_stages(running_script()), click.FLOAT(text)
    numbers = [stage.number for stage in stages]
    if stages and not min(*numbers, 0) <= value <= max(numbers):
        raise click.BadParameter(f"the stages are {', '.join(each.label for each in stages)}.")
    return float(value)


@click.command(cls=_RunCommand)
@_jobs_option("Jobs at once, for features, alignment and decoding.")
@_corpus_option
@config_option
@click.option(
    "--exp", type=_not_an_option, metavar="NAME", help="The experiment; it remembers its settings."
)
@click.option(
    "--stage", type=_known_stage, metavar="N", help="Run stage N again, then the later ones."
)
@click.option("--stop-stage", type=_known_stage, metavar="M", help="Stop after stage M.")
@set_option
@work_option
def run(
    corpus: str | None,
    config: str | None,
    exp: str | None,
    stage: float | None,
    stop_stage: float | None,
    overrides: tuple[str, ...],
    work: Path,
    nj: int,
) -> int:
    """Run the recipe, from a corpus to a PER. What is up to date is skipped."""
    if stage is not None and stop_stage is not None and stop_stage < stage:
        raise click.UsageError(f"--stop-stage {stop_stage:g} is before --stage {stage:g}.")
    if "ASRDNN_SCRIPT" in os.environ:  # such a script would start this command again, for ever
        raise AsrdnnError(
            "this run.sh is from the first release. Make a new copy with `asrdnn init`, and give "
            "it the same --work folder: your experiments are kept"
        )
    if not (shell := os.environ.pop("ASRDNN_SHELL", "")):  # run.sh names its own process
        script = ["bash", str(recipe_root() / "run.sh"), *sys.argv[2:]]
        os.execvpe(script[0], script, script_environment({}))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background process ignores it
    from asrdnn.experiment.choice import choose_experiment, with_shared_folders
    from asrdnn.experiment.config import parse_overrides
    from asrdnn.experiment.uses import warn_of_ignored_settings
    from asrdnn.migrations import upgrade
    from asrdnn.runner.companion import accompany
    from asrdnn.runner.invocation import Run

    experiment = choose_experiment(work, exp, corpus, config, overrides)
    upgrade(work, experiment.folder)
    warn_of_ignored_settings(experiment.config, experiment.resolved, parse_overrides(overrides))
    command = shlex.join([os.environ["ASRDNN_RECIPE"], *sys.argv[2:]])
    this = Run(with_shared_folders(experiment), command, stage, stop_stage)
    status, lines = accompany(this, int(shell), nj, is_up_to_date)
    for line in lines:
        click.echo(line)
    return status


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: Path) -> None:
    """Copy the recipe into DIR, to be edited and run there."""
    copy_recipe(folder)
    click.echo(folder / "run.sh")


@click.command()
@_jobs_option("Runs at once.")
@click.argument("name", metavar="zheng|amaral|FILE")
@_corpus_option
@click.option("--seeds", type=click.IntRange(1, 1000), metavar="N", help="Seeds for each cell.")
@set_option
@work_option
@click.option("--plan", is_flag=True, help="Print the plan and stop.")
def study(
    name: str,
    corpus: str | None,
    seeds: int | None,
    overrides: tuple[str, ...],
    work: Path,
    nj: int,
    plan: bool,
) -> None:
    """Run a grid of experiments, and report which differences are more than noise."""
    from asrdnn.migrations import upgrade
    from asrdnn.studies.definition import load_study
    from asrdnn.studies.grid import run_study

    chosen = load_study(name, corpus, seeds, overrides)
    upgrade((work / "studies" / chosen.name).resolve())
    for path in run_study(chosen, work, nj, plan):
        click.echo(path)
