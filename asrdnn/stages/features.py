"""Stage 1: filterbanks with deltas, computed in shards and merged into one archive a set."""

import shutil
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from asrdnn.arrays import Floats
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.config.portable import portable
from asrdnn.corpus.audio import read_audio
from asrdnn.corpus.data_dir import read_audio_table
from asrdnn.corpus.listing import SUBSETS
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.experiment.job import Job
from asrdnn.features.filterbank import add_deltas, compute_features
from asrdnn.kaldi.archives import write_archive
from asrdnn.kaldi.features import find_features, read_feature
from asrdnn.kaldi.tables import format_table
from asrdnn.progress import log, progress


def compute_shard(job: Job, shard: int, shards: int, out: Path) -> None:
    """Every set is cut in order, so the merged archives are the same for any number of shards."""
    settings, problems = job.config.features, []
    shapes: dict[str, tuple[int, ...]] = {}

    def matrices(subset: str) -> Iterator[tuple[str, Floats]]:
        table = list(read_audio_table(job.inputs["prepare"] / subset).items())
        index = find_features(Path(settings.scp), dict(table)) if settings.scp else None
        share = table[len(table) * (shard - 1) // shards : len(table) * shard // shards]
        for key, audio in progress(share, subset, "utt") if shard == shards else share:
            try:
                if index is not None:
                    matrix = add_deltas(read_feature(key, index[key]), settings.deltas)
                else:
                    samples = read_audio(audio.under(job.work), job.config.data.allow_pipes)
                    matrix = compute_features(samples, settings)
                shapes[key] = matrix.shape
                yield key, matrix
            except AsrdnnError as error:
                problems.append(str(error))

    out.mkdir(parents=True, exist_ok=True)
    offsets = {
        subset: write_archive(out / f"{subset}.{shard}.ark", matrices(subset)) for subset in SUBSETS
    }
    write_json(out / f"{shard}.json", {"offsets": offsets, "shapes": shapes, "problems": problems})


def run(job: Job, shards: Path) -> None:
    numbers = range(1, len(list(shards.glob("*.json"))) + 1)
    listed = [read_json(shards / f"{number}.json") for number in numbers]
    raise_together(
        "features cannot be made", [problem for shard in listed for problem in shard["problems"]]
    )
    shapes = {key: shape for shard in listed for key, shape in shard["shapes"].items()}
    widths = {shape[1]: key for key, shape in shapes.items()}
    if len(widths) != 1:
        raise AsrdnnError(f"features.scp: {' and '.join(widths.values())} differ in dimension")
    for subset in SUBSETS:
        parts = [shards / f"{subset}.{number}.ark" for number in numbers]
        starts = accumulate((part.stat().st_size for part in parts), initial=0)
        archive = portable(job.folder / subset / "feats.ark", job.work)
        index = {
            key: f"{archive}:{start + offset}"
            for shard, start in zip(listed, starts, strict=False)
            for key, offset in shard["offsets"][subset].items()
        }
        write_text(job.out / subset / "feats.scp", format_table(index))
        write_text(
            job.out / subset / "utt2num_frames", format_table({k: str(shapes[k][0]) for k in index})
        )
        with Path(shutil.move(parts[0], job.out / subset / "feats.ark")).open("ab") as merged:
            for part in parts[1:]:
                with part.open("rb") as stream:
                    shutil.copyfileobj(stream, merged)
        if not (frames := sum(shapes[key][0] for key in index)):
            raise AsrdnnError(
                f"the {subset} set is empty: no recording in it is as long as one frame"
            )
        log.info(f"{subset}: {frames} frames of {min(widths)} features")
    write_json(job.out / "features.json", {"dims": min(widths)})
