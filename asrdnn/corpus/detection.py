"""Recognising a corpus by its files. A new kind is a module and a line in `kind_of` and `_list`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from asrdnn.audio.reading import SUFFIXES
from asrdnn.corpus.folder import list_folder
from asrdnn.corpus.kaldi_layout import list_data_dirs
from asrdnn.corpus.librispeech import list_librispeech
from asrdnn.corpus.listing import SUBTITLE_SUFFIXES, Listing, Utterance, names_of, walk
from asrdnn.corpus.manifest import TABLE_SUFFIXES, list_manifests, manifests_among
from asrdnn.corpus.split import split_utterances, with_distinct_ids
from asrdnn.corpus.timit import has_timits_folders, has_timits_phones, list_timit
from asrdnn.errors import AsrdnnError
from asrdnn.settings import DataSettings
from asrdnn.textfiles import numbered_lines
from asrdnn.transcripts.dialogue import opening_name
from asrdnn.transcripts.formats import read_document, transcript_suffixes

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
    try:
        split_utterances(listing.utterances, settings, listing.kind)
    except AsrdnnError:
        # Speakers who are named inside the transcripts are known only when stage 0 has read them.
        if listing.kind != "folder" or not any(map(_may_name_speakers, listing.utterances)):
            raise


def _may_name_speakers(each: Utterance) -> bool:
    document = read_document(Path(each.transcript))
    named = any(line.speaker for line in document.lines) or opening_name(document.text)
    return bool(document.tiers or named)


def kind_of(files: list[Path], suffixes: tuple[str, ...]) -> tuple[str, list[Path]]:
    """How a folder holds its transcripts, and in which tables. A "folder" has a file for each."""
    if tables := [path for path in files if path.name == "wav.scp"]:
        return "kaldi", tables
    if tables := [path for path in files if path.name.lower().endswith(".trans.txt")]:
        return "librispeech", tables
    # Subtitles come with a download, and a table was made on purpose.
    written = tuple({*suffixes, ".phn"}.difference(SUBTITLE_SUFFIXES))
    sounds, texts = _names(files, SUFFIXES), _names(files, written)
    if 2 * len(sounds & texts) <= len(sounds) and (tables := manifests_among(files)):
        return "manifest", tables
    return "folder", []


def _names(files: list[Path], suffixes: tuple[str, ...]) -> set[str]:
    return {name for path in files if path.suffix.lower() in suffixes for name in names_of(path)}


def _list(root: Path, files: list[Path], settings: DataSettings) -> Listing:
    tiers_first = bool(settings.tiers or settings.phone_tiers)
    suffixes = transcript_suffixes(tiers_first)
    kind, tables = kind_of(files, suffixes)
    if kind == "kaldi":
        return list_data_dirs([table.parent for table in tables], settings.allow_pipes)
    if kind == "librispeech":
        return list_librispeech(tables, files)
    if kind == "manifest":
        return list_manifests(root, tables, files)
    counts = Counter(path.suffix.lower() for path in files)
    # TIMIT has a .txt for each .phn. A few .phn among many transcripts are strays.
    if not tiers_first and 10 * counts[".phn"] > counts[".lab"] + counts[".txt"]:
        labels = [path for path in files if path.suffix.lower() == ".phn"]
        if has_timits_phones(labels):
            return list_timit(files)
        if has_timits_folders(labels):
            return replace(list_timit(files), kind="folder")
        suffixes = (".phn", *suffixes)
    sounds = _names(files, SUFFIXES)
    if sounds and sounds.isdisjoint(_names(files, suffixes)) and ".eaf" not in counts:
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
