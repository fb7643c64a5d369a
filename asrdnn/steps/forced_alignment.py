"""Aligning transcripts that have no times, with Gaussian mixtures or with a trained network."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from asrdnn.arrays import Floats, Ints
from asrdnn.atomic import write_text
from asrdnn.corpus.phones import respelled
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.features.cepstra import speaker_cepstra
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.files import FIT, MIXTURES
from asrdnn.folders.heard import Heard
from asrdnn.hmm.alignment import align, fits, is_long, scaled
from asrdnn.hmm.contexts import relabelled, untied_scores
from asrdnn.hmm.flat_start import train_mixtures
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.graphs import Transcript
from asrdnn.hmm.inventory import NOISE, Inventory
from asrdnn.hmm.ranking import rank, warn_of_doubts
from asrdnn.progress import log, progress
from asrdnn.steps.align import Plan
from asrdnn.steps.job import Job

Scores = Callable[[str], Floats]  # (frames, states) for an utterance

_UNKNOWN_PHONE_COST = 3.0  # below the best state, for a phone that the network lacks
_MOST_UNKNOWN = 0.2  # of the transcripts' phones


def align_transcripts(
    job: Job, plan: Plan, features: FeatureSet, inventory: Inventory, pauses: bool
) -> tuple[dict[str, Ints], dict[str, Any]]:
    """The states, and what `aligner.json` must say of them."""
    every = plan.data.transcripts(job.config.align.pronunciations == "first")
    phones = {phone for words in every.values() for word in words for way in word for phone in way}
    raise_together(
        f"{plan.data.folder} has phones that the training set's alignments lack",
        sorted(phones - {*inventory.phones, NOISE}),
    )
    transcripts = {
        key: every[key]
        for key, frames in zip(features.keys, features.lengths, strict=True)
        if key in every and fits(inventory, every[key], frames)
    }
    if not transcripts:
        return {}, {}
    facts: dict[str, Any] = {}
    own = inventory
    if plan.model:
        inventory, scores, facts = _network_scores(job, plan, plan.model, features, own)
        judge = scores
    else:
        scores, judge = _mixture_scores(job, plan, features, inventory, transcripts, pauses)
    framing = features.facts.framing

    def misfit_of(audio: str, text: str) -> float:
        found = align(inventory, every[text], judge(audio), pauses, framing)
        return found.misfit if found else math.inf

    states, spans = {}, {}
    misfits = dict.fromkeys(every.keys() & set(features.keys), math.inf)
    for key in progress(list(transcripts), "aligning", "utt"):
        if found := align(inventory, transcripts[key], scores(key), pauses, framing):
            states[key] = relabelled(found.states, inventory, own)
            misfits[key] = found.misfit if judge is scores else misfit_of(key, key)
            if is_long(len(found.states), framing):
                spans[key] = found.doubtful_spans()
    verdicts = rank(misfits, spans, misfit_of)
    write_text(job.out / FIT, "".join(f"{each}\n" for each in verdicts))
    warn_of_doubts(verdicts, plan.data.folder.name, str(job.folder / FIT))
    return states, facts


def _mixture_scores(
    job: Job,
    plan: Plan,
    features: FeatureSet,
    inventory: Inventory,
    transcripts: dict[str, Transcript],
    pauses: bool,
) -> tuple[Scores, Scores]:
    """The scores to align by, and those to judge the fit by.

    The mixtures learn from this set, unless it is aligned like another.
    """
    cepstra = speaker_cepstra(features.keys, features.speakers, features.statics())
    if plan.like and (plan.like / MIXTURES).exists():
        mixtures = Mixtures(**load_file(plan.like / MIXTURES))
    else:
        mixtures = train_mixtures(inventory, transcripts, cepstra, pauses, features.facts.framing)
        save_file(vars(mixtures), job.out / MIXTURES)
    pooled = mixtures.pooled()
    return (
        lambda key: mixtures.log_likelihoods(cepstra(key)),
        lambda key: pooled.log_likelihoods(cepstra(key)),
    )


def _columns(own: Inventory, theirs: Inventory) -> Ints:
    """For each of our states, the network's state that is nearest to it, or -1."""
    columns = np.full(own.size, -1)
    for phone, states in own.states.items():
        name = theirs.silence if phone == own.silence else respelled(phone, theirs.states)
        if found := theirs.states.get(name):
            places = (2 * np.arange(len(states)) + 1) * len(found) // (2 * len(states))
            columns[states] = np.array(found)[places]
    return columns


def _network_scores(
    job: Job, plan: Plan, folder: Path, features: FeatureSet, inventory: Inventory
) -> tuple[Inventory, Scores, dict[str, Any]]:
    """The states to search, and their scores.

    The network may have another front end, frame shift and spelling of the phones. Its
    context-dependent states are searched only if its phones are ours.
    """
    from asrdnn.steps.posteriors import Posteriors

    posteriors = Posteriors.compute(job, folder, plan.data, plan.feats, any_features=True)
    description, framing = posteriors.model.description, features.facts.framing
    known = description.inventory
    in_context = known.tied and set(known.phones) == set(inventory.phones)
    inventory = known if in_context else inventory
    columns = np.arange(known.size) if in_context else _columns(inventory, known.untied)
    lacking = {phone for phone, states in inventory.states.items() if columns[states[0]] < 0} - {
        NOISE
    }
    spoken = [phone for sentence in plan.data.text.values() for phone in sentence]
    if unknown := [phone for phone in spoken if phone in lacking]:
        finding = f"{folder} has no states for {' '.join(sorted(set(unknown))[:10])}"
        if len(unknown) > _MOST_UNKNOWN * len(spoken):
            raise AsrdnnError(f"{finding}: align with a model of the transcripts' phones")
        log.warning(f"warning: {finding}, so any sound may stand for these")
    lengths = dict(zip(features.keys, features.lengths, strict=True))

    def scores(key: str) -> Floats:
        theirs = scaled(posteriors.of(key), posteriors.model.log_priors)
        if not len(theirs):
            return np.zeros((lengths[key], inventory.size), np.float32)
        theirs = theirs if in_context else untied_scores(known, theirs)
        theirs = np.hstack([theirs, theirs.max(1, keepdims=True) - _UNKNOWN_PHONE_COST])
        times = framing.centre_time(0) + np.arange(lengths[key]) / framing.rate
        nearest = np.rint((times - description.framing.centre_time(0)) * description.framing.rate)
        ours: Floats = theirs[:, columns].take(nearest.astype(int), 0, mode="clip")
        return ours

    inside = Heard.of(posteriors.features).covers(Heard.read(folder))
    outside = {"outside_audio": ["the model that aligned the training set"]}
    return inventory, scores, {} if inside else outside
