"""Hypotheses and their times for one data directory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.chain import producer_of
from asrdnn.filenames import (
    DECODING,
    DESCRIPTION,
    FEATURE_FILES,
    FEATURES,
    GRAPH,
    GRAPH_FILES,
    LM,
    NETWORK_FILES,
    TENSORS,
)
from asrdnn.folders.data import DataDir
from asrdnn.model.description import Description
from asrdnn.model.graph import own_graph
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard, roles
from asrdnn.settings import AUTO
from asrdnn.steps.make_features import feature_sources

WORD_KEYS = ("decode.word_lm",)  # it decides whether there is a graph


@dataclass(frozen=True)
class Plan:
    model: Path
    data: DataDir
    lm: Path | None = None  # in place of the model's
    feats: Path | None = None
    graph: Path | None = None  # for words

    @property
    def lm_file(self) -> Path:
        return self.lm or self.model / LM

    @property
    def keys(self) -> list[str]:
        return ["decode.loglikes", *["decode.beam"] * bool(self.graph)]

    def files(self) -> tuple[dict[str, Path], dict[str, Path | str]]:
        """The inputs, and the user's own files."""
        needed = {self.data.folder / "wav.scp": "prepare_data"}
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
        scp = self.data.folder / "feats.scp"
        imported = {"scp": str(scp) if description.features.scp and scp.exists() else None}
        return inputs, feature_sources(self.data, description.features.model_copy(update=imported))

    def _check_that_they_belong(self, feats: Path) -> None:
        """A noisy copy of a set has the same ids, so the ids alone do not tell."""
        made = producer_of(feats / FEATURES)
        table = made.inputs.get("wav.scp") if made else None
        ours = table and table._replace(path=str(self.data.folder / "wav.scp"))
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
        from asrdnn.steps import make_graph

        words, phones = (given.lm, None) if lexicon else (None, given.lm)
        compiling = partial(make_graph.job, context, model, out / GRAPH, words, lexicon)
        return replace(given, lm=phones, graph=out / GRAPH), compiling
    if not context.given and (model / GRAPH).exists():
        return replace(given, graph=own_graph(model, Description.read(model).inventory)), None
    return given, None


def job(context: Context, plan: Plan, out: Path, weights: Path | None = None) -> Job:
    """`weights` is the folder that tuning wrote, in place of the model's own weights."""
    inputs, sources = plan.files()
    require({weights / DECODING: "tune"} if weights else {})
    tuning = (weights or plan.model) / DECODING

    def write(job: Job) -> None:
        from asrdnn.steps.decoding import decode

        decode(job, plan, tuning)

    inputs |= {DECODING: tuning}
    return Job(
        "decode",
        context,
        out,
        write,
        plan.keys,
        inputs,
        sources,
        also_asked=WORD_KEYS,
        shard_work=partial(shard_work, plan),
    )


def shard_work(plan: Plan, job: Job, shard: Shard) -> None:
    from asrdnn.steps.hypotheses import write_shard

    write_shard(job, plan, shard)
