"""Hypotheses and their times for one data directory."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.atomic import read_json, write_json
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.chain import producer_of
from asrdnn.filenames import (
    DECODING,
    DESCRIPTION,
    FEATURE_FILES,
    FEATURES,
    GRAPH,
    GRAPH_FILES,
    GRAPH_WORDS,
    LM,
    LOGLIKES,
    NETWORK_FILES,
    TENSORS,
    VOCABULARY,
)
from asrdnn.folders.data import DataDir
from asrdnn.kaldi.archives import write_archive
from asrdnn.model.decoding_weights import load_weights
from asrdnn.model.description import Description, read_tuning
from asrdnn.model.graph_folder import own_graph
from asrdnn.model.second_lm import own_files
from asrdnn.progress import counted, log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard, roles
from asrdnn.runner.shards import in_shards
from asrdnn.settings import AUTO, Config
from asrdnn.settings.fields import Step
from asrdnn.steps import make_graph
from asrdnn.steps.make_features import feature_sources, posteriors_for, write_features_shard

if TYPE_CHECKING:
    from asrdnn.folders.hypotheses import Decoders

WORD_KEYS = ("decode.word_lm",)  # it decides whether there is a graph
_TASK = "decoding"


@dataclass(frozen=True)
class Plan:
    model: Path
    folder: Path  # of the data
    lm: Path | None = None  # in place of the model's
    feats: Path | None = None
    graph: Path | None = None  # for words

    @cached_property
    def data(self) -> DataDir:
        return DataDir(self.folder)

    @property
    def lm_file(self) -> Path:
        return self.lm or self.model / LM

    def keys(self, step: Step, config: Config) -> list[str]:
        return uses.keys(step, config) + uses.keys("decode_words", config) * bool(self.graph)

    def files(self, config: Config) -> tuple[dict[str, Path], dict[str, Path | str]]:
        inputs, sources = self._files()
        return inputs, sources | own_files(config.decode.rescore_lm if self.graph else None)

    def _files(self) -> tuple[dict[str, Path], dict[str, Path | str]]:
        """The inputs, and the user's own files."""
        needed = {self.folder / "wav.scp": "prepare_data"}
        needed |= {self.feats / FEATURES: "make_features"} if self.feats else {}
        require(needed | {self.model / name: "finetune" for name in (DESCRIPTION, TENSORS)})
        description = Description.read(self.model)
        if description.inventory.states:
            require({self.lm_file: "make_lm"})
        inputs = roles("model", self.model, NETWORK_FILES) | self.data.audio_tables()
        inputs |= {LM: self.lm_file}
        if self.graph:
            require({self.graph / name: "make_graph" for name in GRAPH_FILES})
            inputs |= roles("graph", self.graph, GRAPH_FILES)
        if self.feats:
            self._check_that_they_belong(self.feats)
            return inputs | roles("feats", self.feats, FEATURE_FILES), {}
        scp = self.folder / "feats.scp"
        imported = {"scp": str(scp) if description.features.scp and scp.exists() else None}
        return inputs, feature_sources(self.data, description.features.model_copy(update=imported))

    def _check_that_they_belong(self, feats: Path) -> None:
        """A noisy copy of a set has the same ids, so the ids alone do not tell."""
        made = producer_of(feats / FEATURES)
        table = made.inputs.get("wav.scp") if made else None
        ours = table and table._replace(path=str(self.folder / "wav.scp"))
        if table and ours and ours.path != table.path and ours.changed():
            raise AsrdnnError(f"{feats} holds the features of {table.path}, not of {ours.path}")


def planned(
    context: Context, given: Plan, out: Path, lexicon: Path | None
) -> tuple[Plan, Callable[[], Job] | None]:
    """The plan with its graph, if words are wanted, and the job that compiles that in `out`."""
    model, word_lm = given.model, context.config.decode.word_lm
    if given.graph:
        if lexicon:
            raise AsrdnnError("--graph holds a lexicon already: leave out --graph or --lexicon")
        return given, None
    experiments_own = context.experiment and context.experiment.folder.resolve() == model.resolve()
    if word_lm and not lexicon and (word_lm == AUTO or experiments_own):
        return replace(given, graph=model / GRAPH), None
    if lexicon or word_lm:
        words, phones = (given.lm, None) if lexicon else (None, given.lm)
        compiling = partial(make_graph.job, context, model, out / GRAPH, words, lexicon)
        return replace(given, lm=phones, graph=out / GRAPH), compiling
    if not context.given and (model / GRAPH).exists():
        return replace(given, graph=own_graph(model, Description.read(model).inventory)), None
    return given, None


