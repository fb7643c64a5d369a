"""Recognising a corpus by its files. A new kind is a module and a line in `_list`."""

from collections import Counter
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES
from asrdnn.corpus.data_dir import list_data_dirs
from asrdnn.corpus.folder import list_folder
from asrdnn.corpus.librispeech import list_librispeech
from asrdnn.corpus.listing import TRANSCRIPT_SUFFIXES, Listing, walk
from asrdnn.corpus.timit import list_timit
from asrdnn.errors import AsrdnnError
from asrdnn.settings.data import DataSettings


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
    counts = Counter(path.suffix.lower() for path in files)
    # TIMIT has a .txt for each .phn. A few .phn among many transcripts are strays.
    if 10 * counts[".phn"] > sum(counts[suffix] for suffix in TRANSCRIPT_SUFFIXES):
        return list_timit(files)
    if any(path.name.lower().endswith(".trans.txt") for path in files):
        return list_librispeech(files)
    if counts.keys() & set(SUFFIXES):
        return list_folder(root, files)
    raise AsrdnnError(
        f"no corpus at {root}: expected TIMIT, LibriSpeech, Kaldi data directories, "
        "or a folder of audio and transcripts for each speaker"
    )
