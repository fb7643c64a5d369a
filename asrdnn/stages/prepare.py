"""Stage 0."""

from asrdnn.corpus.prepare import write_corpus
from asrdnn.experiment.job import Job
from asrdnn.experiment.stages import corpus_listing


def run(job: Job) -> None:
    listing = corpus_listing(job.config.corpus, job.config.data, job.work)
    write_corpus(listing, job.config.data, job.out, job.folder, job.work)
