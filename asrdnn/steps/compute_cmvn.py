"""CMVN statistics, and the splice that training applies batch by batch."""

from pathlib import Path

from asrdnn.atomic import write_json, write_text
from asrdnn.config import uses
from asrdnn.folders.files import BACKGROUND, CMVN, FEATURE_FILES, FEATURES
from asrdnn.progress import log
from asrdnn.steps.context import Context, require
from asrdnn.steps.job import Job, roles


def job(context: Context, feats: Path, out: Path) -> Job:
    require({feats / FEATURES: "make_features"})
    keys, inputs = uses.cmvn_keys(context.config), roles("feats", feats, FEATURE_FILES)
    return Job("compute_cmvn", context, out, lambda job: _compute(job, feats), keys, inputs)


def _compute(job: Job, feats: Path) -> None:
    from safetensors.numpy import save_file

    from asrdnn.features.fmllr import Background
    from asrdnn.folders.features import FeatureSet
    from asrdnn.folders.normalisation import GLOBAL, each_speakers_cepstra
    from asrdnn.kaldi.archives import write_archive

    features, cmvn = FeatureSet.open(feats), job.config.normalise.cmvn
    speakers = features.speaker_statistics()
    first, *others = speakers.values()
    write_archive(job.out / "global.ark", [(GLOBAL, sum(others, first))])
    write_archive(job.out / "speakers.ark", sorted(speakers.items()))
    if cmvn == "fmllr":
        background = Background.train(each_speakers_cepstra(features, speakers), len(speakers))
        save_file(vars(background), job.out / BACKGROUND)
    context = job.settings.get("normalise.context", 0)  # not every kind of model splices
    write_json(job.out / CMVN, {"cmvn": cmvn, "context": context})
    write_text(job.out / "splice_opts", f"--left-context={context} --right-context={context}\n")
    width = 2 * context + 1
    log.info(f"{cmvn} CMVN; a splice of {width} makes {width * features.dims} inputs")
