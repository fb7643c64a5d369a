"""`asrdnn score`."""

from pathlib import Path

import click

from asrdnn.cli.options import FILE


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
