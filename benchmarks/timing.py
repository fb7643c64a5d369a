"""Timing several contenders in turns, so that a noisy machine treats them alike."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

Contender = Callable[[], float]  # does a round of work and returns its rate


def timed(work: Callable[[], object], amount: float) -> Contender:
    def contender() -> float:
        started = time.perf_counter()
        work()
        return amount / (time.perf_counter() - started)

    return contender


def race(unit: str, contenders: Mapping[str, Contender], rounds: int) -> None:
    """Prints each one's median rate, and the first one's rate over it in the same round."""
    for contender in contenders.values():
        contender()
    rates = pd.DataFrame(
        [{name: each() for name, each in contenders.items()} for _ in range(rounds)]
    )
    rows = [
        {
            "": name,
            unit: f"{statistics.median(own):,.0f}",
            "first over this": f"{ratios.median():.2f}",
            "range": f"{ratios.min():.2f} to {ratios.max():.2f}",
        }
        for name, own in rates.items()
        for ratios in [rates.iloc[:, 0] / own]
    ]
    print(
        pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True), end="\n\n", flush=True
    )


def has_kaldi() -> bool:
    if not (found := bool(shutil.which("nnet-train-frmshuff"))):
        print("Kaldi's programs are not on PATH, so they are left out")
    return found


def run(folder: Path, *command: object, threads: int = 1) -> str:
    """Returns what the program logged."""
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)
    )
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=os.environ | limits, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stderr
