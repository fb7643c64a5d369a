"""Options and argument types that several commands share."""

from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
JOBS = click.IntRange(1, 10_000)

work_option = click.option(
    "--work",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="Where data, experiments and results go.  [default: .]",
)
config_option = click.option(
    "--config", metavar="PRESET|FILE", help="A preset in conf/, or a YAML file.  [default: small]"
)
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of conf/small.yaml.",
)
