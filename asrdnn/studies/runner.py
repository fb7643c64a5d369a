"""Running a study: the search for each rate on dev, then every cell with every seed."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from asrdnn.corpus.named import obtain_corpus
from asrdnn.errors import DIVERGED_EXIT_STATUS, AsrdnnError
from asrdnn.experiment.atomic import read_json, write_text
from asrdnn.experiment.config import save_config
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.records import digest_of
from asrdnn.experiment.supervisor import holding, run_script, stop_children
from asrdnn.layout import recipe_root
from asrdnn.nnet.rates import finetune_rate
from asrdnn.progress import duration, log
from asrdnn.settings import Config
from asrdnn.studies.definition import Cell, Study
from asrdnn.studies.forecast import expected_seconds


@dataclass(frozen=True)
class Run:
    experiment: Experiment

    @classmethod
    def of(cls, config: Config, folder: Path, seed: int, rate: float | None) -> "Run":
        """Named by its settings, so that a cell which two tables have is run once."""
        finetune = config.finetune.model_copy(update={"rate": rate and float(f"{rate:.3g}")})
        config = config.model_copy(update={"seed": seed, "finetune": finetune})
        key = digest_of(config.flat(omit_defaults=True))[:10]
        name = f"{config.model.activation}-{config.finetune.cost}-seed{seed}-{key}"
        return cls(Experiment(folder / "exp" / name, config))

    @property
    def log(self) -> Path:
        return self.experiment.work / "log" / f"{self.experiment.name}.log"

    def _inputs(self) -> str:
        return digest_of([job.identity for job in self.experiment.jobs.values()])

    def status(self, known: dict[Path, str | None]) -> str | None:
        """ "done", "diverged", or None if it has to run."""
        stale, marker = self.experiment.stale_stages(known), self.experiment.folder / "diverged"
        if not stale:
            return "done"
        unchanged = (
            "prepare" not in stale and marker.exists() and marker.read_text() == self._inputs()
        )
        return "diverged" if unchanged else None

    def per(self, subset: str) -> float:
        return float(read_json(self.experiment.per_file(subset).with_suffix(".json"))["per"])

    def execute(self, threads: int) -> str:
        experiment, config = self.experiment, self.log.with_suffix(".yaml")
        save_config(config, experiment.config)
        arguments = [
            "--config",
            str(config),
            "--exp",
            experiment.name,
            "--work",
            str(experiment.work),
        ]
        variables = {"ASRDNN_IN_STUDY": "1", "ASRDNN_STUDY_THREADS": str(threads)}
        status = run_script(
            recipe_root() / "steps" / "study_run.sh", [str(self.log), *arguments], variables
        )
        if status == DIVERGED_EXIT_STATUS:
            write_text(experiment.folder / "diverged", self._inputs())
            return "diverged"
        if status:
            said = self.log.read_text("utf-8", "replace").rpartition("error: ")[2].strip()[-2000:]
            raise AsrdnnError(
                f"{said}\nThe study stopped at {experiment.name}; its log is {self.log}"
            )
        return "done"


@dataclass(frozen=True)
class Outcome:
    """A study with all its runs."""

    study: Study
    trials: dict[Config, list[Run]]
    chosen: dict[Config, Run]
    runs: list[tuple[Cell, list[Run]]]
    diverged: set[str]

    def finished(self, runs: Iterable[Run]) -> list[Run]:
        return [run for run in runs if run.experiment.name not in self.diverged]


def _execute_all(what: str, runs: Iterable[Run], jobs: int) -> set[str]:
    """Returns the names of those that diverged."""
    known: dict[Path, str | None] = {}
    unique = {run.experiment.name: run for run in runs}
    status = {name: run.status(known) for name, run in unique.items()}
    due = [run for name, run in unique.items() if status[name] is None]
    log.info(f"{what}: {len(due)} of {len(unique)} runs to do")
    threads = max(1, (os.cpu_count() or 1) // jobs)
    with ThreadPoolExecutor(jobs) as pool:
        pending = {pool.submit(run.execute, threads): run.experiment.name for run in due}
        try:
            for count, future in enumerate(as_completed(pending), 1):
                status[pending[future]] = future.result()
                log.info(f"{count}/{len(due)} {pending[future]}: {future.result()}")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_children()
            raise
    return {name for name, own in status.items() if own == "diverged"}


def _cell_runs(
    study: Study, folder: Path, chosen: dict[Config, Run]
) -> list[tuple[Cell, list[Run]]]:
    runs = []
    for cell in study.cells:
        rate = cell.config.finetune.rate
        if cell.tuner is not None:
            rate = finetune_rate(chosen[cell.tuner].experiment.config)
            rate *= (
                1 if cell.shares_rate else finetune_rate(cell.config) / finetune_rate(cell.tuner)
            )
        runs.append((cell, [Run.of(cell.config, folder, seed, rate) for seed in study.seeds]))
    return runs


def _print_plan(study: Study, folder: Path, trials: dict[Config, list[Run]], jobs: int) -> None:
    for name, table in study.tables.items():
        axes = " by ".join(f"{axis} ({', '.join(values)})" for axis, values in table.axes.items())
        log.info(f"{name}: {axes}")
    guessed = _cell_runs(study, folder, {tuner: own[0] for tuner, own in trials.items()})
    runs = {
        run.experiment.name: run
        for own in (*trials.values(), *(r for _, r in guessed))
        for run in own
    }
    log.info(
        f"{len(study.cells)} cells with {len(study.seeds)} seeds, "
        f"and {len(trials)} searches for a rate: {len(runs)} runs"
    )
    seconds = expected_seconds([run.experiment for run in runs.values()], jobs)
    log.info(
        f"from nothing, that takes about {duration(seconds)} on this machine's CPU, {jobs} at once"
    )


def run_study(study: Study, work: Path, jobs: int, only_plan: bool) -> list[Path]:
    folder = work / "studies" / study.name
    trials = {
        cell.tuner: [
            Run.of(cell.tuner, folder, study.seeds[0], finetune_rate(cell.tuner) * f)
            for f in study.rate_factors
        ]
        for cell in study.cells
        if cell.tuner is not None
    }
    for corpus in {cell.config.corpus for cell in study.cells}:
        obtain_corpus(corpus, work)
    with holding(folder):
        if (work / "corpora").is_dir() and not (folder / "corpora").is_symlink():
            (folder / "corpora").symlink_to(Path("..", "..", "corpora"))
        _print_plan(study, folder, trials, jobs)
        if only_plan:
            return []
        outputs = [folder / "results.csv", folder / "report.html"]
        for path in outputs:
            path.unlink(missing_ok=True)  # they may rest on runs that are about to change
        diverged = _execute_all(
            "choosing rates on dev",
            [run for own in zip(*trials.values(), strict=True) for run in own],
            jobs,
        )
        chosen = {
            tuner: min(
                own,
                key=lambda run: float("inf") if run.experiment.name in diverged else run.per("dev"),
            )
            for tuner, own in trials.items()
        }
        runs = _cell_runs(study, folder, chosen)
        diverged |= _execute_all("the cells", [run for _, own in runs for run in own], jobs)
        from asrdnn.reports.study import study_page
        from asrdnn.studies.measures import results_table

        outcome = Outcome(study, trials, chosen, runs, diverged)
        write_text(outputs[0], results_table(outcome).to_csv(index=False))
        write_text(outputs[1], study_page(outcome))
    return outputs
