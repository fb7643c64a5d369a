"""Running a study: the search for each rate on dev, then every cell with every seed."""

import math
import os
import timeit
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import psutil

from asrdnn.atomic import write_text
from asrdnn.cores import usable_cores
from asrdnn.corpus.named import obtain_corpus
from asrdnn.corpus.sets import training_seconds
from asrdnn.experiment.corpus_survey import corpus_listing
from asrdnn.experiment.directory import Experiment, locked
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.nnet.networks import KINDS
from asrdnn.nnet.schedules import finetune_rate, layer_epochs
from asrdnn.nnet.sizes import Sizes
from asrdnn.progress import counted, duration, log
from asrdnn.runner.companion import stop
from asrdnn.settings import Config, DataSettings
from asrdnn.studies.definition import Cell, Study
from asrdnn.studies.findings import study_page
from asrdnn.studies.outcome import Outcome, StudyRun

START_UP_SECONDS = 7  # of a run's processes, on one core
EFFICIENCY = 0.6  # of a training step, against its bare products
_STATES = 183


def _execute_all(what: str, runs: Iterable[StudyRun], jobs: int) -> set[StudyRun]:
    """Returns those that diverged."""
    sound: set[Path] = set()
    status = {run: run.status(sound) for run in dict.fromkeys(runs)}
    due = [run for run, own in status.items() if own is None]
    log.info(f"{what}: {len(due)} of {len(status)} runs to do")
    with ThreadPoolExecutor(jobs) as pool:
        pending = {pool.submit(run.execute, max(1, usable_cores() // jobs)): run for run in due}
        try:
            for count, future in enumerate(as_completed(pending), 1):
                status[pending[future]] = future.result()
                log.info(f"{count}/{len(due)} {pending[future].folder.name}: {future.result()}")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop(psutil.Process().children(recursive=True))
            raise
    return {run for run, own in status.items() if own == "diverged"}


def _cell_runs(
    study: Study, folder: Path, chosen: dict[Config, StudyRun]
) -> list[tuple[Cell, list[StudyRun]]]:
    runs = []
    for cell in study.cells:
        rate = cell.config.finetune.rate
        if cell.tuner is not None:
            rate = finetune_rate(chosen[cell.tuner].config)
            if not cell.shares_rate:
                rate *= finetune_rate(cell.config) / finetune_rate(cell.tuner)
        runs.append((cell, [StudyRun.of(cell.config, folder, seed, rate) for seed in study.seeds]))
    return runs


def _print_plan(
    study: Study, folder: Path, trials: dict[Config, list[StudyRun]], jobs: int
) -> None:
    for name, table in study.tables.items():
        axes = " by ".join(f"{axis} ({', '.join(values)})" for axis, values in table.axes.items())
        log.info(f"{name}: {axes}")
    guessed = _cell_runs(study, folder, {tuner: own[0] for tuner, own in trials.items()})
    runs = set(chain(*trials.values(), *(own for _, own in guessed)))
    log.info(
        f"{counted(len(study.cells), 'cell')} with {counted(len(study.seeds), 'seed')}, "
        f"and {counted(len(trials), 'rate')} to choose: {counted(len(runs), 'run')}"
    )
    seconds = expected_seconds([run.experiment for run in runs], jobs)
    log.info(
        f"from nothing, that takes about {duration(seconds)} on this machine's CPU, {jobs} at once"
    )


def _rate_trials(study: Study, folder: Path) -> dict[Config, list[StudyRun]]:
    return {
        cell.tuner: [
            StudyRun.of(cell.tuner, folder, study.seeds[0], finetune_rate(cell.tuner) * factor)
            for factor in study.rate_factors
        ]
        for cell in study.cells
        if cell.tuner is not None
    }


def _run_all(
    study: Study, folder: Path, trials: dict[Config, list[StudyRun]], jobs: int
) -> Outcome:
    # One factor at a time, so that runs which start together need different pre-training.
    interleaved = chain(*zip(*trials.values(), strict=True))
    diverged = _execute_all("choosing rates on dev", interleaved, jobs)

    def dev_per(run: StudyRun) -> float:
        return math.inf if run in diverged else run.per("dev")

    chosen = {tuner: min(own, key=dev_per) for tuner, own in trials.items()}
    runs = _cell_runs(study, folder, chosen)
    diverged |= _execute_all("the cells", chain(*(own for _, own in runs)), jobs)
    return Outcome(study, trials, chosen, runs, diverged)


def run_study(study: Study, work: Path, jobs: int, only_plan: bool) -> list[Path]:
    folder = (work / "studies" / study.name).resolve()
    trials = _rate_trials(study, folder)
    for corpus in {cell.config.corpus for cell in study.cells}:
        obtain_corpus(corpus, work)
    with locked(folder, f"asrdnn study {study.name}"):
        if (work / "corpora").is_dir() and not (folder / "corpora").exists():
            (folder / "corpora").unlink(missing_ok=True)
            (folder / "corpora").symlink_to(os.path.relpath(work / "corpora", folder))
        _print_plan(study, folder, trials, jobs)
        if only_plan:
            return []
        table, page = folder / "results.csv", folder / "report.html"
        for path in (table, page):
            path.unlink(missing_ok=True)  # they may rest on runs that are about to change
        outcome = _run_all(study, folder, trials, jobs)
        write_text(table, outcome.csv())
        write_text(page, study_page(outcome))
    return [table, page]


def _operations_a_second() -> float:
    a, b = np.ones((256, 1024), np.float32), np.ones((1024, 1024), np.float32)
    return EFFICIENCY * 2 * a.size * len(b) / min(timeit.repeat(lambda: a @ b, number=1, repeat=10))


@cache
def _training_frames(corpus: str, data: DataSettings, work: Path) -> int:
    listing = corpus_listing(corpus, data, work)
    return int(STANDARD_FRAMING.rate * training_seconds(listing, data))


def _operations(config: Config, frames: int) -> tuple[float, float]:
    """Of pre-training, at five products a weight, and of fine-tuning."""
    kind, features = KINDS[config.model.kind], config.features
    config = kind.for_training_set(config, frames / STANDARD_FRAMING.rate / 60)
    model, planes, context = config.model, features.deltas + 1, config.normalise.context
    sizes = Sizes(features.bins * planes, planes, context, _STATES)
    pretraining = 0.0
    if config.pretrain.method != "none":
        inputs = [(2 * context + 1) * sizes.dims, *[model.units] * (model.layers - 1)]
        drawn = min(frames, config.pretrain.epoch_frames or frames)
        pretraining = 10.0 * drawn * model.units * np.dot(layer_epochs(config), inputs)
    finetuning = kind.network_class().operations(config, sizes, frames)
    return pretraining, (1 + config.align.passes) * finetuning


def expected_seconds(experiments: Sequence[Experiment], jobs: int) -> float:
    stacks, finetuning = {}, 0.0
    for experiment in experiments:
        config = experiment.resolved
        frames = _training_frames(config.corpus, config.data, experiment.work)
        of_stack, of_model = _operations(config, frames)
        stacks[experiment.stack] = of_stack  # runs that share one pay once
        finetuning += of_model
    starting = START_UP_SECONDS * len(experiments) / min(jobs, usable_cores())
    return (sum(stacks.values()) + finetuning) / _operations_a_second() + starting
