"""The records behind a file. A result is current when all of them are."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.corpus_survey import corpus_listing, untouched_since
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.record import Record, load_record
from asrdnn.experiment.script import Stale
from asrdnn.fingerprints import Fingerprint


def producer_of(path: Path) -> Record | None:
    """The record of the step that wrote this file. A file made by hand has none."""
    near = chain(
        path.parent.glob("records/*.json"),
        path.parent.parent.glob("records/*.json"),  # stage 0 writes a folder for each set
        path.parent.glob("*/records/*.json"),  # tuning writes the weights of the model above it
    )
    found = (record for record in map(load_record, near) if record and record.wrote(str(path)))
    return next((record for record in found if record.at_home), None)


def records_behind(last: Iterable[Record], until: Collection[str] = ()) -> list[Record]:
    """These records and all that they rest on, each after those behind it.

    The records of the steps in `until` are left out, with what lies only behind them.
    """
    found: dict[Path, Record] = {}
    seen: set[Path] = set()

    def visit(record: Record) -> None:
        if record.path not in seen and record.step not in until:
            seen.add(record.path)
            for earlier in filter(None, map(load_record, record.after)):
                visit(earlier)
            found[record.path] = record

    for record in last:
        visit(record)
    return list(found.values())


def edited_inputs(records: Iterable[Record]) -> list[str]:
    """Files that a step wrote, and that were changed by hand before a later step read them."""
    edited = set[str]()
    for record in records:
        for earlier in filter(None, map(load_record, record.after)):
            written = {file.path: file.sha256 for file in earlier.outputs.values()}
            read = (file for file in record.inputs.values() if file.path in written)
            edited |= {file.path for file in read if file.sha256 != written[file.path]}
    return sorted(edited)


def edited_code(records: Iterable[Record]) -> Iterator[Stale]:
    for record in records:
        if file := record.code.edited():
            yield Stale(record.step, record.folder, f"its code in {file} was edited")


def changed_files(
    records: list[Record], experiment: Path | None, sound: set[Path] | None = None
) -> Iterator[Stale]:
    """The code and every input must be as they were. So must the outputs in `experiment`.

    `sound` gathers the records that passed, so that a shared one is checked once.
    """
    sound = set() if sound is None else sound
    own = [each for each in records if experiment and each.folder.is_relative_to(experiment)]
    read = {file.path for record in own for file in record.inputs.values()}
    for record in records:
        if record.path in sound:
            continue
        missing = [path for path in record.after if load_record(path) is None]
        yield from (Stale(path.stem, path.parents[1], "it has not finished") for path in missing)
        unread = [file for file in record.outputs.values() if file.path not in read]
        files = (*record.inputs.values(), *(unread if record in own else ()))
        outdated = [*edited_code([record])]
        if file := next(filter(Fingerprint.changed, files), None):
            outdated.append(_blame(file, record, records, own))
        yield from outdated
        if not (missing or outdated) and record not in own:
            sound.add(record.path)


def _blame(file: Fingerprint, reader: Record, records: list[Record], own: list[Record]) -> Stale:
    """A missing or damaged file is for its writer to make again. Any other is a new input."""
    missing, blamed = not os.path.exists(file.path), reader
    for record in records:
        written = record.wrote(file.path)
        if written and (missing or (record in own and written.changed())):
            blamed = record
    what = "is missing" if missing else "was changed" if file.sha256 else "is new"
    return Stale(blamed.step, blamed.folder, f"{file.path} {what}")


def changed_settings(
    records: list[Record], experiment: Path, settings: Mapping[str, Any]
) -> Iterator[Stale]:
    """The records in `experiment` say which of its settings they rest on."""
    changed = {
        key
        for record in records
        if record.folder.is_relative_to(experiment)
        for key, value in record.asked.items()
        if settings.get(key) != value
    }
    for record in records:  # the first that has a key is the one that used it
        if keys := changed & record.asked.keys():
            yield Stale(record.step, record.folder, f"{', '.join(sorted(keys))} changed")
            changed -= keys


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
                known = {file.path for file in record.inputs.values()}
                if set(map(os.path.normpath, listing.files())) != known:
                    reasons.append("files were added to the corpus, or removed")
            except AsrdnnError as error:
                reasons = [str(error)]
            yield from (Stale(record.step, record.folder, reason) for reason in reasons)
