"""Stage 5: the acoustic model, its priors and a log of epochs."""

import shutil
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from safetensors.torch import load_file

from asrdnn.atomic import write_rows
from asrdnn.corpus.split import held_out
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.checkpoint_file import CheckpointFile
from asrdnn.experiment.job import Job
from asrdnn.experiment.normalised import labelled
from asrdnn.experiment.outputs import (
    EPOCHS,
    STACK,
    applied_config,
    read_inventory,
    training_statistics,
)
from asrdnn.folders.model import BIGRAM, LEXICON, Description, TrainedModel
from asrdnn.hmm.decoder import log_priors
from asrdnn.nnet import distributed
from asrdnn.nnet.batches import UNLABELLED, Labelled
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.label_noise import corrupt_labels
from asrdnn.nnet.training import finetune, kept_epoch
from asrdnn.progress import log


def _training_and_dev(job: Job) -> tuple[Labelled, Labelled]:
    (train, speakers), (dev, _) = labelled(job, "train"), labelled(job, "dev")
    if len(dev.usable()):
        return train, dev
    owner = np.repeat(np.arange(len(speakers)), np.diff(train.frames.starts))
    aligned_speakers = {speakers[index] for index in np.unique(owner[train.usable()])}
    if len(aligned_speakers) < 2:
        raise AsrdnnError("dev has no alignments and training has one speaker: align dev too")
    chosen = held_out(aligned_speakers)
    log.info(
        f"dev has no alignments, so these training speakers choose the epoch: {' '.join(chosen)}"
    )
    held = np.isin(speakers, chosen)[owner]
    rest, dev = (
        replace(train, states=np.where(hide, UNLABELLED, train.states)) for hide in (held, ~held)
    )
    return rest, dev


def run(job: Job) -> None:
    config = applied_config(job)
    inventory = read_inventory(job.inputs["align"])
    hardware = Hardware.choose(config.device, config.precision)
    train, dev = _training_and_dev(job)
    train = replace(
        train, states=corrupt_labels(train.states, inventory.size, config.finetune, config.seed)
    )
    if config != job.config:
        log.info(f"under {config.scarce.minutes:g} minutes of speech: the `scarce` settings apply")
    description = Description(
        config.features, config.normalise, config.model, train.frames.dims, inventory
    )
    pretrained = (
        {} if config.pretrain.method == "none" else load_file(job.inputs["pretrain"] / STACK)
    )
    with distributed.process_group(hardware):
        checkpoint = CheckpointFile(job.checkpoint, job.identity, writes=distributed.rank() == 0)
        if distributed.processes() > 1 and config.model.kind != "convolutional":
            raise AsrdnnError(
                "only a convolutional model trains in several processes: empty torchrun_options"
            )
        build = partial(description.build, config.finetune.dropout)
        network, epochs = finetune(build, pretrained, train, dev, config, hardware, checkpoint)
        if distributed.rank():
            return
    priors = log_priors(train.states[train.usable()], inventory.size)
    TrainedModel(description, network, priors, training_statistics(job)).save(job.out)
    kept = kept_epoch(epochs, config)
    write_rows(
        job.out / EPOCHS,
        (asdict(each) | {"kept": int(each.epoch == kept)} for each in epochs),
    )
    for source in (job.inputs["align"] / BIGRAM, job.inputs["prepare"] / "lang" / LEXICON):
        if source.exists():
            shutil.copyfile(source, job.out / source.name)
