"""Recognising a corpus by its files. A new kind is a `list_` function and a line in `_list`."""

from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES, Audio
from asrdnn.corpus.data_dir import list_data_dirs
from asrdnn.corpus.listing import (
    Listing,
    Utterance,
    as_id,
    by_recording,
    pair_files,
    part_named,
    recording_name,
    walk,
)
from asrdnn.corpus.timit import list_timit
from asrdnn.errors import AsrdnnError
from asrdnn.kaldi.tables import read_table
from asrdnn.settings import DataSettings

TRANSCRIPT_SUFFIXES = (".lab", ".txt")


def list_corpus(root: Path, settings: DataSettings) -> Listing:
    if not root.is_dir():
        raise AsrdnnError(f"no corpus at {root}: give --corpus a folder, demo or timit-sample")
    files = walk(root)
    listing = _list(root, files, settings)
    if listing.kind != "timit":
        inside = [path for path in files if path.name.lower() == "lexicon.txt"]
        listing.lexicon = min(inside, key=lambda path: len(path.parts), default=None)
        if settings.lexicon:
            listing.lexicon = Path(settings.lexicon)
            if not listing.lexicon.is_file():
                raise AsrdnnError(f"data.lexicon: no file at {listing.lexicon}")
    listing.problems += listing.duplicates()
    return listing


def _list(root: Path, files: list[Path], settings: DataSettings) -> Listing:
    if tables := [path for path in files if path.name == "wav.scp"]:
        return list_data_dirs([table.parent for table in tables], settings.allow_pipes)
    if any(path.suffix.lower() == ".phn" for path in files):
        return list_timit(files)
    if any(path.name.lower().endswith(".trans.txt") for path in files):
        return list_librispeech(files)
    if any(path.suffix.lower() in SUFFIXES for path in files):
        return list_folder(root, files)
    raise AsrdnnError(
        f"no corpus at {root}: expected TIMIT, LibriSpeech, Kaldi data directories, "
        "or a folder of audio and transcripts for each speaker"
    )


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
        listing.utterances = [
            Utterance(e.id, e.speaker, e.audio, e.transcript) for e in listing.utterances
        ]
    return listing


def list_folder(root: Path, files: list[Path]) -> Listing:
    """`[train|dev|test/]SPEAKER/**/NAME.wav`, each with `NAME.txt` or `NAME.lab` beside it."""
    folders = {path.parent for path in files if path.suffix.lower() in SUFFIXES}
    # The corpus starts below any folders that only wrap it.
    while root not in folders and len(tops := {f.relative_to(root).parts[0] for f in folders}) == 1:
        root /= tops.pop()
    listing = Listing("folder")
    files = [path for path in files if path.parent in folders]
    for audio, transcript in pair_files(files, TRANSCRIPT_SUFFIXES, listing.problems):
        names = [as_id(name) for name in audio.parent.relative_to(root).parts]
        part = (
            names.pop(0).lower()
            if len(names) > 1 and part_named(names[0]) == names[0].lower()
            else None
        )
        if not names:
            raise AsrdnnError(f"{audio}: put the recordings in one subfolder for each speaker")
        key = "-".join([*names, as_id(recording_name(audio))])
        listing.utterances.append(Utterance(key, names[0], Audio(str(audio)), transcript, part))
    return listing
