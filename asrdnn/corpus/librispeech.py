"""LibriSpeech, or any part of it."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from asrdnn.audio.reading import SUFFIXES, Audio
from asrdnn.corpus.listing import Listing, Utterance, by_recording, part_named
from asrdnn.corpus.split import further_set_name
from asrdnn.kaldi.tables import read_table


def list_librispeech(tables: list[Path], files: list[Path]) -> Listing:
    """`PART/SPEAKER/CHAPTER/`, with one `.trans.txt` in each chapter."""
    listing, audio = Listing("librispeech", tables=tables), by_recording(files, SUFFIXES)
    test_sets = defaultdict(list)
    for table in listing.tables:
        name = table.parent.parent.parent.name
        for key, text in read_table(table).items():
            if not (path := audio.pop((table.parent, key.lower()), None)):
                listing.faults.add(
                    "transcripts without a recording",
                    f"{table}: {key} has no audio; add it, or remove the line",
                )
                continue
            utterance = Utterance(key, key.split("-")[0], Audio(str(path)), text, part_named(name))
            listing.utterances.append(utterance)
            if utterance.part == "test":
                test_sets[further_set_name(name)].append(utterance)
    for path in audio.values():
        listing.faults.add(
            "recordings without a transcript",
            f"{path}: in no .trans.txt; add its line, or remove the audio",
        )
    if {each.part for each in listing.utterances} == {"train"}:
        listing.utterances = [replace(each, part=None) for each in listing.utterances]
    if len(test_sets) > 1:
        test_sets.pop("test", None)
        listing.further = {name: Listing(listing.kind, own) for name, own in test_sets.items()}
    return listing
