"""`asrdnn evaluate`, `report` and `compare`."""

import os
from pathlib import Path

import click

from asrdnn.cli.options import FOLDER, config_option, set_option, work_option
from asrdnn.cli.steps import MODEL, lm_option
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log


@click.command()
@click.argument("model", type=MODEL)
@click.argument("corpus")
@click.option("--out", type=FOLDER, required=True, metavar="DIR", help="Where the PER goes.")
@lm_option
@config_option
@set_option
def evaluate(
    model: Path,
    corpus: str,
    out: Path,
    lm: Path | None,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Decode and score every utterance of CORPUS with MODEL, an experiment or an export."""
    from asrdnn.steps.evaluate import evaluate_corpus

    score = evaluate_corpus(model, corpus, Path(os.path.abspath(out)), lm, config, overrides)
    click.echo(score.line())


@click.command()
@work_option
def report(work: Path) -> None:
    """Write report.html, which shows the experiments of a work directory side by side."""
    from asrdnn.legacy.upgrade import upgrade
    from asrdnn.results.status import withdraw_outdated
    from asrdnn.results.summaries import update_summaries

    upgrade(work)
    withdraw_outdated(work, None)
    update_summaries(work, report="anew")
    if not (work / "report.html").exists():
        raise AsrdnnError(
            f"{work}: no experiment here has a current PER; run the recipe, or give --work"
        )
    click.echo(work / "report.html")


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option("--on", "subset", metavar="SET", default="test", show_default=True)
@work_option
def compare(first: str, second: str, subset: str, work: Path) -> None:
    """Say whether experiments A and B (names or folders) differ by more than noise."""
    from asrdnn.experiment.directory import Experiment
    from asrdnn.legacy.upgrade import upgrade
    from asrdnn.results.scores import OTHER_SETTINGS, OUTSIDE_AUDIO
    from asrdnn.results.status import Result
    from asrdnn.scoring.errors import count_errors
    from asrdnn.scoring.significance import paired_difference

    folders = [
        work / "exp" / name if (work / "exp" / name).is_dir() else Path(name)
        for name in (first, second)
    ]
    experiments = [Experiment.open(folder) for folder in folders]
    for experiment in experiments:
        upgrade(experiment.work)
    results = [Result.of(experiment.folder) for experiment in experiments]
    scores = [result.score(subset) for result in results]
    pairs = [score.pairs() for score in scores]
    if len({tuple((key, *pair[0]) for key, pair in each.items()) for each in pairs}) > 1:
        raise AsrdnnError(
            f"{first} and {second} were scored on different {subset} sets, so they do not compare"
        )
    a, b = (count_errors(list(each.values())) for each in pairs)
    for experiment, score, errors in zip(experiments, scores, (a, b), strict=True):
        corpus = Path(experiment.config.corpus).name
        click.echo(f"{errors}  {experiment.name}, on {corpus}{score.remark}")
    gap = paired_difference([a], [b])
    verdict = (
        f"{results[gap.points > 0].name} is better, by more than noise"
        if gap.real
        else "within noise"
    )
    if differing := sorted(
        ({*scores[0].caveats} ^ {*scores[1].caveats}) - {OUTSIDE_AUDIO, OTHER_SETTINGS}
    ):
        verdict = f"no verdict, since the two are not alike ({'; '.join(differing)})"
    click.echo(
        f"difference {gap.points:+.2f} +/- {gap.margin:.2f} points, p = {gap.p:.3f}: {verdict}"
    )
    log.info("This allows for the choice of utterances. `asrdnn study` allows for seeds too.")
