"""CMVN statistics, and the splice that training applies batch by batch."""

from pathlib import Path

from asrdnn.atomic import write_json, write_text
from asrdnn.experiment import uses
from asrdnn.filenames import CMVN, FEATURE_FILES, FEATURES
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles
from asrdnn.steps.training_set import for_training_set


def job(context: Context, feats: Path, out: Path) -> Job:
    require({feats / FEATURES: "make_features"})
    keys, inputs = uses.cmvn_keys(context.config), roles("feats", feats, FEATURE_FILES)
    return Job(
        "compute_cmvn",
        context,
        out,
        lambda job: _compute(job, feats),
        [key for key in keys if not key.startswith("scarce.")],  # they count through what they set
        inputs,
        used=for_training_set(context.config, feats),
        also_asked=keys,
    )


def _compute(job: Job, feats: Path) -> None:
    from asrdnn.folders.features import FeatureSet
    from asrdnn.folders.normalisation import GLOBAL
    from asrdnn.kaldi.archives import write_archive

    features, settings = FeatureSet.open(feats), job.config.normalise
    speakers = features.speaker_statistics()
    first, *others = speakers.values()
    write_archive(job.out / "global.ark", [(GLOBAL, sum(others, first))])
    write_archive(job.out / "speakers.ark", sorted(speakers.items()))
    context = job.settings.get("normalise.context", 0)  # not every kind of model splices
    write_json(job.out / CMVN, {"cmvn": settings.cmvn, "context": context})
    write_text(job.out / "splice_opts", f"--left-context={context} --right-context={context}\n")
    width = 2 * context + 1
    dims = settings.frame_dims(features.dims, features.bins)
    log.info(f"{settings.cmvn} CMVN; a splice of {width} makes {width * dims} inputs")
