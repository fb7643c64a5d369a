"""`asrdnn report` and `compare`."""

from pathlib import Path

import click

from asrdnn.cli.options import work_option
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log


@click.command()
@work_option
def report(work: Path) -> None:
    """Write report.html, which shows the experiments of a work directory side by side."""
    from asrdnn.experiment.summaries import update_summaries

    if (work / "exp").is_dir():
        update_summaries(work, report="anew")
    if not (work / "report.html").exists():
        raise AsrdnnError(
            f"{work}: no experiment here has a current PER; run the recipe, or give --work"
        )
    click.echo(work / "report.html")


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option(
    "--on", "subset", type=click.Choice(["dev", "test"]), default="test", show_default=True
)
@work_option
def compare(first: str, second: str, subset: str, work: Path) -> None:
    """Say whether experiments A and B (names or folders) differ by more than noise."""
    from asrdnn.experiment.directory import Experiment
    from asrdnn.experiment.results import Result, scored_pairs
    from asrdnn.scoring.errors import count_errors
    from asrdnn.scoring.significance import paired_difference

    folders = [
        work / "exp" / name if (work / "exp" / name).is_dir() else Path(name)
        for name in (first, second)
    ]
    results = [Result.of(Experiment.open(folder).folder) for folder in folders]
    pairs = [scored_pairs(result.current(), subset) for result in results]
    if len({tuple((key, *pair[0]) for key, pair in each.items()) for each in pairs}) > 1:
        raise AsrdnnError(
            f"{first} and {second} were scored on different {subset} sets, so they do not compare"
        )
    a, b = (count_errors(list(each.values())) for each in pairs)
    for result, errors in zip(results, (a, b), strict=True):
        click.echo(f"{errors}  {result.name}, on {result.row()['corpus']}")
    gap = paired_difference([a], [b])
    verdict = (
        f"{results[gap.points > 0].name} is better, by more than noise"
        if gap.real
        else "within noise"
    )
    click.echo(
        f"difference {gap.points:+.2f} +/- {gap.margin:.2f} points, p = {gap.p:.3f}: {verdict}"
    )
    log.info("This allows for the choice of utterances. `asrdnn study` allows for seeds too.")
