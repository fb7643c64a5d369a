"""Whether the records behind a result still hold, for the files and the settings of today."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.chain import Stale, changed_files, changed_settings, records_behind
from asrdnn.experiment.corpus_survey import corpus_listing, untouched_since
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.record import Record


def stale_behind(
    last: Iterable[Record], experiment: Experiment | None, sound: set[Path] | None = None
) -> list[Stale]:
    """`sound` gathers the shared records that passed, so that none is checked twice."""
    records = records_behind(last)
    if experiment is None:
        return list(changed_files(records, None))
    return [
        *changed_settings(records, experiment.folder, experiment.settings),
        *_changed_corpus(records, experiment),
        *changed_files(records, experiment.folder, sound),
    ]


def _changed_corpus(records: list[Record], experiment: Experiment) -> Iterator[Stale]:
    """No record can name a file that was added after it was written."""
    for record in records:
        if (record.step, record.folder) == ("prepare_data", experiment.data):
            config = experiment.config
            if untouched_since(record.folder, config.corpus, config.data, experiment.work):
                continue
            try:
                listing = corpus_listing(config.corpus, config.data, experiment.work)
                reasons = listing.problems[:1]
                if set(map(os.path.normpath, listing.files())) != {
                    f.path for f in record.inputs.values()
                }:
                    reasons.append("files were added to the corpus, or removed")
            except AsrdnnError as error:
                reasons = [str(error)]
            yield from (Stale(record.step, record.folder, reason) for reason in reasons)
