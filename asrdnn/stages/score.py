"""Stage 7: the PER files."""

from pathlib import Path

from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.corpus.named import DEMO
from asrdnn.corpus.phones import ScoringRule
from asrdnn.errors import TrainingDiverged
from asrdnn.experiment.directory import SCORED_SETS
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import EPOCHS, scoring_rule
from asrdnn.kaldi.tables import format_table, read_token_table
from asrdnn.progress import log
from asrdnn.scoring.errors import Errors, count_errors
from asrdnn.scoring.significance import bootstrap_interval
from asrdnn.settings import FEW_EPOCHS
from asrdnn.textfiles import read_text

HOPELESS_PER = 90


def run(job: Job) -> None:
    data, decoded = job.inputs["prepare"], job.inputs["decode"]
    if not (decoded / "decoding.json").exists():
        log.info(
            "no PER: the states are context-dependent, so decode the log-likelihoods with Kaldi"
        )
        return
    rule = scoring_rule(data)
    for subset in SCORED_SETS:
        name = f"decode_{subset}"
        said = _write_as_scored(data / subset / "text", rule, job.out / name / "ref")
        heard = _write_as_scored(decoded / name / "phones.txt", rule, job.out / name / "hyp")
        errors = count_errors([(said[key], heard[key]) for key in said])
        if subset == "dev":
            _check_that_it_learned(errors.per, decoded)
        elif errors.per > HOPELESS_PER:
            log.warning(f"warning: test PER is {errors.per:.1f}%; check that set's transcripts")
        _write_per(job, errors, rule, job.out / name)


def _write_as_scored(source: Path, rule: ScoringRule, stem: Path) -> dict[str, list[str]]:
    table = {key: rule.apply(phones) for key, phones in read_token_table(source).items()}
    write_text(stem.with_suffix(".txt"), format_table(table))
    for_sclite = "".join(f"{' '.join(phones)} ({key})\n" for key, phones in table.items())
    write_text(stem.with_suffix(".trn"), for_sclite)
    return table


def _check_that_it_learned(per: float, experiment: Path) -> None:
    if per <= HOPELESS_PER:
        return
    finding = f"the model learned nothing: dev PER is {per:.1f}%"
    _, *epochs = read_text(experiment / EPOCHS).splitlines()
    if len(epochs) > FEW_EPOCHS:
        raise TrainingDiverged(
            f"{finding}. Change finetune.rate, or check that the transcripts belong to the audio"
        )
    log.warning(f"warning: {finding}; raise finetune.max_epochs or finetune.patience")


def _write_per(job: Job, errors: Errors, rule: ScoringRule, folder: Path) -> None:
    weights = read_json(job.inputs["decode"] / "decoding.json")
    del weights["model"]
    low, high = bootstrap_interval(errors)
    lines = [
        str(errors),
        f"95% interval: {low:.2f} to {high:.2f} (bootstrap over {len(errors.lengths)} utterances)",
        f"scoring rule: {rule}",
        f"weights, tuned on dev: {', '.join(f'{key} {value:g}' for key, value in weights.items())}",
    ]
    if job.config.corpus == DEMO:
        lines.append("synthetic speech: this says nothing about real speech")
    write_text(folder / "per", "\n".join(lines) + "\n")
    write_json(folder / "per.json", {"per": errors.per, "low": low, "high": high})