def job(context: Context, plan: Plan, out: Path, weights: Path | None = None) -> Job:
    """`weights` is the folder that tuning wrote, in place of the model's own weights."""
    inputs, sources = plan.files(context.config)
    require({weights / DECODING: "tune"} if weights else {})
    tuning = (weights or plan.model) / DECODING
    inputs |= {DECODING: tuning}
    return Job(
        "decode",
        context,
        out,
        partial(_decode, plan, tuning),
        plan.keys("decode", context.config),
        inputs,
        sources,
        also_asked=WORD_KEYS,
        shard_work=partial(shard_work, plan),
    )


def _decode(plan: Plan, tuning: Path, job: Job) -> None:

    if stored := read_tuning(tuning, plan.model):
        load_weights(plan.model, tuning)  # a damaged file is named before any work
    if decoders := start_decoding(job, plan, stored.get("model_settings", {})):
        write_hypotheses(job, plan, decoders, stored)


def _decoders(job: Job, plan: Plan, settings: Mapping[str, Any]) -> "Decoders":
    """The step surveys the audio once, and its jobs read what it found."""
    from asrdnn.folders.hypotheses import Decoders
    from asrdnn.folders.posteriors import Survey

    posteriors = posteriors_for(job, plan.model, plan.data, plan.feats, settings)
    audio, pipes = plan.data.audio, job.config.data.allow_pipes
    if set(posteriors.features.keys) != audio.keys():
        raise AsrdnnError(f"{plan.feats} and {plan.folder} hold different utterances")
    if not (path := job.scratch / "survey.json").exists():
        write_json(path, vars(Survey.of(posteriors.model, posteriors.features, audio, pipes)))
    survey = Survey(**read_json(path))
    levelled = posteriors.with_gains(survey.gains, audio, pipes)
    return Decoders(levelled, survey, plan.lm_file, plan.graph, job.config)


def start_decoding(job: Job, plan: Plan, settings: Mapping[str, Any]) -> "Decoders | None":
    """There are none for states that only Kaldi can decode, which gets their log-likelihoods."""

    decoders = _decoders(job, plan, settings)
    if levelled := len(decoders.survey.gains):
        log.info(f"brought {counted(levelled, 'utterance')} to the level of the training speech")
    description = decoders.posteriors.model.description
    if job.config.decode.loglikes or description.for_kaldi or not description.inventory.states:
        write_archive(job.out / LOGLIKES, decoders.posteriors.for_kaldi())
        log.info(f"wrote {job.folder / LOGLIKES}, for latgen-faster-mapped")
    return decoders if description.inventory.states else None


def write_hypotheses(job: Job, plan: Plan, decoders: "Decoders", stored: Mapping[str, Any]) -> None:
    """`stored` is what tuning stores, or nothing."""
    from asrdnn.folders.hypotheses import write_notes

    features = decoders.posteriors.features
    write_notes(job.out, plan.model, features, stored, decoders.notes(stored))
    write_json(job.scratch / f"{_TASK}.json", dict(stored))
    frames = sum(features.lengths) - sum(map(len, decoders.kept.values()))
    here = partial(_write_shard, job, decoders, stored)
    folders = in_shards(job, _TASK, len(features.keys), frames, here)
    for name in (path.name for path in folders[0].iterdir()):
        with (job.out / name).open("wb") as merged:
            merged.writelines((folder / name).read_bytes() for folder in folders)
    if plan.graph:
        shutil.copyfile(plan.graph / GRAPH_WORDS, job.out / VOCABULARY)


def _write_shard(job: Job, decoders: "Decoders", stored: Mapping[str, Any], shard: Shard) -> None:
    decoders.write(shard.of(sorted(decoders.posteriors.features.keys)), stored, shard.folder(job))


def shard_work(plan: Plan, job: Job, shard: Shard) -> None:
    if shard.task == _TASK:
        stored = read_json(job.scratch / f"{_TASK}.json")
        _write_shard(job, _decoders(job, plan, stored.get("model_settings", {})), stored, shard)
    else:
        write_features_shard(job, plan.model, plan.data, shard)
