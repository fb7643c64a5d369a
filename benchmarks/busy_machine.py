"""Fine-tuning beside other busy processes, with the default threads and with one."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from asrdnn.cores import usable_cores
from asrdnn.experiment.directory import Experiment
from asrdnn.filenames import TENSORS
from benchmarks.timing import Contender, race, run, timed


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(path_type=Path))
@click.option("--busy", default=5, help="Processes that only compute.")
@click.option("--epochs", default=3)
@click.option("--rounds", default=3)
def main(folder: Path, busy: int, epochs: int, rounds: int) -> None:
    e = Experiment.open(folder)
    settings = ("--config", e.folder / "config.yaml", "--set", f"finetune.max_epochs={epochs}")
    inputs = ("--stack", e.stack, e.feats / "train", e.cmvn, e.ali / "train")
    command = (sys.executable, "-m", "asrdnn", "step", "finetune", *settings, *inputs)
    models = set()

    def with_threads(threads: int) -> Contender:
        def train() -> None:
            with tempfile.TemporaryDirectory() as name:
                run(Path.cwd(), *command, name, threads=threads)
                models.add(Path(name, TENSORS).read_bytes())

        return timed(train, 3600)

    with ExitStack() as stack:
        for _ in range(busy):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        contenders = {"one thread": with_threads(1), "the default": with_threads(usable_cores())}
        race("runs an hour", contenders, rounds)
    print(f"different models: {len(models)}")


if __name__ == "__main__":
    main()
