"""The features of one data directory, as one archive."""

import os
from collections.abc import Sequence
from pathlib import Path

from asrdnn.config import uses
from asrdnn.folders.data import DataDir
from asrdnn.settings import FeatureSettings
from asrdnn.steps.context import Context, require
from asrdnn.steps.job import Job


def job(context: Context, data: Path, out: Path, jobs: int = 1, again: Sequence[str] = ()) -> Job:
    """`again` is the command that started this step, for jobs that run on other machines."""
    require({data / "wav.scp": "prepare_data"})
    folder, config = DataDir(data), context.config

    def write(job: Job) -> None:
        from asrdnn.config.portable import portable
        from asrdnn.steps import extraction

        count = min(jobs, len(folder.audio))
        extractor = extraction.Extractor(folder, config.features, config.data.allow_pipes)
        if again and os.environ.get("ASRDNN_FEATURE_CMD", "local") != "local":
            shards = extraction.launch_shards(job, again, count)
        else:
            shards = [extractor.shard(job.out, 1, 1, threads=count)]
        extractor.merge(shards, job.out, portable(out / "feats.ark", job.work_directory))

    sources = feature_sources(folder, config.features)
    keys = uses.feature_keys(config)
    return Job("make_features", context, out, write, keys, folder.audio_tables(), sources)


def compute_shard(job: Job, data: Path, number: int, shards: int) -> None:
    """For the step that is running `job`, which merges the shards."""
    from asrdnn.steps.extraction import Extractor, save_shard

    extractor = Extractor(DataDir(data), job.config.features, job.config.data.allow_pipes)
    save_shard(extractor.shard(job.out, number, shards), job.out)


def feature_sources(data: DataDir, settings: FeatureSettings) -> dict[str, Path]:
    if not settings.scp:
        return data.audio_files()
    from asrdnn.kaldi.features import feature_files

    imported = feature_files(Path(settings.scp))
    return data.audio_files() | {f"imported {n}": path for n, path in enumerate(imported)}
