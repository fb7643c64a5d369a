"""The features of one data directory, as one archive."""

from pathlib import Path
from typing import TYPE_CHECKING

from asrdnn.experiment import uses
from asrdnn.folders.data import DataDir
from asrdnn.model.description import chosen_encoder
from asrdnn.nnet.encoders.encoder import files_in
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, Shard
from asrdnn.settings import FeatureSettings

if TYPE_CHECKING:
    from asrdnn.steps.extraction import Extractor


def job(context: Context, data: Path, out: Path, copies: bool = False) -> Job:
    require({data / "wav.scp": "prepare_data"})
    folder, config = DataDir(data), context.config
    options = {"copies": True} if copies and config.encoder.name and config.encoder.speeds else {}
    if config.encoder.name and config.encoder.for_english and folder.has_english_phones:
        options["english"] = True

    def write(job: Job) -> None:
        from asrdnn.settings.portable import portable

        archive = portable(out / "feats.ark", job.work_directory)
        _extractor(job, folder).extract(job, job.out, archive)

    def share(job: Job, shard: Shard) -> None:
        _extractor(job, folder).write_shard(job, shard)

    sources = feature_sources(folder, config.features)
    if config.encoder.name and (weights := Path(config.encoder.name)).is_dir():
        sources |= {f"encoder {path.name}": path for path in files_in(weights)}
    keys, inputs = uses.feature_keys(config), folder.audio_tables()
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


def _extractor(job: Job, data: DataDir) -> "Extractor":
    from asrdnn.steps.extraction import Extractor

    config, encoder = job.config, chosen_encoder(job.config, "english" in job.options)
    if encoder:
        log.info(f"layers {', '.join(map(str, encoder.layers))} of {encoder.source}")
    speeds = sorted(set(config.encoder.speeds) - {1}) if "copies" in job.options else []
    return Extractor(data, config, config.features, encoder, speeds)


def feature_sources(data: DataDir, settings: FeatureSettings) -> dict[str, Path | str]:
    if not settings.scp:
        return {**data.audio_files()}
    from asrdnn.kaldi.features import feature_files

    imported = feature_files(Path(settings.scp))
    return data.audio_files() | {f"imported {n}": path for n, path in enumerate(imported)}
