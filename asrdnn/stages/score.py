"""Stage 7: the PER files."""

from asrdnn.corpus.named import DEMO
from asrdnn.errors import TrainingDiverged
from asrdnn.experiment.atomic import read_json, write_json, write_text
from asrdnn.experiment.directory import SCORED_SETS
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import scoring_rule
from asrdnn.kaldi.tables import format_table, read_table, read_token_table
from asrdnn.progress import log
from asrdnn.scoring.errors import count_errors
from asrdnn.scoring.significance import bootstrap_interval
from asrdnn.settings import FEW_EPOCHS

HOPELESS_PER = 90
SYNTHETIC = "synthetic speech"


def run(job: Job) -> None:
    data, decoded = job.inputs["prepare"], job.inputs["decode"]
    if not (decoded / "decoding.json").exists():
        log.info(
            "no PER: the states are context-dependent, so decode the log-likelihoods with Kaldi"
        )
        return
    rule, weights = scoring_rule(data), read_json(decoded / "decoding.json")
    del weights["model"]
    for subset in SCORED_SETS:
        name, speakers = f"decode_{subset}", read_table(data / subset / "utt2spk")
        scored = {
            side: {key: rule.apply(phones) for key, phones in read_token_table(path).items()}
            for side, path in (
                ("ref", data / subset / "text"),
                ("hyp", decoded / name / "phones.txt"),
            )
        }
        errors = count_errors(
            [(phones, scored["hyp"][key]) for key, phones in scored["ref"].items()]
        )
        cut_short = job.config.for_training_set(0).finetune.max_epochs <= FEW_EPOCHS
        if subset == "dev" and errors.per > HOPELESS_PER and not cut_short:
            raise TrainingDiverged(
                f"the model learned nothing: dev PER is {errors.per:.1f}%. Change finetune.rate, "
                "or check that the transcripts belong to the audio"
            )
        low, high = bootstrap_interval(errors)
        lines = [
            str(errors),
            f"95% interval: {low:.2f} to {high:.2f} (bootstrap over {len(speakers)} utterances)",
            f"scoring rule: {rule}",
            "weights, tuned on dev: "
            + ", ".join(f"{key} {value:g}" for key, value in weights.items()),
            *[f"{SYNTHETIC}: this says nothing about real speech"] * (job.config.corpus == DEMO),
        ]
        write_text(job.out / name / "per", "\n".join(lines) + "\n")
        write_json(job.out / name / "per.json", {"per": errors.per, "low": low, "high": high})
        for side, table in scored.items():
            write_text(job.out / name / f"{side}.txt", format_table(table))
            write_text(
                job.out / name / f"{side}.trn",
                "".join(f"{' '.join(v)} ({k})\n" for k, v in table.items()),
            )
