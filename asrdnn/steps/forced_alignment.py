"""Aligning transcripts that have no times, with Gaussian mixtures or with a trained network."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from safetensors.numpy import load_file, save_file

from asrdnn.alignment.fit import doubtful_spans
from asrdnn.alignment.flat_start import train_mixtures
from asrdnn.alignment.forced import align, is_long, is_long_enough
from asrdnn.alignment.screening import Spans, rank, warn_of_doubts
from asrdnn.arrays import Floats, Ints
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import raise_together
from asrdnn.features.framing import Framing
from asrdnn.filenames import ALIGNER, ALIGNMENTS, FIT, MIXTURES
from asrdnn.folders.alignments import Alignments, read_inventory
from asrdnn.folders.features import FeatureSet
from asrdnn.hmm.contexts import relabelled
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import read_int_vectors, write_archive
from asrdnn.memory import Computed
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.progress import progress
from asrdnn.runner.job import Job, Shard
from asrdnn.runner.shards import in_shards
from asrdnn.steps.align import Plan
from asrdnn.steps.make_features import posteriors_for

if TYPE_CHECKING:
    from asrdnn.steps.network_scores import NetworkScores

TASK = "aligning"
Scores = Callable[[str], Floats]  # (frames, states) for an utterance


class Request(NamedTuple):
    """What a step asks its jobs to align."""

    inventory: Inventory
    keys: list[str]
    pauses: bool

    def leave(self, job: Job, task: str) -> None:
        (job.scratch / task).mkdir(parents=True)
        facts = {"keys": self.keys, "pauses": self.pauses}
        Alignments(self.inventory, {}, facts).write(job.scratch / task)

    @classmethod
    def read(cls, job: Job, task: str) -> "Request":
        facts = read_json(job.scratch / task / ALIGNER)
        return cls(read_inventory(job.scratch / task), facts["keys"], facts["pauses"])


@dataclass(frozen=True)
class _Search:
    transcripts: Mapping[str, SpokenText]
    own: Inventory
    pauses: bool
    framing: Framing
    searched: Inventory
    scores: Scores
    judge: Scores  # for the fit

    def misfit(self, audio: str, text: str) -> float:
        words = self.transcripts[text]
        found = align(self.searched, words, self.judge(audio), self.pauses, self.framing)
        return found.losses.misfit() if found else math.inf

    def write(self, job: Job, shard: Shard, keys: Sequence[str]) -> None:
        misfits, spans = {}, {}

        def aligned() -> Iterator[tuple[str, Ints]]:
            for key in progress(shard.of(keys), TASK, "utt"):
                words, scores = self.transcripts[key], self.scores(key)
                if found := align(self.searched, words, scores, self.pauses, self.framing):
                    judged = self.judge is self.scores
                    misfits[key] = found.losses.misfit() if judged else self.misfit(key, key)
                    if is_long(len(found.states), self.framing):
                        spans[key] = doubtful_spans(found)
                    yield key, relabelled(found.states, self.searched, self.own)

        write_archive(shard.folder(job) / ALIGNMENTS, aligned())
        write_json(shard.folder(job) / "fit.json", {"misfits": misfits, "spans": spans})


def align_transcripts(
    job: Job, plan: Plan, features: FeatureSet, own: Inventory, pauses: bool
) -> tuple[dict[str, Ints], dict[str, Any]]:
    """The states, which stay on disk, and what `aligner.json` must say of them."""
    every = plan.data.transcripts(job.config.align.pronunciations == "first")
    phones = {phone for words in every.values() for word in words for way in word for phone in way}
    raise_together(
        f"{plan.data.folder} has phones that the training set's alignments lack",
        sorted(phones - {*own.phones, NOISE_PHONE}),
    )
    lengths = dict(zip(features.keys, features.lengths, strict=True))
    keys = [
        key for key in lengths if key in every and is_long_enough(own, every[key], lengths[key])
    ]
    if not keys:
        return {}, {}
    facts, framing = dict[str, Any](), features.facts.framing
    if plan.model:
        network = _network(job, plan, own)
        network.check_phones(plan.data, plan.model)
        if network.heard_other_audio(plan.model):
            facts["outside_audio"] = ["the model that aligned the training set"]
        scorer = _by_network(network, features)
    else:
        cepstra = features.cepstra()
        if not (plan.like and (plan.like / MIXTURES).exists()):
            mixtures = train_mixtures(
                own, Computed(keys, every.__getitem__), cepstra, pauses, framing
            )
            save_file(vars(mixtures), job.out / MIXTURES)
        scorer = _by_mixtures(job, plan, own, cepstra)
    search = _Search(every, own, pauses, framing, *scorer)

    Request(own, keys, pauses).leave(job, TASK)
    states, spans = dict[str, Ints](), dict[str, Spans]()
    misfits = dict.fromkeys(every.keys() & lengths.keys(), math.inf)
    frames = sum(features.lengths)
    for folder in in_shards(
        job, TASK, len(keys), frames, lambda each: search.write(job, each, keys)
    ):
        fit = read_json(folder / "fit.json")
        states |= read_int_vectors(folder / ALIGNMENTS)
        misfits |= fit["misfits"]
        spans |= fit["spans"]
    verdicts = rank(misfits, spans, search.misfit)
    write_text(job.out / FIT, "".join(f"{each}\n" for each in verdicts))
    warn_of_doubts(verdicts, plan.data.folder.name, str(job.folder / FIT))
    return states, facts


def write_shard(job: Job, plan: Plan, shard: Shard) -> None:
    own, keys, pauses = Request.read(job, TASK)
    every = plan.data.transcripts(job.config.align.pronunciations == "first")
    features = FeatureSet.open(plan.feats)
    if plan.model:
        scorer = _by_network(_network(job, plan, own), features)
    else:
        scorer = _by_mixtures(job, plan, own, features.cepstra())
    search = _Search(every, own, pauses, features.facts.framing, *scorer)
    search.write(job, shard, keys)


def _by_mixtures(
    job: Job, plan: Plan, own: Inventory, cepstra: Callable[[str], Floats]
) -> tuple[Inventory, Scores, Scores]:
    """They have learned from this set, unless it is aligned like another."""
    folder = plan.like if plan.like and (plan.like / MIXTURES).exists() else job.out
    mixtures = Mixtures(**load_file(folder / MIXTURES))
    pooled = mixtures.pooled()
    return (
        own,
        lambda key: mixtures.log_likelihoods(cepstra(key)),
        lambda key: pooled.log_likelihoods(cepstra(key)),
    )


def _network(job: Job, plan: Plan, own: Inventory) -> "NetworkScores":
    from asrdnn.steps.network_scores import NetworkScores

    assert plan.model
    posteriors = posteriors_for(job, plan.model, plan.data, plan.feats, any_features=True)
    return NetworkScores(posteriors, own)


def _by_network(network: "NetworkScores", features: FeatureSet) -> tuple[Inventory, Scores, Scores]:
    scores = network.for_frames_of(features)
    return network.searched, scores, scores
