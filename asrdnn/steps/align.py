"""One HMM state for each frame of one data directory, but for utterances that do not fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from asrdnn.alignment.fit import Verdict
from asrdnn.alignment.flat_start import TRAINING_FRAMES, tied_mixtures
from asrdnn.alignment.screening import (
    Judged,
    Screening,
    screen_flat_start,
    screen_labels,
    screen_transcripts,
)
from asrdnn.alignment.set_aligner import MixtureScorer, NetworkScorer, SetAligner, Speech
from asrdnn.arrays import Computed, Ints
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.experiment import uses
from asrdnn.filenames import (
    ALIGNER,
    ALIGNMENTS,
    ANY_LANGUAGE,
    CORPUS_LEXICON,
    DESCRIPTION,
    FEATURE_FILES,
    FEATURES,
    FIT,
    INVENTORY,
    MIXTURES,
    NETWORK_FILES,
    PHONE_TIMES,
    TEXT,
    TIED_MIXTURES,
)
from asrdnn.folders.alignment_folder import (
    Alignments,
    alignment_inputs,
    from_times,
    imported,
    read_inventory,
)
from asrdnn.folders.data import DataDir
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.heard import TrainingSpeech
from asrdnn.hmm.frame_labels import relabelled
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory, states_per_phone
from asrdnn.hmm.tying import tie_states
from asrdnn.kaldi.alignments import alignment_files
from asrdnn.kaldi.archives import read_int_vectors, write_archive
from asrdnn.model.description import find_model
from asrdnn.phones import NOISE_PHONE
from asrdnn.progress import counted, log, progress
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard, roles
from asrdnn.runner.shards import in_shards
from asrdnn.steps.make_features import posteriors_for, write_features_shard

_VERDICTS = "verdicts.json"


@dataclass(frozen=True)
class Plan:
    """Where the states come from: the first of `model`, `source`, `times` and a flat start."""

    data: DataDir
    feats: Path
    like: Path | None  # the alignments of the training set, for another set to match
    model: Path | None = None
    source: Path | None = None
    times: Path | None = None


def job(
    context: Context,
    data: Path,
    feats: Path,
    out: Path,
    model: Path | None = None,
    like: Path | None = None,
) -> Job:
    settings, folder = context.config.align, DataDir(data)
    needed = {data / TEXT: "prepare_data", feats / FEATURES: "make_features"}
    needed |= {like / ALIGNER: "align"} if like else {}
    require(needed | ({model / DESCRIPTION: "finetune"} if model else {}))
    inputs = folder.text_files() | roles("feats", feats, FEATURE_FILES)
    inputs |= roles("like", like, (ALIGNER, INVENTORY, MIXTURES)) if like else {}
    if like and (like / TIED_MIXTURES).exists():
        inputs |= roles("like", like, [TIED_MIXTURES])
    inputs |= {CORPUS_LEXICON: folder.lexicon_file} if folder.has_words else {}
    sources, keys = dict[str, Path | str](), uses.keys("align", context.config)
    if model:
        plan = Plan(folder, feats, like, model)
        keys = uses.keys("realign", context.config)
        inputs |= roles("model", model, NETWORK_FILES)
    elif settings.model:
        plan = Plan(folder, feats, like, find_model(settings.model))
        sources |= roles("model", find_model(settings.model), NETWORK_FILES)
    elif settings.source:
        plan = Plan(folder, feats, like, source=_source_for(Path(settings.source), data))
        sources |= _source_files(plan, context)
    else:
        timed = (data / PHONE_TIMES).exists() and not settings.flat_start
        plan = Plan(folder, feats, like, times=data / PHONE_TIMES if timed else None)
        inputs |= {PHONE_TIMES: plan.times} if plan.times else {}
    if plan.model:  # its front end may not be that of `feats`
        inputs |= folder.audio_tables()
        sources |= folder.audio_files()

    write, share = partial(_write, plan), partial(_share, plan)
    return Job("align", context, out, write, keys, inputs, sources, shard_work=share)


def _source_for(source: Path, data: Path) -> Path:
    """A folder may hold the alignments of each set in a folder of that set's name."""
    if not source.exists():
        raise AsrdnnError(f"align.source: {source} is needed, and is not there")
    if (source / data.name / ALIGNMENTS).exists():
        return source / data.name
    return next((path.parent for path in sorted(source.glob(f"*/{ALIGNMENTS}"))), source)


def _source_files(plan: Plan, context: Context) -> dict[str, Path]:
    if plan.source and (plan.source / ALIGNMENTS).exists():
        files = list(alignment_inputs(plan.source).values())
    else:
        files = alignment_files(context.config.align).all()
    return {f"source {number}": path for number, path in enumerate(files)}


