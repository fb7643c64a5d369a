"""`asrdnn score`."""

from pathlib import Path

import click

from asrdnn.cli.options import FILE
from asrdnn.errors import AsrdnnError, raise_together


@click.command()
@click.argument("ref", type=FILE)
@click.argument("hyp", type=FILE)
@click.option("--fold", type=click.Choice(["timit"]), help="Fold both to TIMIT's 39 phones first.")
def score(ref: Path, hyp: Path, fold: str | None) -> None:
    """Print the PER of HYP against REF, whose lines are `utterance phone phone ...`."""
    from asrdnn.corpus.phones import ScoringRule
    from asrdnn.kaldi.tables import read_table
    from asrdnn.lexicon.text import tokens
    from asrdnn.scoring.errors import count_errors

    rule = ScoringRule("timit" if fold else "plain", silence="")
    said, heard = (
        {k: rule.apply(tokens(v)) for k, v in read_table(path).items()} for path in (ref, hyp)
    )
    problems = [
        f"{key} is not in {hyp}; its id alone on a line is an empty hypothesis"
        for key in said
        if key not in heard
    ]
    problems += [f"{key} is not in {ref}" for key in heard if key not in said]
    raise_together("the two files must hold the same utterances", problems)
    if not any(said.values()):
        raise AsrdnnError(f"{ref}: no phones; expected lines of `utterance phone phone ...`")
    click.echo(count_errors([(said[key], heard[key]) for key in said]))
