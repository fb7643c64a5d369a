"""One run of the recipe: plan it, let `run.sh` do the stages, and show what came of it."""

import os
from contextlib import suppress
from pathlib import Path

from asrdnn.config.loading import save_config
from asrdnn.corpus.kinds import check_listing
from asrdnn.corpus.named import caveat, obtain_corpus
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, SCORED_SETS, Experiment
from asrdnn.experiment.plan import stages_to_run
from asrdnn.experiment.results import Result, collect_results
from asrdnn.experiment.stages import STAGES, corpus_listing
from asrdnn.experiment.summaries import update_summaries
from asrdnn.experiment.supervisor import command_line, holding, run_script
from asrdnn.layout import recipe_root
from asrdnn.progress import log


def _withdraw_if_stale(folder: Path) -> None:
    if (folder / CONFIG_FILE).exists() and (result := Result.of(folder)).why_no_per:
        if result.experiment:
            result.experiment.withdraw_pers()
        update_summaries(folder.parents[1], report="no")


def _withdraw_from_others(experiment: Experiment) -> None:
    """Those that share its data, after a change to that. One that is running sees to its own."""
    data = experiment.jobs["prepare"].folder
    for result in collect_results(experiment.work):
        other = result.experiment if result.why_no_per else None
        if other and other.jobs["prepare"].folder == data and other.per_file("test").exists():
            with suppress(AsrdnnError), holding(other.folder):
                if Result.of(other.folder).why_no_per:  # it may have finished since
                    other.withdraw_pers()


def _refuse_a_foreign_folder(folder: Path) -> None:
    ours = (folder / CONFIG_FILE).exists() or (folder / "records").exists()
    if not ours and any(path.suffix not in (".log", ".out") for path in folder.glob("[!.]*")):
        raise AsrdnnError(f"{folder} holds files that asrdnn did not write: choose another --exp")


def _check_before_work(experiment: Experiment) -> None:
    """What a mistyped option would get wrong, before it can replace the remembered settings."""
    config = experiment.config
    obtain_corpus(config.corpus, experiment.work)
    for stage in STAGES.values():
        stage.sources(config, experiment.work)
    listing = corpus_listing(config.corpus, config.data, experiment.work)
    check_listing(listing, config.data, experiment.work)


def run_recipe(experiment: Experiment, first: int | None, last: int, jobs: int) -> int:
    """Returns the exit status. A stage that failed has said why already."""
    folder = experiment.folder
    _refuse_a_foreign_folder(folder)
    if first and not (folder / CONFIG_FILE).exists():
        # Asked before the folder is made, so that a refusal leaves nothing behind.
        stages_to_run(experiment.stale_stages(), first, last)
    try:
        _check_before_work(experiment)
    except AsrdnnError:
        _withdraw_if_stale(folder)
        raise
    with holding(folder):
        _withdraw_if_stale(folder)
        due = stages_to_run(experiment.stale_stages(), first, last)
        save_config(folder / CONFIG_FILE, experiment.config, experiment.work)
        _withdraw_if_stale(folder)
        log.info(f"experiment {experiment.name}" + ("" if due else ": up to date"))
        variables = {
            **{
                f"ASRDNN_{name.upper()}_DIR": str(job.folder)
                for name, job in experiment.jobs.items()
            },
            "ASRDNN_DUE": " ".join(str(stage.number) for stage in due) or "none",
            "ASRDNN_FORCE": "" if first is None else "1",
            "ASRDNN_NJ": str(jobs),
            "ASRDNN_COMMAND": command_line(),
        }
        script = Path(os.environ.get("ASRDNN_SCRIPT") or recipe_root() / "run.sh")
        status = run_script(script, [], variables) if due else 0
        _withdraw_if_stale(folder)
        if not status:
            update_summaries(experiment.work, "anew" if STAGES["score"] in due else "if missing")
    if STAGES["prepare"] in due and not experiment.jobs["prepare"].why_stale():
        _withdraw_from_others(experiment)
    return status


def per_lines(experiment: Experiment) -> list[str]:
    if Result.of(experiment.folder).why_no_per:
        return []
    lines = []
    for subset in SCORED_SETS:
        path = experiment.per_file(subset)
        per = path.read_text("utf-8").splitlines()[0]
        lines.append(f"{subset:<4} {per}{caveat(experiment.config.corpus)}  {_shown(path)}")
    return lines


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
