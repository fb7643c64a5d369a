"""The features of one data directory, as one archive."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from asrdnn.config import uses
from asrdnn.encoders.weights import files_in
from asrdnn.folders.data import DataDir
from asrdnn.folders.description import chosen_encoder
from asrdnn.progress import log
from asrdnn.settings import FeatureSettings
from asrdnn.steps.context import Context, require
from asrdnn.steps.job import Job

if TYPE_CHECKING:
    from asrdnn.steps.extraction import Extractor


def job(
    context: Context,
    data: Path,
    out: Path,
    jobs: int = 1,
    again: Sequence[str] = (),
    copies: bool = False,
) -> Job:
    """`again` is the command that started this step, for jobs that run on other machines."""
    require({data / "wav.scp": "prepare_data"})
    folder, config = DataDir(data), context.config
    options = {"copies": True} if copies and config.encoder.name and config.encoder.speeds else {}

    def write(job: Job) -> None:
        from asrdnn.config.portable import portable
        from asrdnn.steps import extraction

        count = min(jobs, len(folder.audio))
        extractor = _extractor(job, folder)
        if again and os.environ.get("ASRDNN_FEATURE_CMD", "local") != "local":
            shards = extraction.launch_shards(job, again, count)
        else:
            shards = [extractor.shard(job.out, 1, 1, threads=count)]
        extractor.merge(shards, job.out, portable(out / "feats.ark", job.work_directory))

    sources = feature_sources(folder, config.features)
    if config.encoder.name and (weights := Path(config.encoder.name)).is_dir():
        sources |= {f"encoder {path.name}": path for path in files_in(weights)}
    keys, inputs = uses.feature_keys(config), folder.audio_tables()
    return Job("make_features", context, out, write, keys, inputs, sources, options=options)


def _extractor(job: Job, data: DataDir) -> "Extractor":
    from asrdnn.steps.extraction import Extractor

    config, encoder = job.config, chosen_encoder(job.config)
    if encoder:
        log.info(f"layers {', '.join(map(str, encoder.layers))} of {encoder.source}")
    speeds = sorted(set(config.encoder.speeds) - {1}) if job.options else []
    return Extractor(data, config, config.features, encoder, speeds)


def compute_shard(job: Job, data: Path, number: int, shards: int) -> None:
    """For the step that is running `job`, which merges the shards."""
    from asrdnn.steps.extraction import save_shard

    save_shard(_extractor(job, DataDir(data)).shard(job.out, number, shards), job.out)


def feature_sources(data: DataDir, settings: FeatureSettings) -> dict[str, Path]:
    if not settings.scp:
        return data.audio_files()
    from asrdnn.kaldi.features import feature_files

    imported = feature_files(Path(settings.scp))
    return data.audio_files() | {f"imported {n}": path for n, path in enumerate(imported)}
