"""CMVN statistics, and the splice that training applies batch by batch."""

from functools import partial
from pathlib import Path

from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.features.framing import Framing
from asrdnn.filenames import ADAPTER, CMVN, FEATURE_FILES, FEATURES
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.kaldi.archives import write_archive
from asrdnn.kaldi.tables import read_table
from asrdnn.nnet.networks import KINDS
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles
from asrdnn.settings import Config, NormaliseSettings


def job(context: Context, feats: Path, out: Path) -> Job:
    require({feats / FEATURES: "make_features"})
    keys, inputs = uses.keys("compute_cmvn", context.config), roles("feats", feats, FEATURE_FILES)
    used, work = for_training_set(context.config, feats), partial(_compute, feats)
    own = uses.without_stand_ins(keys)
    return Job("compute_cmvn", context, out, work, own, inputs, used=used, also_asked=keys)


def for_training_set(config: Config, feats: Path) -> Config:
    """The settings that its kind of model takes for so much speech."""
    try:
        frames = sum(map(int, read_table(feats / "utt2num_frames").values()))
        minutes = frames / Framing(**read_json(feats / FEATURES)["framing"]).rate / 60
    except (ValueError, KeyError, TypeError) as error:
        raise AsrdnnError(f"{feats}: its tables are damaged; make the features again") from error
    return KINDS[config.model.kind].for_training_set(config, minutes)


def adapts(cmvn: Path) -> bool:
    return (cmvn / CMVN).exists() and NormaliseSettings(**read_json(cmvn / CMVN)).adapts


def normalisation_needs(cmvn: Path) -> dict[Path, str]:
    """Each file that the folder must have, and the step that writes it."""
    return {cmvn / CMVN: "compute_cmvn"} | ({cmvn / ADAPTER: "train_fmllr"} if adapts(cmvn) else {})


def _compute(feats: Path, job: Job) -> None:
    features, settings = FeatureSet.open(feats), job.config.normalise
    speakers = features.speaker_statistics()
    first, *others = speakers.values()
    write_archive(job.out / "global.ark", [("global", sum(others, first))])
    write_archive(job.out / "speakers.ark", sorted(speakers.items()))
    context = job.settings.get("normalise.context", 0)  # not every kind of model splices
    write_json(job.out / CMVN, {"cmvn": settings.cmvn, "context": context})
    write_text(job.out / "splice_opts", f"--left-context={context} --right-context={context}\n")
    width = 2 * context + 1
    dims = settings.frame_dims(features.dims, features.bins)
    log.info(f"{settings.cmvn} CMVN; a splice of {width} makes {width * dims} inputs")
