"""`asrdnn evaluate`, `report`, `compare` and `score`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asrdnn.cli.options import FILE, FOLDER, config_option, set_option, work_option
from asrdnn.cli.step_command import MODEL
from asrdnn.cli.steps import lexicon_option, lm_option
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log

if TYPE_CHECKING:
    from asrdnn.experiment.directory import Experiment
    from asrdnn.results.scores import Score


@click.command()
@click.argument("model", type=MODEL)
@click.argument("corpus")
@click.option("--out", type=FOLDER, required=True, metavar="DIR", help="Where the PER and WER go.")
@lm_option
@lexicon_option
@click.option("--words", is_flag=True, help="Give a WER too, as `transcribe --words` decodes.")
@config_option
@set_option
def evaluate(
    model: Path,
    corpus: str,
    out: Path,
    lm: Path | None,
    lexicon: Path | None,
    words: bool,
    config: str | None,
    overrides: tuple[str, ...],
) -> None:
    """Decode and score every utterance of CORPUS with MODEL, an experiment or an export."""
    from asrdnn.steps.evaluate import evaluate_corpus

    out = Path(os.path.abspath(out))
    score = evaluate_corpus(model, corpus, out, lm, config, overrides, lexicon, words)
    click.echo("\n".join(score.lines()))


@click.command()
@work_option
def report(work: Path) -> None:
    """Write report.html, which shows the experiments of a work directory side by side."""
    from asrdnn.migrations.upgrade import upgrade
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
    from asrdnn.migrations.upgrade import upgrade
    from asrdnn.results.status import Result

    folders = [
        work / "exp" / name if (work / "exp" / name).is_dir() else Path(name)
        for name in (first, second)
    ]
    experiments = [Experiment.open(folder) for folder in folders]
    for experiment in experiments:
        upgrade(experiment.work)
    scores = [Result.of(experiment.folder).score(subset) for experiment in experiments]
    if not _same_references(scores):
        raise AsrdnnError(
            f"{first} and {second} were scored on different {subset} sets, so they do not compare"
        )
    _compare(experiments, scores)
    words = [own for score in scores if (own := score.words)]
    if len(words) == len(scores) and _same_references(words):
        _compare(experiments, words)
    elif words:
        log.info("The WERs are not compared: only one has a WER, or their references differ.")
    log.info("This allows for the choice of utterances. `asrdnn study` allows for seeds too.")


def _same_references(scores: "list[Score]") -> bool:
    first, second = ({key: pair[0] for key, pair in each.pairs().items()} for each in scores)
    return first == second


def _compare(experiments: "list[Experiment]", scores: "list[Score]") -> None:
    from asrdnn.folders.heard import RATE_LOWERED
    from asrdnn.results.scores import OTHER_SETTINGS, OUTSIDE_AUDIO
    from asrdnn.scoring.errors import count_errors
    from asrdnn.scoring.significance import paired_difference

    a, b = (count_errors(list(score.pairs().values())) for score in scores)
    for experiment, score, errors in zip(experiments, scores, (a, b), strict=True):
        corpus = Path(experiment.config.corpus).name
        line = errors.line(score.measure.name)
        click.echo(f"{line}  {experiment.name}, on {corpus}{score.remark}")
    gap = paired_difference([a], [b])
    verdict = (
        f"{experiments[gap.points > 0].name} is better, by more than noise"
        if gap.real
        else "within noise"
    )
    if differing := sorted(
        ({*scores[0].caveats} ^ {*scores[1].caveats})
        - {OUTSIDE_AUDIO, OTHER_SETTINGS, RATE_LOWERED}
    ):
        verdict = f"no verdict, since the two are not alike ({'; '.join(differing)})"
    click.echo(
        f"difference {gap.points:+.2f} +/- {gap.margin:.2f} points, p = {gap.p:.3f}: {verdict}"
    )


@click.command()
@click.argument("ref", type=FILE)
@click.argument("hyp", type=FILE)
@click.option("--fold", type=click.Choice(["timit"]), help="Fold both to TIMIT's 39 phones first.")
def score(ref: Path, hyp: Path, fold: str | None) -> None:
    """Print the PER of HYP against REF.

    Their lines are `utterance phone phone ...`, or `phone phone ... (utterance)` as in a .trn file.
    """
    from asrdnn.scoring.files import score_files

    click.echo(score_files(ref, hyp, fold=bool(fold)))
