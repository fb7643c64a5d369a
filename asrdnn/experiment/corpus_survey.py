"""Looking at a corpus: in full, or only enough to know that it is as stage 0 found it."""

import hashlib
from functools import cache
from pathlib import Path

from asrdnn.corpus.detection import list_corpus
from asrdnn.corpus.listing import Listing, walk_names
from asrdnn.corpus.named import corpus_folder
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.record import Record, load_record, record_path
from asrdnn.fingerprints import stat_of
from asrdnn.reachability import read_the_source_again
from asrdnn.settings import DataSettings


@cache
def corpus_listing(corpus: str, data: DataSettings, work: Path) -> Listing:
    corpus_survey(corpus, data, work)  # first, so that a change during the listing is seen later
    return list_corpus(corpus_folder(corpus, work), data)


@cache
def corpus_survey(corpus: str, data: DataSettings, work: Path) -> str | None:
    """It changes with a setting, and when any file in the corpus is added, removed or touched."""
    try:
        names = walk_names(corpus_folder(corpus, work))
    except AsrdnnError:
        return None
    return hashlib.sha256(repr((data, names, list(map(stat_of, names)))).encode()).hexdigest()


def untouched_since(prepared: Path, corpus: str, data: DataSettings, work: Path) -> Record | None:
    """Stage 0's record in `prepared`, if a new listing would name the files that it does.

    Those that lie outside the corpus's folder may still have changed.
    """
    record = load_record(record_path(prepared, "prepare_data"))
    same = record and record.survey and record.survey == corpus_survey(corpus, data, work)
    return record if record and same and not record.code.edited() else None


def look_again() -> None:
    """Forget the corpus and the source, which may have changed while this process ran."""
    read_the_source_again()
    corpus_listing.cache_clear()
    corpus_survey.cache_clear()
