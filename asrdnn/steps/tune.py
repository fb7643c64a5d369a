"""The decoding weights that give the fewest errors on one data directory, and its hypotheses."""

from functools import partial
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import DECODING, TEXT
from asrdnn.folders.data import word_files
from asrdnn.model.description import Description
from asrdnn.nnet.kinds import KINDS
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job
from asrdnn.steps.decode import WORD_KEYS, Plan, shard_work

GRID_KEYS = ("decode.lm_weights", "decode.insertion_penalties", "decode.prior_scales")


def job(context: Context, plan: Plan, out: Path, update_model: bool = False) -> Job:
    inputs, sources = plan.files()
    require({plan.data.folder / TEXT: "prepare_data"})
    if update_model and plan.lm:
        raise AsrdnnError(
            "--update-model needs weights for the model's own lm.arpa: leave --lm out"
        )
    own = KINDS[Description.read(plan.model).model.kind].decoding_keys if context.given else ()

    def write(job: Job) -> None:
        from asrdnn.steps.decoding import tune

        tune(
            job,
            plan,
            {key.partition(".")[2]: job.settings[key] for key in own if key in job.settings},
        )

    return Job(
        "tune",
        context,
        out,
        write,
        [*GRID_KEYS, *plan.keys, "data.scoring", *own],
        inputs | plan.data.text_files() | (word_files(plan.data) if plan.graph else {}),
        sources,
        also_asked=WORD_KEYS,
        options={"update_model": update_model},
        copies={DECODING: plan.model / DECODING} if update_model and out != plan.model else {},
        shard_work=partial(shard_work, plan),
    )
