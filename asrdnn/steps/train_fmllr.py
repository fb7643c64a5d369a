"""The model that adapts features to any speaker, and each training speaker's transform."""

from pathlib import Path

from asrdnn.filenames import CMVN, FEATURE_FILES, FEATURES, NETWORK_FILES, STATISTICS_FILES
from asrdnn.folders.alignments import alignment_inputs
from asrdnn.model.description import find_model
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles
from asrdnn.steps.training_set import adapts


def job(context: Context, feats: Path, ali: Path, cmvn: Path) -> Job:
    require({feats / FEATURES: "make_features", cmvn / CMVN: "compute_cmvn", ali: "align"})
    inputs = roles("cmvn", cmvn, STATISTICS_FILES)
    if not adapts(cmvn):
        return Job("train_fmllr", context, cmvn, lambda _: log.info("no fMLLR"), (), inputs)
    inputs |= roles("feats", feats, FEATURE_FILES)
    inputs |= {f"ali/{name}": path for name, path in alignment_inputs(ali).items()}
    init = find_model(context.config.finetune.init) if context.config.finetune.init else None

    def write(job: Job) -> None:
        from asrdnn.steps.adaptation import write_adapter

        write_adapter(job, feats, ali, init)

    sources = roles("init", init, NETWORK_FILES) if init else {}
    return Job("train_fmllr", context, cmvn, write, (), inputs, sources)