def _write(plan: Plan, job: Job) -> None:
    features, data, like = FeatureSet.open(plan.feats), plan.data, plan.like
    if not data.text.keys() & set(features.keys):
        raise AsrdnnError(
            f"{plan.feats} holds no utterance of {data.folder}: give its own features"
        )
    speech = _speech(plan, job, features)
    if like and read_json(like / ALIGNER).get("own_phones"):
        own = read_inventory(like).untied
    else:
        length = job.config.align.states or states_per_phone(speech.framing.rate)
        own = Inventory.left_to_right(data.facts["phones"], data.facts["silence"], length)
    facts: dict[str, Any] = {"pauses": speech.pauses}
    if plan.source or plan.times:
        inventory, given = _given(plan, job, features, own)
        found = screen_labels(speech, inventory, given)
    else:
        inventory, found = own, _forced(plan, job, speech, own, facts)
    if not like:
        found.require_enough(data.folder)
    facts["own_phones"] = {*inventory.phones} == {*own.phones} and inventory.silence == own.silence
    write_text(job.out / FIT, found.table())
    listed, work = job.folder / FIT, job.work_directory  # which may be moved
    listed = listed.relative_to(work) if work in job.folder.parents else listed
    for caveat in found.caveats(data.folder.name, listed):
        facts.setdefault("caveats", []).append(caveat)
        log.warning(f"warning: {caveat}")
    if misfits := [data.text_digest(key) for key in found.wrong if key in data.text]:
        facts["misfits"] = misfits
    aligned = Alignments(inventory, found.states, facts)
    if _needs_tying(plan, job, speech, inventory):
        aligned = _tied(plan, job, speech, aligned)
    aligned.write(job.out)
    log.info(f"{data.folder.name}: {counted(len(aligned.states), 'utterance')} aligned")
    if not like:
        seen = {
            s for each in read_int_vectors(job.out / ALIGNMENTS).values() for s in np.unique(each)
        }
        log.info(f"{len(seen)} of {aligned.inventory.size} states occur in them")


def _speech(plan: Plan, job: Job, features: FeatureSet) -> Speech:
    like = read_json(plan.like / ALIGNER) if plan.like else {}
    return Speech(
        features.length_of,
        features.speaker_of,
        plan.data.transcripts(job.config.align.pronunciations == "first"),
        features.cepstra(),
        features.facts.framing,
        # Transcripts that write their silences out need no optional ones.
        like.get("pauses", not plan.data.marks_silence),
    )


def _given(
    plan: Plan, job: Job, features: FeatureSet, own: Inventory
) -> tuple[Inventory, Mapping[str, Ints]]:
    if plan.times:
        return own, from_times(plan.times, features, own)
    if plan.source and (plan.source / ALIGNMENTS).exists():
        read = Alignments.read(plan.source, features)
        inventory, states = read.inventory, read.states
    else:
        inventory, states = imported(alignment_files(job.config.align), features, own)
    if inventory.pooled and not (plan.like or job.config.align.leaves):
        log.warning(
            "warning: these states depend on more than a phone's two neighbours, or their tree "
            "is missing, so asrdnn will decode them without context. To decode with context, "
            "tie them again with align.leaves"
        )
    return inventory, states


def _forced(
    plan: Plan, job: Job, speech: Speech, own: Inventory, facts: dict[str, Any]
) -> Screening:
    """It adds to `facts` if the aligner has heard other audio."""
    texts, run = speech.transcripts.values(), partial(_in_jobs, job)
    phones = {phone for words in texts for word in words for way in word for phone in way}
    raise_together(
        f"{plan.data.folder} has phones that the training set's alignments lack",
        sorted(phones - {*own.phones, NOISE_PHONE}),
    )
    if plan.model:
        scorer, features = _network(plan, job, plan.model, own)
        scorer.check_phones(plan.data.text.values(), plan.model)
        if not TrainingSpeech.of(features).covers(TrainingSpeech.read(plan.model)):
            facts["outside_audio"] = ["the model that aligned the training set"]
        return screen_transcripts(SetAligner(speech, own, scorer), run)
    if plan.like and (plan.like / MIXTURES).exists():
        aligner = SetAligner.by_mixtures(speech, own, Mixtures.load(plan.like / MIXTURES))
        return screen_transcripts(aligner, run)
    found = screen_flat_start(speech, own, run)
    _save_mixtures(found.round.aligner, job.out)
    return found


