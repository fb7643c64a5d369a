"""`asrdnn run`, `init` and `study`."""

from pathlib import Path

import click

from asrdnn.cli.options import FOLDER, work_option
from asrdnn.experiment.supervisor import usable_cores

STAGE = click.IntRange(0, 7)
STAGE.name = "stage"
_corpus_option = click.option(
    "--corpus",
    metavar="PATH",
    help="A folder, demo, timit-sample or mini-librispeech.  [default: demo]",
)
_set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of conf/small.yaml.",
)


def _jobs_option(meaning: str) -> click.Option:
    return click.Option(
        ["--nj"],
        type=click.IntRange(1, 10_000),
        default=lambda: min(usable_cores(), 16),
        metavar="N",
        help=f"{meaning}  [default: the cores, up to 16]",
    )


def _not_an_option(
    context: click.Context, parameter: click.Parameter, value: str | None
) -> str | None:
    if value is not None and (not value or value.startswith("--")):
        raise click.BadParameter("it needs a value.")
    return value


@click.command(params=[_jobs_option("Feature jobs at once.")])
@_corpus_option
@click.option(
    "--config", metavar="PRESET|FILE", help="small, paper, best or a YAML file.  [default: small]"
)
@click.option(
    "--exp",
    metavar="NAME",
    callback=_not_an_option,
    help="The experiment; it remembers its settings.",
)
@click.option("--stage", type=STAGE, metavar="N", help="Run stage N again, then the later ones.")
@click.option("--stop-stage", type=STAGE, default=7, metavar="M", help="Stop after stage M.")
@_set_option
@work_option
def run(
    corpus: str | None,
    config: str | None,
    exp: str | None,
    stage: int | None,
    stop_stage: int,
    overrides: tuple[str, ...],
    work: Path,
    nj: int,
) -> int:
    """Run the recipe, from a corpus to a PER. What is up to date is skipped.

    \b
    Stages: 0 prepare    1 features   2 normalise  3 align
            4 pretrain   5 finetune   6 decode     7 score
    """
    if stage is not None and stop_stage < stage:
        raise click.UsageError(f"--stop-stage {stop_stage} is before --stage {stage}.")
    from asrdnn.experiment.plan import choose_experiment
    from asrdnn.experiment.recipe import per_lines, run_recipe

    experiment = choose_experiment(work, exp, corpus, config, overrides)
    status = run_recipe(experiment, stage, stop_stage, nj)
    for line in [] if status else per_lines(experiment):
        click.echo(line)
    return status


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: Path) -> None:
    """Copy the recipe into DIR, to be edited and run there."""
    from asrdnn.layout import copy_recipe

    copy_recipe(folder)
    click.echo(folder / "run.sh")


@click.command(params=[_jobs_option("Runs at once.")])
@click.argument("name", metavar="zheng|amaral|FILE")
@_corpus_option
@click.option("--seeds", type=click.IntRange(1, 1000), metavar="N", help="Seeds for each cell.")
@_set_option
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
    from asrdnn.studies.definition import load_study
    from asrdnn.studies.runner import run_study

    for path in run_study(load_study(name, corpus, seeds, overrides), work, nj, plan):
        click.echo(path)
