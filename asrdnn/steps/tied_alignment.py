"""From alignments of phones to alignments of states that a decision tree ties."""

from dataclasses import replace

import numpy as np
from safetensors.numpy import load_file, save_file

from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError
from asrdnn.features.cepstra import speaker_cepstra
from asrdnn.folders.alignments import Alignments, read_inventory
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.files import TIED_MIXTURES
from asrdnn.hmm.alignment import align, is_long
from asrdnn.hmm.contexts import relabelled
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import NOISE
from asrdnn.hmm.tied_mixtures import train_tied_mixtures
from asrdnn.hmm.tying import tie_states
from asrdnn.progress import log, progress
from asrdnn.steps.align import Plan
from asrdnn.steps.job import Job

TRAINING_FRAMES = 3_000_000  # for the tree and the mixtures, which hold them in memory


def with_tied_states(job: Job, plan: Plan, features: FeatureSet, given: Alignments) -> Alignments:
    """By a new tree, or by that of the alignments which these must be like.

    A flat start's alignments are made again with the tied states. Any others keep their times.
    """
    source, keys = given.inventory, list(given.states)
    if not source.phones:
        raise AsrdnnError("align.leaves: these alignments do not say which phone each state is of")
    cepstra = speaker_cepstra(features.keys, features.speakers, features.statics())
    some = keys[:: 1 + sum(map(len, given.states.values())) // TRAINING_FRAMES]
    if plan.like:
        inventory = read_inventory(plan.like)
    else:
        aligned = ((cepstra(key), given.states[key]) for key in some)
        inventory = tie_states(source, aligned, job.config.align.leaves)
        log.info(f"a decision tree tied the triphones' states into {inventory.size}")
    states = {key: relabelled(own, source, inventory) for key, own in given.states.items()}
    tied = Alignments(inventory, states, given.facts | {"own_tree": True})
    if plan.model or plan.source or plan.times or not inventory.tied:
        return tied

    transcripts = plan.data.transcripts(job.config.align.pronunciations == "first")
    pauses, framing = given.facts["pauses"], features.facts.framing

    def can_be_searched(key: str) -> bool:
        phones = {phone for word in transcripts[key] for way in word for phone in way}
        return NOISE not in phones and not is_long(len(states[key]), framing)

    if not plan.like:
        known = [transcripts[key] if can_be_searched(key) else None for key in some]
        pairs = [(cepstra(key), states[key]) for key in some]
        mixtures = train_tied_mixtures(inventory, pairs, known, pauses)
        save_file(vars(mixtures), job.out / TIED_MIXTURES)
    elif (plan.like / TIED_MIXTURES).exists():
        mixtures = Mixtures(**load_file(plan.like / TIED_MIXTURES))
    else:
        return tied

    def realigned(key: str) -> Ints:
        scores = mixtures.log_likelihoods(cepstra(key))
        found = align(inventory, transcripts[key], scores, pauses, framing)
        return np.asarray(found.states if found else states[key], np.int32)

    return replace(tied, states={key: realigned(key) for key in progress(keys, "aligning", "utt")})
