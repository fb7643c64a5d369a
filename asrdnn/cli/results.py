"""`asrdnn evaluate`, `report`, `compare` and `score`."""

import os
from pathlib import Path

import click

from asrdnn.cli.options import FILE, FOLDER, config_option, set_option, work_option
from asrdnn.cli.steps import lexicon_option, lm_option, model_path
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log


@click.command()
@click.argument("model", type=model_path)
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
    from asrdnn.migrations import upgrade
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
    from asrdnn.migrations import upgrade
    from asrdnn.results.summaries import comparison

    folders = [
        work / "exp" / n if (work / "exp" / n).is_dir() else Path(n) for n in (first, second)
    ]
    experiments = [Experiment.open(folder) for folder in folders]
    for experiment in experiments:
        upgrade(experiment.work)
    for line in comparison(experiments, subset):
        click.echo(line)
    log.info("This allows for the choice of utterances. `asrdnn study` allows for seeds too.")


@click.command()
@click.argument("ref", type=FILE)
@click.argument("hyp", type=FILE)
@click.option("--fold", type=click.Choice(["timit"]), help="Fold both to TIMIT's 39 phones first.")
def score(ref: Path, hyp: Path, fold: str | None) -> None:
    """Print the PER of HYP against REF.

    Their lines are `utterance phone phone ...`, or `phone phone ... (utterance)` as in a .trn file.
    """
    from asrdnn.scoring.trn import score_files

    click.echo(score_files(ref, hyp, fold=bool(fold)))