def _network(plan: Plan, job: Job, model: Path, own: Inventory) -> tuple[NetworkScorer, FeatureSet]:
    heard = posteriors_for(job, model, plan.data, plan.feats, any_features=True)
    its, priors = heard.model.description, heard.model.log_priors
    scorer = NetworkScorer(own, its.inventory, its.framing, priors, heard.of)
    return scorer.through_ipa() if (model / ANY_LANGUAGE).exists() else scorer, heard.features


def _save_mixtures(aligner: SetAligner | None, folder: Path) -> None:
    if aligner and isinstance(aligner.scorer, MixtureScorer):
        aligner.scorer.mixtures.save(folder / MIXTURES)


def _needs_tying(plan: Plan, job: Job, speech: Speech, inventory: Inventory) -> bool:
    if not plan.like:
        minutes = sum(speech.lengths.values()) / speech.framing.rate / 60
        return bool(job.config.align.leaves) and minutes >= job.config.align.tying_minutes
    wanted = read_inventory(plan.like)
    return bool(wanted.tied) and {*wanted.phones} == {*inventory.phones} and wanted != inventory


def _tied(plan: Plan, job: Job, speech: Speech, given: Alignments) -> Alignments:
    """By a new tree, or by that of the alignments which these must be like.

    A flat start's alignments are made again with the tied states. Any others keep their times.
    """
    source, keys, like = given.inventory, list(given.states), plan.like
    some = keys[:: 1 + sum(speech.lengths.values()) // TRAINING_FRAMES]
    if like:
        inventory = read_inventory(like)
    else:
        aligned = ((speech.cepstra(key), given.states[key]) for key in some)
        inventory = tie_states(source, aligned, job.config.align.leaves)
        log.info(f"a decision tree tied the triphones' states into {inventory.size}")
    states = Computed(keys, lambda key: relabelled(given.states[key], source, inventory))
    tied = Alignments(inventory, states, given.facts | {"own_tree": True})
    if plan.model or plan.source or plan.times or not inventory.tied:
        return tied
    if not like:
        labelled = [(speech.transcripts[key], speech.cepstra(key), states[key]) for key in some]
        mixtures = tied_mixtures(inventory, labelled, speech.pauses, speech.framing)
        mixtures.save(job.out / TIED_MIXTURES)
    elif (like / TIED_MIXTURES).exists():
        mixtures = Mixtures.load(like / TIED_MIXTURES)
    else:
        return tied
    found = _in_jobs(job, SetAligner.by_mixtures(speech, inventory, mixtures), keys)[0]
    return replace(tied, states=Computed(keys, lambda k: found[k] if k in found else states[k]))


def _in_jobs(job: Job, aligner: SetAligner, keys: Sequence[str]) -> Judged:
    """The jobs find what to do in their task's folder. The states stay on disk."""
    tasks = chain(["aligning", "realigning"], (f"realigning-{n}" for n in count(2)))
    task = next(name for name in tasks if not (job.scratch / name).exists())
    (job.scratch / task).mkdir(parents=True)
    Alignments(aligner.inventory, {}, {"keys": keys}).write(job.scratch / task)
    _save_mixtures(aligner, job.scratch / task)
    states, verdicts = dict[str, Ints](), dict[str, Verdict]()
    frames, here = sum(aligner.speech.lengths.values()), partial(_write_shard, job, aligner, keys)
    for folder in in_shards(job, task, len(keys), frames, here):
        states |= read_int_vectors(folder / ALIGNMENTS)
        verdicts |= {key: Verdict(*own) for key, own in read_json(folder / _VERDICTS)["each"]}
    return states, verdicts


def _share(plan: Plan, job: Job, shard: Shard) -> None:
    folder = job.scratch / shard.task
    if plan.model and not (folder / ALIGNER).exists():
        return write_features_shard(job, plan.model, plan.data, shard)
    speech, inventory = _speech(plan, job, FeatureSet.open(plan.feats)), read_inventory(folder)
    if plan.model:
        aligner = SetAligner(speech, inventory, _network(plan, job, plan.model, inventory)[0])
    else:
        aligner = SetAligner.by_mixtures(speech, inventory, Mixtures.load(folder / MIXTURES))
    return _write_shard(job, aligner, read_json(folder / ALIGNER)["keys"], shard)


def _write_shard(job: Job, aligner: SetAligner, keys: Sequence[str], shard: Shard) -> None:
    verdicts = []

    def aligned() -> Iterator[tuple[str, Ints]]:
        for key in progress(shard.of(keys), shard.task, "utt"):
            states, verdict = aligner.align(key)
            verdicts.append((key, astuple(verdict)))
            if states is not None:
                yield key, states

    write_archive(shard.folder(job) / ALIGNMENTS, aligned())
    write_json(shard.folder(job) / _VERDICTS, {"each": verdicts})
