"""Fine-tuning that busy processes join once it has begun, on the default threads and on one."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from asrdnn.cores import usable_cores
from asrdnn.experiment.directory import Experiment
from asrdnn.filenames import TENSORS
from benchmarks.timing import race


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(path_type=Path))
@click.option("--busy", default=1, help="Processes that only compute.")
@click.option("--epochs", default=3)
@click.option("--rounds", default=3)
def main(folder: Path, busy: int, epochs: int, rounds: int) -> None:
    e = Experiment.open(folder)
    settings = ("--config", e.folder / "config.yaml", "--set", f"finetune.max_epochs={epochs}")
    inputs = ("--stack", e.stack, e.feats / "train", e.cmvn, e.ali / "train")
    command = [*map(str, (sys.executable, "-m", "asrdnn", "step", "finetune", *settings, *inputs))]
    models = set()

    def train(threads: int) -> float:
        with tempfile.TemporaryDirectory() as out, ExitStack() as stack:
            limit = os.environ | {"OMP_NUM_THREADS": str(threads)}
            step = subprocess.Popen([*command, out], stderr=subprocess.PIPE, text=True, env=limit)
            if not any("parameters, on" in line for line in step.stderr or ()):
                raise SystemExit(f"this command failed: {' '.join(command)} OUT")
            started = time.perf_counter()
            for _ in range(busy):
                stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
            step.communicate()
            models.add(Path(out, TENSORS).read_bytes())
            return 3600 / (time.perf_counter() - started)

    contenders = {"the default": partial(train, usable_cores()), "one thread": partial(train, 1)}
    race("runs an hour", contenders, rounds)
    print(f"different models: {len(models)}")


if __name__ == "__main__":
    main()
