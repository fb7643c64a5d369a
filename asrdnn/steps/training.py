"""The work of `steps/finetune.sh`: from folders to labelled frames, and from a network to files."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from asrdnn.arrays import Flags, Ints
from asrdnn.atomic import write_rows, write_text
from asrdnn.corpus.split import held_out
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import ALIGNED_TEXT, EPOCHS, STACK
from asrdnn.folders.alignments import Alignments
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.heard import TrainingSpeech
from asrdnn.folders.normalisation import Normalisation
from asrdnn.hmm.frame_labels import phones_from_states, states_at_speed
from asrdnn.kaldi.tables import format_table
from asrdnn.memory import joined
from asrdnn.model.description import Description, find_model
from asrdnn.model.trained import TrainedModel
from asrdnn.nnet import distributed
from asrdnn.nnet.batches import UNLABELLED, Labelled, corrupt_labels
from asrdnn.nnet.checkpoint import CheckpointFile, Tensors, prefixed
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.kinds import KINDS
from asrdnn.nnet.training import finetune, kept_epoch
from asrdnn.progress import log
from asrdnn.runner.dispatch import forced
from asrdnn.runner.job import Job
from asrdnn.search.phone_decoder import log_priors
from asrdnn.steps.finetune import Plan
from asrdnn.steps.transfer import in_states_of, start_from

LAST_EPOCH = ".last_epoch"


def labelled(
    features: FeatureSet,
    normalisation: Normalisation,
    aligned: Alignments,
    scratch: Path | None = None,
) -> Labelled:
    def own_states(key: str, length: int) -> Ints:
        original, speed = features.facts.copies.get(key, (key, 1))
        if original not in aligned.states:
            return np.full(length, UNLABELLED, np.int32)
        return states_at_speed(aligned.states[original], speed, length, features.facts.framing)

    states = joined(map(own_states, features.keys, features.lengths), np.int32, scratch)
    frames = normalisation.frames(features, scratch)
    return Labelled(frames, states, aligned.inventory.usual_length, scratch)


def _alignments(job: Job, folder: Path, features: FeatureSet) -> Alignments:
    aligned, init = Alignments.read(folder, features), job.config.finetune.init
    return in_states_of(find_model(init), aligned) if init else aligned


def _dev_set(job: Job, plan: Plan, train: FeatureSet, aligned: Alignments) -> Labelled | None:
    if not (plan.dev_feats and plan.dev_ali):
        return None
    features = FeatureSet.open(plan.dev_feats)
    if not features.facts.fits(train.facts):
        raise AsrdnnError(f"{plan.dev_feats} and {plan.feats} hold features of different kinds")
    own = _alignments(job, plan.dev_ali, features)
    if own.states and own.inventory != aligned.inventory:
        log.warning(f"warning: {plan.dev_ali} has other states than {plan.ali}, and is not used")
    if not own.states or own.inventory != aligned.inventory:
        return None
    return labelled(features, Normalisation.read(plan.cmvn).for_other_speakers(), own)


def _with_some_held_out(train: Labelled, features: FeatureSet) -> tuple[Labelled, Labelled]:
    labels = np.split(train.states, train.frames.starts[1:-1])
    aligned = [index for index, own in enumerate(labels) if (own != UNLABELLED).any()]
    # A copy at another speed goes where its original goes.
    originals = [features.facts.copies.get(key, (key,))[0] for key in features.keys]
    speaker_of = dict(zip(features.keys, features.speakers, strict=True))
    what, groups = "speakers", [speaker_of[key] for key in originals]
    if len({groups[index] for index in aligned}) < 2:
        what, groups = "utterances", originals
    if len({groups[index] for index in aligned}) < 2:
        raise AsrdnnError("dev has no alignments and training has one utterance: align dev too")
    chosen = held_out({groups[index] for index in aligned})
    names = " ".join(chosen[:20]) + " ..." * (len(chosen) > 20)
    log.info(f"dev has no alignments, so these training {what} choose the epoch: {names}")

    def only(wanted: Flags) -> Labelled:
        pairs = zip(wanted, labels, strict=True)
        kept = (np.where(keep, own, UNLABELLED) for keep, own in pairs)
        return replace(train, states=joined(kept, np.int32, train.scratch))

    held = np.isin(groups, chosen)
    return only(~held), only(held)


def _stack(folder: Path | None, description: Description) -> Tensors:
    if folder is None or not (folder / STACK).exists():
        return {}
    stack = prefixed("layers", load_file(folder / STACK))
    with torch.device("meta"):
        network = description.build()
    own, outputs = network.state_dict(), tuple(network.output_layers())
    if any(
        n not in own or own[n].shape != t.shape or n.startswith(outputs) for n, t in stack.items()
    ):
        raise AsrdnnError(f"{folder} holds layers of another network: pre-train with this config")
    return stack


def _checkpoint(job: Job) -> CheckpointFile:
    """Unless the schedule is planned for a count of epochs, more can follow the last one."""
    writes, record = distributed.rank() == 0, job.record
    if job.config.finetune.schedule_name == "one_cycle":
        return CheckpointFile(job.checkpoint, job.identity(), writes)
    again = forced() and record is not None and record.settings == job.settings
    identity = job.identity(without=("finetune.max_epochs", "finetune.patience"))
    return CheckpointFile(
        job.checkpoint, identity, writes, None if again else job.folder / LAST_EPOCH
    )


def train_model(job: Job, plan: Plan) -> None:
    config, features = job.config, FeatureSet.open(plan.feats)
    normalisation, aligned = Normalisation.read(plan.cmvn), _alignments(job, plan.ali, features)
    if not aligned.states:
        raise AsrdnnError(
            f"{plan.ali} aligns none of the utterances in {plan.feats}: check the ids"
        )
    asked = job.context.config.flat()
    if replaced := [f"{key}={used}" for key, used in config.flat().items() if used != asked[key]]:
        log.info(f"for this training set and model: {', '.join(replaced)}")
    facts, hardware = features.facts, Hardware.choose(config.device, config.precision)
    inventory = aligned.inventory
    description = Description(
        facts.settings,
        normalisation.settings,
        config.model,
        facts.dims,
        inventory.untied if inventory.pooled else inventory,
        facts.framing,
        facts.encoder,
        [own for positions in inventory.pooled.values() for own in positions] or None,
        bool(inventory.tied or inventory.pooled) and not aligned.facts.get("own_tree"),
    )
    encoder = facts.encoder
    if misfit := KINDS[config.model.kind].misfit(bool(encoder), bool(encoder and encoder.tuned)):
        raise AsrdnnError(f"{plan.feats}: {misfit}")
    if config.finetune.init:
        description, start = start_from(find_model(config.finetune.init), description)
    else:
        start = _stack(plan.stack, description)
    with_copies = FeatureSet.open(plan.feats, copies=True)
    job.folder.mkdir(parents=True, exist_ok=True)  # another process may be the first to need it
    train = labelled(with_copies, normalisation, aligned, job.folder)
    dev = _dev_set(job, plan, features, aligned)
    if dev is None:
        train, dev = _with_some_held_out(train, with_copies)
    size, per_phone = description.outputs, train.states_per_phone
    noisy = corrupt_labels(train.states, size, config.finetune, config.seed, per_phone)
    train = replace(train, states=noisy)
    with distributed.process_group(hardware):
        if distributed.processes() > 1 and not KINDS[config.model.kind].parallel:
            raise AsrdnnError(
                f"a {config.model.kind} model trains in one process: empty torchrun_options"
            )
        build = partial(description.build, config.finetune.dropout)
        network, epochs = finetune(build, start, train, dev, config, hardware, _checkpoint(job))
        if distributed.rank():
            return
    priors = log_priors(train.state_counts(size))
    statistics, adapter = normalisation.statistics, normalisation.adapter
    TrainedModel(description, network, priors, statistics, adapter).save(job.out)
    kept = kept_epoch(epochs, config)
    write_rows(
        job.out / EPOCHS, (asdict(each) | {"kept": int(each.epoch == kept)} for each in epochs)
    )
    write_provenance(job, features, aligned)
    if config.finetune.schedule_name != "one_cycle" and job.checkpoint.exists():
        job.checkpoint.replace(job.folder / LAST_EPOCH)


def write_provenance(job: Job, features: FeatureSet, aligned: Alignments) -> None:
    """What the model heard, and the phones of its labels if no transcript has them."""
    encoder = features.facts.encoder
    outside = [f"the encoder {encoder.source}"] if encoder else []
    outside += aligned.facts.get("outside_audio", [])
    heard = TrainingSpeech.of(features).with_also(TrainingSpeech(outside_audio=outside))
    if job.config.finetune.init:
        before = TrainingSpeech.read(find_model(job.config.finetune.init))
        if not heard.covers(before):
            heard = heard.with_also(
                TrainingSpeech(outside_audio=["the model that training started from"])
            )
        heard = heard.with_also(before or TrainingSpeech())
    heard.write(job.out)
    if aligned.inventory.phones and not aligned.facts.get("own_phones"):
        text = {
            key: phones_from_states(own, aligned.inventory) for key, own in aligned.states.items()
        }
        write_text(job.out / ALIGNED_TEXT, format_table(text))
