"""LibriSpeech, or any part of it."""

from dataclasses import replace
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES, Audio
from asrdnn.corpus.listing import (
    Listing,
    Utterance,
    by_recording,
    part_named,
)
from asrdnn.kaldi.tables import read_table


def list_librispeech(files: list[Path]) -> Listing:
    """`PART/SPEAKER/CHAPTER/`, with one `.trans.txt` in each chapter."""
    listing, audio = Listing("librispeech"), by_recording(files, SUFFIXES)
    listing.tables = [path for path in files if path.name.lower().endswith(".trans.txt")]
    for table in listing.tables:
        part = part_named(table.parent.parent.parent.name)
        for key, text in read_table(table).items():
            if path := audio.pop((table.parent, key.lower()), None):
                listing.utterances.append(
                    Utterance(key, key.split("-")[0], Audio(str(path)), text, part)
                )
            else:
                listing.problems.append(f"{table}: {key} has no audio; add it, or remove the line")
    for path in audio.values():
        listing.problems.append(f"{path}: in no .trans.txt; add its line, or remove the audio")
    if {each.part for each in listing.utterances} == {"train"}:
        listing.utterances = [replace(each, part=None) for each in listing.utterances]
    return listing
