"""A whole command beside a bare `import torch`: python -m benchmarks.start_up ARGUMENTS

The arguments are those of `asrdnn`, such as `transcribe MODEL AUDIO`.
"""

import sys
from pathlib import Path

from asrdnn.cores import usable_cores
from benchmarks.timing import Contender, race, run, timed

ROUNDS = 5


def main(arguments: list[str]) -> None:
    commands = {"import torch": ["-c", "import torch"], "asrdnn": ["-m", "asrdnn", *arguments]}

    def an_hour_of(command: list[str]) -> Contender:
        return timed(
            lambda: run(Path.cwd(), sys.executable, *command, threads=usable_cores()), 3600
        )

    race("runs an hour", {name: an_hour_of(own) for name, own in commands.items()}, ROUNDS)


if __name__ == "__main__":
    main(sys.argv[1:])
