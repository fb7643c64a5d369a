"""The model that adapts features to any speaker, and each training speaker's transform."""

from functools import partial
from pathlib import Path

from safetensors.numpy import save_file

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import (
    ADAPTER,
    CMVN,
    FEATURE_FILES,
    FEATURES,
    NETWORK_FILES,
    STATISTICS_FILES,
    TRANSFORMS,
)
from asrdnn.folders.alignment_folder import Alignments, alignment_inputs
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.kaldi.archives import write_archive
from asrdnn.model.description import find_model
from asrdnn.progress import counted, log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles
from asrdnn.steps.compute_cmvn import adapts


def job(context: Context, feats: Path, ali: Path, out: Path) -> Job:
    """`out` is the folder of the CMVN statistics."""
    require({feats / FEATURES: "make_features", out / CMVN: "compute_cmvn", ali: "align"})
    inputs = roles("cmvn", out, STATISTICS_FILES)
    if not adapts(out):
        return Job("train_fmllr", context, out, lambda _: log.info("no fMLLR"), (), inputs)
    inputs |= roles("feats", feats, FEATURE_FILES)
    inputs |= {f"ali/{name}": path for name, path in alignment_inputs(ali).items()}
    init = find_model(context.config.finetune.init) if context.config.finetune.init else None
    sources = roles("init", init, NETWORK_FILES) if init else {}
    work = partial(_train, feats, ali, init)
    return Job("train_fmllr", context, out, work, (), inputs, sources)


def _train(feats: Path, ali: Path, init: Path | None, job: Job) -> None:

    from asrdnn.folders.normalisation import Normalisation

    features, plain = FeatureSet.open(feats), Normalisation.read(job.folder, adapted=False)
    if init:  # a network that training starts from needs the adapter that it was trained with
        from asrdnn.model.trained import TrainedModel

        if not (adapter := TrainedModel.load(init).adapter):
            raise AsrdnnError(f"{init} has no fMLLR: compute the CMVN with the same finetune.init")
        transforms = plain.transforms_by(adapter, features, {})
    else:
        aligned = Alignments.read(ali, features)
        if not aligned.states:
            raise AsrdnnError(f"{ali} aligns none of the utterances in {feats}: check the ids")
        adapter = plain.train_adapter(features, aligned.states, aligned.inventory)
        transforms = plain.transforms_by(adapter, features, aligned.states)
    save_file(adapter.arrays(), job.out / ADAPTER)
    write_archive(job.out / TRANSFORMS, transforms.items())
    log.info(f"fMLLR of {adapter.dims} features, for {counted(len(transforms), 'speaker')}")
