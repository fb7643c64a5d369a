"""Recognising a corpus by its files. A new kind is a module and a line in `_list`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from asrdnn.audio.reading import SUFFIXES
from asrdnn.corpus.data_dir import list_data_dirs
from asrdnn.corpus.folder import list_folder
from asrdnn.corpus.librispeech import list_librispeech
from asrdnn.corpus.listing import TRANSCRIPT_SUFFIXES, Listing, Utterance, plain_name, walk
from asrdnn.corpus.manifest import TABLE_SUFFIXES, list_manifests, manifests_among
from asrdnn.corpus.split import split_corpus, with_distinct_ids
from asrdnn.corpus.timit import has_timits_folders, has_timits_phones, list_timit
from asrdnn.errors import AsrdnnError
from asrdnn.settings import DataSettings
from asrdnn.textfiles import numbered_lines
from asrdnn.transcripts.tiers import TIER_SUFFIXES

FAULTS_FILE = "faults.txt"
_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


def list_corpus(root: Path, settings: DataSettings) -> Listing:
    """This runs each time that the recipe does, so it opens no audio and no TextGrid."""
    if not root.is_dir():
        raise AsrdnnError(f"no corpus at {root}: give --corpus a folder, demo or timit-sample")
    given = {
        key: Path(path) for key in ("lexicon", "extra_lexicon") if (path := getattr(settings, key))
    }
    files = walk(root)
    listing = _list(root, [path for path in files if path not in given.values()], settings)
    if listing.kind != "timit":
        for key, path in given.items():
            if not path.is_file():
                raise AsrdnnError(f"data.{key}: no file at {path}")
        listing.extra_lexicon = given.get("extra_lexicon")
        inside = [path for path in files if path.name.lower() == "lexicon.txt"]
        nearest = min(inside, key=lambda path: len(path.parts), default=None)
        listing.lexicon = given.get("lexicon", nearest)
        other = next((path for path in files if path.suffix in (".dict", ".lex")), None)
        if other and not given and not nearest:
            listing.remarks.append(f"not used: {other}. If it is the lexicon, set data.lexicon")
    listing.utterances = with_distinct_ids(listing.utterances)
    for each in (listing, *listing.further.values()):
        _note_duplicates(each)
    return listing


def check_listing(listing: Listing, settings: DataSettings, work: Path) -> None:
    """Refuse at once what a mistyped path or speaker would get wrong."""
    if not listing.utterances:
        listing.faults.raise_summary(work / FAULTS_FILE if work.is_dir() else None)
        raise AsrdnnError("the corpus holds no utterance: give each recording a transcript")
    # The speakers of a TextGrid are known only when stage 0 has opened it.
    if not any(str(each.transcript).lower().endswith(TIER_SUFFIXES) for each in listing.utterances):
        split_corpus(listing, settings)


def _list(root: Path, files: list[Path], settings: DataSettings) -> Listing:
    if tables := [path for path in files if path.name == "wav.scp"]:
        return list_data_dirs([table.parent for table in tables], settings.allow_pipes)
    counts = Counter(path.suffix.lower() for path in files)
    suffixes: tuple[str, ...] = (*TRANSCRIPT_SUFFIXES, *TIER_SUFFIXES)
    if settings.tiers or settings.phone_tiers:
        suffixes = (*TIER_SUFFIXES, *TRANSCRIPT_SUFFIXES)
    # TIMIT has a .txt for each .phn. A few .phn among many transcripts are strays.
    elif 10 * counts[".phn"] > sum(counts[suffix] for suffix in TRANSCRIPT_SUFFIXES):
        labels = [path for path in files if path.suffix.lower() == ".phn"]
        if has_timits_phones(labels):
            return list_timit(files)
        if has_timits_folders(labels):
            return replace(list_timit(files), kind="folder")
        suffixes = (".phn", *suffixes)
    if any(path.name.lower().endswith(".trans.txt") for path in files):
        return list_librispeech(files)
    sounds = {plain_name(path) for path in files if path.suffix.lower() in SUFFIXES}
    texts = {plain_name(path) for path in files if path.suffix.lower() in suffixes}
    if 2 * len(sounds & texts) <= len(sounds) and (tables := manifests_among(files)):
        return list_manifests(root, tables, files)
    if sounds and not sounds & texts and ".eaf" not in counts:
        _refuse_a_table(files)
    if not sounds or not (listing := list_folder(root, files, suffixes)).files() + listing.problems:
        held = ", ".join(f"{n} {suffix or 'other'}" for suffix, n in counts.most_common(5))
        raise AsrdnnError(
            f"no corpus at {root}: expected recordings with transcripts, TextGrids, ELAN files or "
            f"a table; or TIMIT, LibriSpeech or Kaldi data directories. Its files: {held or 'none'}"
        )
    return listing


def _refuse_a_table(files: list[Path]) -> None:
    """With no transcript anywhere, a table was surely meant to hold them."""
    for path in sorted(files, key=lambda path: path.suffix.lower() in _SPREADSHEETS):
        if path.suffix.lower() in _SPREADSHEETS:
            raise AsrdnnError(f'{path}: if it holds the transcripts, save it as "CSV UTF-8"')
        if path.suffix.lower() in TABLE_SUFFIXES:
            _, header = next(numbered_lines(path), (0, ""))
            raise AsrdnnError(
                f"{path}: if it holds the transcripts, it needs columns named file_name and text, "
                f"and may have speaker. Its first line is: {header[:200]}"
            )


def _note_duplicates(listing: Listing) -> None:
    first = dict[str, Utterance]()
    for each in listing.utterances:
        if (other := first.setdefault(each.id, each)) is not each:
            listing.faults.add(
                "utterances with the same name",
                f"{each.audio.source}: utterance {each.id} is {other.audio.source} too; "
                "remove or rename one, or give the path of one copy",
            )
