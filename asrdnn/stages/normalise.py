"""Stage 2: CMVN statistics, and the splice that training applies batch by batch."""

from asrdnn.arrays import Floats
from asrdnn.atomic import write_text
from asrdnn.corpus.listing import SUBSETS
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import GLOBAL, FeatureSet
from asrdnn.features.cmvn import accumulate
from asrdnn.kaldi.archives import write_archive
from asrdnn.progress import log


def run(job: Job) -> None:
    settings = job.config.normalise
    speakers: dict[str, Floats] = {}
    for subset in SUBSETS:
        features = FeatureSet.open(job, subset)
        for speaker, matrix in zip(features.speakers, features.matrices(), strict=True):
            speakers[speaker] = speakers.get(speaker, 0) + accumulate(matrix)
        if subset == "train":
            first, *others = speakers.values()
            write_archive(job.out / "global.ark", [(GLOBAL, sum(others, first))])
    write_archive(job.out / "speakers.ark", sorted(speakers.items()))
    write_text(
        job.out / "splice_opts",
        f"--left-context={settings.context} --right-context={settings.context}\n",
    )
    width = 2 * settings.context + 1
    log.info(f"{settings.cmvn} CMVN; a splice of {width} makes {width * features.dims} inputs")
