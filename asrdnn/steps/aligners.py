"""The ways to a state for each frame: phone times, an import, a flat start or a network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asrdnn.arrays import Ints
from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.features.framing import Framing
from asrdnn.filenames import ALIGNER, ALIGNMENTS
from asrdnn.folders.alignments import Alignments, fitted, read_inventory
from asrdnn.folders.features import FeatureSet
from asrdnn.hmm.inventory import STATES_PER_PHONE, Inventory
from asrdnn.kaldi.archives import read_int_vectors
from asrdnn.kaldi.locate import alignment_files
from asrdnn.memory import Computed
from asrdnn.progress import counted, log
from asrdnn.runner.job import Job, Shard
from asrdnn.steps.align import Plan
from asrdnn.steps.make_features import write_features_shard

_SHORTEST_PHONE_SECONDS = 0.03


def _states_per_phone(framing: Framing) -> int:
    """A phone lasts a frame for each state at least, so longer frames need fewer states."""
    return min(max(round(_SHORTEST_PHONE_SECONDS * framing.rate + 0.01), 1), STATES_PER_PHONE)


def write_alignments(job: Job, plan: Plan) -> None:
    features, data = FeatureSet.open(plan.feats), plan.data
    if not data.text.keys() & set(features.keys):
        raise AsrdnnError(
            f"{plan.feats} holds no utterance of {data.folder}: give its own features"
        )
    facts: dict[str, Any] = read_json(plan.like / ALIGNER) if plan.like else {}
    if plan.like and facts.get("own_phones"):
        own = read_inventory(plan.like).untied
    else:
        length = job.config.align.states or _states_per_phone(features.facts.framing)
        own = Inventory.left_to_right(data.facts["phones"], data.facts["silence"], length)
    # Transcripts that write their silences out need no optional ones.
    facts = {"pauses": facts.get("pauses", not data.marks_silence)}
    inventory = own
    states: Mapping[str, Ints]
    if plan.source:
        inventory, states = _imported(job, plan.source, features, own)
    elif plan.times:
        states = _from_times(plan.times, features, own)
    else:
        from asrdnn.steps import forced_alignment

        states, more = forced_alignment.align_transcripts(job, plan, features, own, facts["pauses"])
        facts |= more
    if inventory.pooled and not (plan.like or job.config.align.leaves):
        log.warning(
            "warning: these states depend on more than a phone's two neighbours, or their tree "
            "is missing, so asrdnn will decode them without context. To decode with context, "
            "tie them again with align.leaves"
        )
    facts["own_phones"] = (set(inventory.phones), inventory.silence) == (
        set(own.phones),
        own.silence,
    )
    why = "with no imported alignment" if plan.source else "too short for their transcripts"
    if not states and not plan.like:
        raise AsrdnnError(
            f"{data.folder}: all utterances are {why}: check that the ids and audio are right"
        )
    aligned = Alignments(inventory, states, facts)
    if _needs_tying(job, plan, features, inventory):
        from asrdnn.steps.tied_alignment import with_tied_states

        aligned = with_tied_states(job, plan, features, aligned)
    aligned.write(job.out)
    left_out = len(features.keys) - len(states)
    remark = f"; left out {left_out} {why}" if left_out else ""
    log.info(f"{data.folder.name}: {counted(len(states), 'utterance')} aligned{remark}")
    if not plan.like:
        seen = np.zeros(aligned.inventory.size, bool)
        for each in read_int_vectors(job.out / ALIGNMENTS).values():
            seen[each] = True
        log.info(f"{seen.sum()} of {len(seen)} states occur in them")


def write_shard(job: Job, plan: Plan, shard: Shard) -> None:
    from asrdnn.steps import forced_alignment, tied_alignment

    if shard.task == tied_alignment.TASK:
        tied_alignment.write_shard(job, plan, shard)
    elif plan.model and shard.task != forced_alignment.TASK:
        write_features_shard(job, plan.model, plan.data, shard)
    else:
        forced_alignment.write_shard(job, plan, shard)


def _needs_tying(job: Job, plan: Plan, features: FeatureSet, inventory: Inventory) -> bool:
    if not plan.like:
        minutes = sum(features.lengths) / features.facts.framing.rate / 60
        return bool(job.config.align.leaves) and minutes >= job.config.align.tying_minutes
    wanted = read_inventory(plan.like)
    same_phones = set(wanted.phones) == set(inventory.phones)
    return bool(wanted.tied) and same_phones and wanted != inventory


def _check_that_times_apply(features: FeatureSet) -> None:
    if not features.facts.spans_audio:
        raise AsrdnnError(
            "phone times cannot label features that are not as long as their audio: set "
            "features.frame_shift, or learn the labels with align.flat_start=true"
        )


def _from_times(ctm: Path, features: FeatureSet, own: Inventory) -> Mapping[str, Ints]:
    from asrdnn.hmm.frame_labels import states_from_segments
    from asrdnn.transcripts.ctm import read_ctm

    _check_that_times_apply(features)
    times = read_ctm(ctm)
    labels = {segment.label for segments in times.values() for segment in segments}
    raise_together(f"{ctm} has phones that the transcripts lack", sorted(labels - set(own.phones)))
    lengths, framing = (
        dict(zip(features.keys, features.lengths, strict=True)),
        features.facts.framing,
    )
    return Computed(
        (key for key, count in lengths.items() if count and key in times),
        lambda key: states_from_segments(times[key], lengths[key], own, framing),
    )


def _imported(
    job: Job, source: Path, features: FeatureSet, own: Inventory
) -> tuple[Inventory, Mapping[str, Ints]]:
    from asrdnn.kaldi.alignments import import_alignments

    if (source / ALIGNMENTS).exists():
        read = Alignments.read(source, features)
        return read.inventory, read.states
    files = alignment_files(job.config.align)
    if files.kind == "ctm":
        _check_that_times_apply(features)
    lengths = dict(zip(features.keys, features.lengths, strict=True))
    inventory, found = import_alignments(files, own, lengths, features.facts.framing)
    return inventory, fitted(found, features, source)
