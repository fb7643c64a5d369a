"""Each stage of format 1, as the steps that now do its work."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from asrdnn.cores import usable_cores
from asrdnn.experiment.directory import Experiment
from asrdnn.folders.data import DataDir
from asrdnn.runner.context import Context
from asrdnn.runner.job import Job
from asrdnn.steps import (
    align,
    compute_cmvn,
    decode,
    finetune,
    make_features,
    make_lm,
    prepare_data,
    pretrain,
    score,
    train_fmllr,
    tune,
)

# The stages whose folders each one took, in order. Its own came last.
INPUTS = {
    "prepare": (),
    "features": ("prepare",),
    "normalise": ("prepare", "features"),
    "align": ("prepare", "features"),
    "pretrain": ("prepare", "features", "normalise"),
    "finetune": ("prepare", "features", "normalise", "align", "pretrain"),
    "decode": ("prepare", "features", "normalise", "finetune"),
    "score": ("prepare", "decode"),
}


def usual_folders(experiment: Experiment) -> dict[str, Path]:
    shared = (experiment.data, experiment.feats, experiment.cmvn, experiment.ali, experiment.stack)
    return dict(zip(INPUTS, [*shared, *[experiment.folder] * 3], strict=True))


def steps_of(stage: str, context: Context, folders: Mapping[str, Path]) -> list[Callable[[], Job]]:
    """Each is planned when the one before it has finished."""
    data, out = folders["prepare"], folders[stage]
    tests = ["test", *sorted(path.parent.name for path in data.glob("test?*/wav.scp"))]
    if stage == "prepare":
        return [partial(prepare_data.job, context, out)]
    if stage == "score":
        return [partial(score.job, context, data / s, out / f"decode_{s}") for s in ("dev", *tests)]
    feats = folders["features"]
    train, dev = feats / "train", feats / "dev"
    if stage == "features":
        sets, context = ("train", "dev", *tests), replace(context, jobs=usable_cores())
        return [partial(make_features.job, context, data / s, out / s) for s in sets]
    if stage == "normalise":
        return [partial(compute_cmvn.job, context, train, out)]
    if stage == "align":
        return [
            partial(align.job, context, data / "train", train, out / "train"),
            partial(align.job, context, data / "dev", dev, out / "dev", like=out / "train"),
        ]
    if stage == "pretrain":
        return [partial(pretrain.job, context, train, folders["normalise"], out)]
    if stage == "finetune":
        ali, cmvn = folders["align"], folders["normalise"]
        plan = finetune.Plan(train, cmvn, ali / "train", folders["pretrain"], dev, ali / "dev")
        adapting = [partial(train_fmllr.job, context, train, ali / "train", cmvn)]
        return [
            *adapting * context.config.normalise.adapts,
            partial(finetune.job, context, plan, out),
        ]
    plans = {s: decode.Plan(out, DataDir(data / s), feats=feats / s) for s in ("dev", *tests)}
    return [
        partial(make_lm.job, context, data / "train", out, out),
        partial(tune.job, context, plans["dev"], out / "decode_dev", update_model=True),
        *(partial(decode.job, context, plans[s], out / f"decode_{s}") for s in tests),
    ]
