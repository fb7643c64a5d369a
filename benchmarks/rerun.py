"""A run of a finished experiment, which has nothing to do, beside its stage 0 from nothing."""

import os
import sys
import tempfile
from pathlib import Path

import click

from asrdnn.experiment.directory import Experiment
from asrdnn.layout import recipe_root
from benchmarks.timing import race, run, timed


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(path_type=Path))
@click.option("--rounds", default=3)
def main(folder: Path, rounds: int) -> None:
    os.environ["ASRDNN_PYTHON"] = sys.executable
    experiment, script = Experiment.open(folder), recipe_root() / "run.sh"

    def stage_0() -> None:
        with tempfile.TemporaryDirectory() as name:
            run(Path(name), script, "--corpus", experiment.config.corpus, "--stop-stage", 0)

    contenders = {
        "a rerun": timed(lambda: run(experiment.work, script, "--exp", experiment.name), 3600),
        "stage 0": timed(stage_0, 3600),
    }
    race("runs an hour", contenders, rounds)


if __name__ == "__main__":
    main()
