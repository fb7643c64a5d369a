"""TIMIT as LDC ships it or as NLTK samples it: files, the standard split and `.PHN` labels."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from asrdnn.audio.reading import Audio
from asrdnn.corpus.folder import pair_files
from asrdnn.corpus.listing import Listing, Utterance, part_named, recording_name
from asrdnn.errors import AsrdnnError
from asrdnn.phones import timit_file, timit_phones
from asrdnn.textfiles import as_id, read_text
from asrdnn.transcripts.formats import read_document
from asrdnn.transcripts.labels import Labels

_SAMPLE_SPEAKERS = 16
_FILES_LOOKED_AT = 20
_LISTS = (
    "dev_speakers.txt",
    "test_speakers.txt",
    "sample_dev_speakers.txt",
    "sample_test_speakers.txt",
)


def has_timits_phones(labels: list[Path]) -> bool:
    """By a few of the `.phn` files. Most decide, so that a misspelt phone stays a fault."""
    known, verdicts = set(timit_phones()), []
    for path in labels[:: len(labels) // _FILES_LOOKED_AT + 1]:
        with suppress(AsrdnnError):
            if isinstance(found := read_document(path), Labels):
                phones = {each.label.lower() for each in found.intervals}
                verdicts.append(found.whole_numbers and phones <= known)
    return 2 * sum(verdicts) >= len(verdicts)


def has_timits_folders(labels: list[Path]) -> bool:
    return all(re.search(r"/dr\d[-/][^/]+/[^/]+$", str(path).lower()) for path in labels)


def list_timit(files: list[Path]) -> Listing:
    listing = Listing("timit", tables=[timit_file(name) for name in ("phones.tsv", *_LISTS)])
    # Every speaker reads SA1 and SA2, so training on them would give the test away.
    files = [path for path in files if not re.fullmatch("sa[12]", recording_name(path).lower())]
    for audio, labels in pair_files(files, (".phn",), listing.faults):
        speaker = as_id(re.sub(r"^dr\d-", "", audio.parent.name.lower()))
        key = f"{speaker}_{as_id(recording_name(audio).lower())}"
        in_dialect = re.fullmatch(r"dr\d", audio.parents[1].name.lower())
        part = part_named(audio.parents[2 if in_dialect else 1].name)
        listing.utterances.append(Utterance(key, speaker, Audio(str(audio)), labels, part))
    listing.utterances = _with_standard_split(listing.utterances)
    return listing


def _with_standard_split(utterances: list[Utterance]) -> list[Utterance]:
    dev, test, sample_dev, sample_test = (set(read_text(timit_file(n)).split()) for n in _LISTS)
    speakers = {each.speaker for each in utterances}
    if len(speakers) <= _SAMPLE_SPEAKERS and sample_dev | sample_test <= speakers:
        dev, test, others = sample_dev, sample_test, dict[str | None, str]()
    elif speakers & dev and speakers & test:
        others = {"train": "train", "test": "unused"}
    else:
        return utterances
    chosen = dict.fromkeys(dev, "dev") | dict.fromkeys(test, "test")
    return [
        replace(each, part=chosen.get(each.speaker, others.get(each.part))) for each in utterances
    ]


def in_timits_phones(labels: Labels) -> Labels:
    """In lower case. Any other label is refused, since TIMIT's own files are known to be right."""
    known = set(timit_phones())
    for number, (*_, label) in zip(labels.line_numbers, labels.intervals, strict=True):
        if label.lower() not in known:
            raise AsrdnnError(
                f"{labels.source.path}, line {number}: unknown phone {label}; use TIMIT's 61"
            )
    return replace(labels, intervals=[e._replace(label=e.label.lower()) for e in labels.intervals])
