"""The stack of RBMs or auto-encoders, or nothing."""

from pathlib import Path

from asrdnn.atomic import write_rows
from asrdnn.experiment import uses
from asrdnn.filenames import CMVN_FILES, EPOCHS, FEATURE_FILES, FEATURES, STACK
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles
from asrdnn.steps.compute_cmvn import normalisation_needs


def job(context: Context, feats: Path, cmvn: Path, out: Path) -> Job:
    keys = uses.keys("pretrain", context.config)
    if context.config.pretrain.method == "none":
        return Job("pretrain", context, out, lambda _: log.info("no pre-training"), keys)
    require({feats / FEATURES: "make_features"} | normalisation_needs(cmvn))
    inputs = roles("feats", feats, FEATURE_FILES) | roles("cmvn", cmvn, CMVN_FILES)
    return Job("pretrain", context, out, lambda job: _train(job, feats, cmvn), keys, inputs)


def _train(job: Job, feats: Path, cmvn: Path) -> None:
    from asrdnn.folders.normalisation import Normalisation
    from asrdnn.nnet.checkpoint import Checkpoint, serialise
    from asrdnn.nnet.hardware import Hardware
    from asrdnn.nnet.layerwise import pretrain

    normalisation = Normalisation.read(cmvn)
    config = job.config.model_copy(update={"normalise": normalisation.settings})
    hardware = Hardware.choose(config.device, config.precision)
    shape = f"{config.model.layers} x {config.model.units} {config.model.activation}"
    log.info(f"{config.pretrain.method}, {shape}, on {hardware}")
    frames = normalisation.frames(FeatureSet.open(feats), job.folder)
    stack, rows = pretrain(frames, config, hardware, Checkpoint(job.checkpoint, job.identity()))
    (job.out / STACK).write_bytes(serialise(stack))
    write_rows(job.out / EPOCHS, rows)
