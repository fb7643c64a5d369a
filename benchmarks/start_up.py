"""A whole command beside a bare `import torch`.

The arguments are those of `asrdnn`, such as `transcribe MODEL AUDIO`.
"""

import sys
from pathlib import Path

import click

from asrdnn.cores import usable_cores
from benchmarks.timing import Contender, race, run, timed

ROUNDS = 5


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True)
def main(arguments: tuple[str, ...]) -> None:
    commands = {"import torch": ["-c", "import torch"], "asrdnn": ["-m", "asrdnn", *arguments]}

    def an_hour_of(command: list[str]) -> Contender:
        return timed(
            lambda: run(Path.cwd(), sys.executable, *command, threads=usable_cores()), 3600
        )

    race("runs an hour", {name: an_hour_of(own) for name, own in commands.items()}, ROUNDS)


if __name__ == "__main__":
    main()
