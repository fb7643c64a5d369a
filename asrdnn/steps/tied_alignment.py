"""From alignments of phones to alignments of states that a decision tree ties."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from safetensors.numpy import load_file, save_file

from asrdnn.alignment.forced import align, is_long
from asrdnn.alignment.tied_mixtures import train_tied_mixtures
from asrdnn.arrays import Ints
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import ALIGNMENTS, TIED_MIXTURES
from asrdnn.folders.alignments import Alignments, read_inventory
from asrdnn.folders.features import FeatureSet
from asrdnn.hmm.contexts import relabelled
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.tying import tie_states
from asrdnn.kaldi.archives import read_int_vectors, write_archive
from asrdnn.memory import Computed
from asrdnn.phones import NOISE_PHONE
from asrdnn.progress import log, progress
from asrdnn.runner.job import Job, Shard
from asrdnn.runner.shards import in_shards
from asrdnn.steps.align import Plan
from asrdnn.steps.forced_alignment import Request

TASK = "realigning"
TRAINING_FRAMES = 3_000_000  # for the tree and the mixtures, which hold them in memory


def with_tied_states(job: Job, plan: Plan, features: FeatureSet, given: Alignments) -> Alignments:
    """By a new tree, or by that of the alignments which these must be like.

    A flat start's alignments are made again with the tied states. Any others keep their times.
    """
    source, keys = given.inventory, list(given.states)
    if not source.phones:
        raise AsrdnnError("align.leaves: these alignments do not say which phone each state is of")
    cepstra = features.cepstra()
    some = keys[:: 1 + sum(features.lengths) // TRAINING_FRAMES]
    if plan.like:
        inventory = read_inventory(plan.like)
    else:
        aligned = ((cepstra(key), given.states[key]) for key in some)
        inventory = tie_states(source, aligned, job.config.align.leaves)
        log.info(f"a decision tree tied the triphones' states into {inventory.size}")
    states = Computed(keys, lambda key: relabelled(given.states[key], source, inventory))
    tied = Alignments(inventory, states, given.facts | {"own_tree": True})
    if plan.model or plan.source or plan.times or not inventory.tied:
        return tied

    transcripts = plan.data.transcripts(job.config.align.pronunciations == "first")
    pauses, framing = given.facts["pauses"], features.facts.framing

    def can_be_searched(key: str) -> bool:
        phones = {phone for word in transcripts[key] for way in word for phone in way}
        return NOISE_PHONE not in phones and not is_long(len(given.states[key]), framing)

    if not plan.like:
        known = [transcripts[key] if can_be_searched(key) else None for key in some]
        pairs = [(cepstra(key), states[key]) for key in some]
        mixtures = train_tied_mixtures(inventory, pairs, known, pauses)
        save_file(vars(mixtures), job.out / TIED_MIXTURES)
    elif not (plan.like / TIED_MIXTURES).exists():
        return tied
    Request(inventory, keys, pauses).leave(job, TASK)
    found: dict[str, Ints] = {}
    for folder in in_shards(
        job, TASK, len(keys), sum(features.lengths), partial(write_shard, job, plan)
    ):
        found |= read_int_vectors(folder / ALIGNMENTS)
    return replace(
        tied, states=Computed(keys, lambda key: found[key] if key in found else states[key])
    )


def write_shard(job: Job, plan: Plan, shard: Shard) -> None:
    inventory, keys, pauses = Request.read(job, TASK)
    mixtures = Mixtures(**load_file((plan.like or job.out) / TIED_MIXTURES))
    transcripts = plan.data.transcripts(job.config.align.pronunciations == "first")
    features = FeatureSet.open(plan.feats)
    cepstra, framing = features.cepstra(), features.facts.framing

    def realigned() -> Iterator[tuple[str, Ints]]:
        for key in progress(shard.of(keys), TASK, "utt"):
            scores = mixtures.log_likelihoods(cepstra(key))
            if found := align(inventory, transcripts[key], scores, pauses, framing):
                yield key, found.states

    write_archive(shard.folder(job) / ALIGNMENTS, realigned())
