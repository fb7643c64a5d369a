"""The features of one data directory as one archive, also for steps that run a model."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.folders.data import DataDir
from asrdnn.folders.extraction import Extractor
from asrdnn.folders.feature_set import FeatureFacts, FeatureSet
from asrdnn.kaldi.archives import feature_files
from asrdnn.model.description import chosen_encoder
from asrdnn.nnet.encoders.encoder import files_in
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard
from asrdnn.runner.shards import in_shards
from asrdnn.settings import FeatureSettings
from asrdnn.settings.portable import portable

if TYPE_CHECKING:
    from asrdnn.folders.posteriors import Posteriors

FEATURES_TASK = "features"


def job(context: Context, data: Path, out: Path, copies: bool = False) -> Job:
    require({data / "wav.scp": "prepare_data"})
    folder, config = DataDir(data), context.config
    options = {"copies": True} if copies and config.encoder.name and config.encoder.speeds else {}
    if config.encoder.name and config.encoder.for_english and folder.has_english_phones:
        options["english"] = True

    def write(job: Job) -> None:
        archive = portable(out / "feats.ark", job.work_directory)
        _extract(job, _extractor(job, folder), job.out, archive)

    def share(job: Job, shard: Shard) -> None:
        _write_shard(job, _extractor(job, folder), shard)

    sources = feature_sources(folder, config.features)
    if config.encoder.name and (weights := Path(config.encoder.name)).is_dir():
        sources |= {f"encoder {path.name}": path for path in files_in(weights)}
    keys, inputs = uses.keys("make_features", config), folder.audio_tables()
    return Job(
        "make_features",
        context,
        out,
        write,
        keys,
        inputs,
        sources,
        options=options,
        shard_work=share,
    )


def _extractor(job: Job, data: DataDir) -> Extractor:
    config, encoder = job.config, chosen_encoder(job.config, "english" in job.options)
    if encoder:
        log.info(f"layers {', '.join(map(str, encoder.layers))} of {encoder.source}")
    speeds = sorted(set(config.encoder.speeds) - {1}) if "copies" in job.options else []
    return Extractor(data, config, config.features, encoder, speeds)


def _extract(job: Job, extractor: Extractor, out: Path, archive: str, threads: int = 1) -> None:
    here = partial(_write_shard, job, extractor, threads=max(job.context.jobs, threads))
    extractor.merge(in_shards(job, FEATURES_TASK, len(extractor.data.audio), 0, here), out, archive)


def _write_shard(job: Job, extractor: Extractor, shard: Shard, threads: int = 1) -> None:
    extractor.write_shard(shard.of(extractor.names), shard.folder(job), threads)


def posteriors_for(
    job: Job,
    folder: Path,
    data: DataDir,
    feats: Path | None,
    settings: Mapping[str, Any] | None = None,
    any_features: bool = False,
) -> "Posteriors":
    """Of the model in `folder`. Without `feats`, they are made once for the step and its jobs.

    With `any_features`, so they are where `feats` does not suit the model.
    """
    from asrdnn.folders.posteriors import Posteriors
    from asrdnn.model.trained import TrainedModel
    from asrdnn.nnet.hardware import Hardware

    model = TrainedModel.load(folder, settings)
    model.network.to(Hardware.choose(job.config.device, "float32").device)
    if any_features and feats and not FeatureFacts.read(feats).fits(model.description):
        feats = None
    if not feats and not (made := job.scratch / "feats").exists():
        made.mkdir(parents=True)
        extractor = Extractor.for_model(folder, data, job.config)
        _extract(job, extractor, made, "feats.ark", model.network.threads)
    features = FeatureSet.open(feats or made)
    if not features.facts.fits(model.description):
        raise AsrdnnError(
            f"the features of {feats or data.folder} are not of the kind that {folder} was "
            "trained on: make them with that model's config"
        )
    return Posteriors(model, features)


def write_features_shard(job: Job, model: Path, data: DataDir, shard: Shard) -> None:
    """In a job that `posteriors_for` started, whose task is `FEATURES_TASK`."""
    _write_shard(job, Extractor.for_model(model, data, job.config), shard)


def feature_sources(data: DataDir, settings: FeatureSettings) -> dict[str, Path | str]:
    if not settings.scp:
        return {**data.audio_files()}
    imported = feature_files(Path(settings.scp))
    return data.audio_files() | {f"imported {n}": path for n, path in enumerate(imported)}
