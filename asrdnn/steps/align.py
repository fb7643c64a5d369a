"""One HMM state for each frame of one data directory."""

from dataclasses import dataclass
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.filenames import (
    ALIGNER,
    ALIGNMENTS,
    CORPUS_LEXICON,
    DESCRIPTION,
    FEATURE_FILES,
    FEATURES,
    INVENTORY,
    MIXTURES,
    NETWORK_FILES,
    PHONE_TIMES,
    TEXT,
    TIED_MIXTURES,
)
from asrdnn.folders.alignments import alignment_inputs
from asrdnn.folders.data import DataDir
from asrdnn.kaldi.locate import alignment_files
from asrdnn.model.description import find_model
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard, roles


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
    sources, keys = dict[str, Path | str](), uses.align_keys(context.config)
    if model:
        plan = Plan(folder, feats, like, model)
        keys = ["align.pronunciations", "align.states", "align.leaves", "align.tying_minutes"]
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

    def write(job: Job) -> None:
        from asrdnn.steps.aligners import write_alignments

        write_alignments(job, plan)

    def share(job: Job, shard: Shard) -> None:
        from asrdnn.steps.aligners import write_shard

        write_shard(job, plan, shard)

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
