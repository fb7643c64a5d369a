"""From folders of features and alignments to labelled frames, and from those to a model's files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from asrdnn.arrays import Flags, Ints, joined
from asrdnn.atomic import write_rows, write_text
from asrdnn.corpus.split import held_out
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import ALIGNED_TEXT, EPOCHS, STACK
from asrdnn.folders.alignment_folder import Alignments
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.heard import RATE_LOWERED, TrainingSpeech
from asrdnn.folders.normalisation import Normalisation
from asrdnn.hmm.frame_labels import phones_from_states, relabelled, states_at_speed
from asrdnn.kaldi.tables import format_table
from asrdnn.model.description import Description, find_model
from asrdnn.model.trained import TrainedModel, log_priors
from asrdnn.model.transfer import start_from, start_from_stack
from asrdnn.nnet.checkpoint import Checkpoint
from asrdnn.nnet.hardware import Hardware, process_group, processes, rank
from asrdnn.nnet.minibatches import UNLABELLED, Labelled, corrupt_labels
from asrdnn.nnet.networks import KINDS
from asrdnn.nnet.schedules import finetune_rate
from asrdnn.nnet.training import finetune, kept_epoch
from asrdnn.progress import log
from asrdnn.settings import Config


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


@dataclass(frozen=True)
class AlignedSet:
    feats: Path
    ali: Path
    features: FeatureSet
    aligned: Alignments

    @classmethod
    def open(cls, feats: Path, ali: Path, init: Path | None = None) -> "AlignedSet":
        """If training starts from a model with tied states and all the phones, in its states."""
        features = FeatureSet.open(feats)
        aligned = Alignments.read(ali, features)
        own, old = aligned.inventory, Description.read(init).inventory if init else None
        if old and old.tied and own.phones and set(own.phones) - {own.silence} <= set(old.phones):
            states = {key: relabelled(each, own, old) for key, each in aligned.states.items()}
            aligned = Alignments(old, states, aligned.facts | {"own_tree": True})
        return cls(feats, ali, features, aligned)

    def write_provenance(
        self,
        out: Path,
        init: Path | None = None,
        dev: "AlignedSet | None" = None,
        caveats: Sequence[str] = (),
    ) -> None:
        """What its model heard, and the phones of its labels if no transcript has them."""
        aligned, encoder = self.aligned, self.features.facts.encoder
        outside = [f"the encoder {encoder.source}"] if encoder else []
        outside += aligned.facts.get("outside_audio", [])
        heard = replace(
            TrainingSpeech.of(self.features),
            outside_audio=outside,
            left_out=[*aligned.facts.get("caveats", []), *caveats],
            misfits=[m for own in (self, dev) if own for m in own.aligned.facts.get("misfits", [])],
        )
        before = TrainingSpeech.read(init) if init else None
        if init and not heard.covers(before):
            heard = replace(heard, outside_audio=[*outside, "the model that training started from"])
        # What the earlier model left out was counted against another training set.
        heard.with_also(replace(before or TrainingSpeech(), left_out=[], misfits=[])).write(out)
        if aligned.inventory.phones and not aligned.facts.get("own_phones"):
            text = {k: phones_from_states(v, aligned.inventory) for k, v in aligned.states.items()}
            write_text(out / ALIGNED_TEXT, format_table(text))


def _dev_set(dev: AlignedSet, train: AlignedSet, normalisation: Normalisation) -> Labelled | None:
    if not dev.features.facts.fits(train.features.facts):
        raise AsrdnnError(f"{dev.feats} and {train.feats} hold features of different kinds")
    if not dev.aligned.states:
        return None
    if dev.aligned.inventory != train.aligned.inventory:
        log.warning(f"warning: {dev.ali} has other states than {train.ali}, and is not used")
        return None
    return labelled(dev.features, normalisation.for_other_speakers(), dev.aligned)


def _with_some_held_out(train: Labelled, features: FeatureSet) -> tuple[Labelled, Labelled]:
    labels = np.split(train.states, train.frames.starts[1:-1])
    aligned = [index for index, own in enumerate(labels) if (own != UNLABELLED).any()]
    # A copy at another speed goes where its original goes.
    originals = [features.facts.copies.get(key, (key,))[0] for key in features.keys]
    what, groups = "speakers", [features.speaker_of[key] for key in originals]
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


def _description(training: AlignedSet, normalisation: Normalisation, config: Config) -> Description:
    facts, inventory = training.features.facts, training.aligned.inventory
    encoder = facts.encoder
    if misfit := KINDS[config.model.kind].misfit(bool(encoder), bool(encoder and encoder.tuned)):
        raise AsrdnnError(f"{training.feats}: {misfit}")
    if config.finetune.smbr_epochs and not inventory.states:
        raise AsrdnnError(
            f"sMBR must decode the states in {training.ali}: tie them with align.leaves"
        )
    return Description(
        facts.settings,
        normalisation.settings,
        config.model,
        facts.dims,
        inventory.untied if inventory.pooled else inventory,
        facts.framing,
        encoder,
        [own for positions in inventory.pooled.values() for own in positions] or None,
        bool(inventory.tied or inventory.pooled) and not training.aligned.facts.get("own_tree"),
    )


def train_model(
    training: AlignedSet,
    development: AlignedSet | None,
    cmvn: Path,
    stack: Path | None,
    config: Config,
    checkpoint: Checkpoint,
    out: Path,
) -> None:
    """Of several processes, only the first writes in `out`. Large arrays wait in its parent."""
    if not training.aligned.states:
        raise AsrdnnError(
            f"{training.ali} aligns none of the utterances in {training.feats}: check the ids"
        )
    normalisation = Normalisation.read(cmvn)
    hardware = Hardware.choose(config.device, config.precision)
    description = _description(training, normalisation, config)
    if init := find_model(config.finetune.init) if config.finetune.init else None:
        description, start = start_from(init, description)
    elif stack and (stack / STACK).exists():
        start = start_from_stack(stack / STACK, description)
    else:
        start = {}
    with_copies = FeatureSet.open(training.feats, copies=True)
    out.parent.mkdir(parents=True, exist_ok=True)  # another process may be the first to need it
    train = labelled(with_copies, normalisation, training.aligned, out.parent)
    dev = _dev_set(development, training, normalisation) if development else None
    if dev is None:
        train, dev = _with_some_held_out(train, with_copies)
    size, per_phone = description.outputs, train.states_per_phone
    noisy = corrupt_labels(train.states, size, config.finetune, config.seed, per_phone)
    train = replace(train, states=noisy)
    with process_group(hardware):
        if processes() > 1 and not KINDS[config.model.kind].parallel:
            raise AsrdnnError(
                f"a {config.model.kind} model trains in one process: empty torchrun_options"
            )
        build = partial(description.build, config.finetune.dropout)
        network, epochs = finetune(build, start, train, dev, config, hardware, checkpoint)
        if rank():
            return
    priors = log_priors(train.state_counts(size))
    if config.finetune.smbr_epochs:
        from asrdnn.nnet.smbr import train_smbr  # it loads the search

        train_smbr(network, train, description.inventory, priors, config, hardware)
    statistics, adapter = normalisation.statistics, normalisation.adapter
    TrainedModel(description, network, priors, statistics, adapter).save(out)
    kept = kept_epoch(epochs, config)
    write_rows(out / EPOCHS, (asdict(each) | {"kept": int(each.epoch == kept)} for each in epochs))
    training.write_provenance(out, init, development, _on_divergence(checkpoint, config))


def _on_divergence(checkpoint: Checkpoint, config: Config) -> list[str]:
    """A caveat if the rate was halved, since the config and the tables show the one asked for."""
    _, notes = checkpoint.load() or ({}, {})
    if not (restarts := notes.get("restarts")):
        return []
    rate = finetune_rate(config)
    return [f"{RATE_LOWERED}: from {rate:g} to {rate / 2**restarts:g}"]
