"""A user's own folder of recordings and transcripts."""

from collections import Counter
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES, UNREADABLE_SUFFIXES, Audio
from asrdnn.corpus.listing import (
    SUBSETS,
    TRANSCRIPT_SUFFIXES,
    Listing,
    Utterance,
    as_id,
    choose_sets,
    pair_files,
    part_named,
    recording_name,
)
from asrdnn.errors import AsrdnnError

_NOT_SPEAKERS = ("doc", "docs", "dict", "lang", "local", "prompts")


def list_folder(root: Path, files: list[Path]) -> Listing:
    """`[train|dev|test/]SPEAKER/**/NAME.wav`, each with `NAME.txt` or `NAME.lab` beside it."""
    audio_files = [path for path in files if path.suffix.lower() in SUFFIXES]
    readable = [path for path in audio_files if path.suffix.lower() not in UNREADABLE_SUFFIXES]
    folders = {path.parent for path in readable or audio_files}
    # The corpus starts below any folders that only wrap it.
    while root not in folders and len(tops := {f.relative_to(root).parts[0] for f in folders}) == 1:
        root /= tops.pop()
    parts = _parts(root, folders)
    folders |= _speakers_without_audio(root, files, folders)
    listing = Listing("folder")
    unused = parts.keys() - set(choose_sets(parts, listing.remarks))
    folders = {f for f in folders if not unused.intersection(f.relative_to(root).parts[:1])}
    files = [path for path in files if path.parent in folders]
    for audio, transcript in pair_files(files, TRANSCRIPT_SUFFIXES, listing.problems):
        names = list(audio.parent.relative_to(root).parts)
        part = parts[names.pop(0)] if names and names[0] in parts else None
        if not names:
            raise AsrdnnError(f"{audio}: put the recordings in one subfolder for each speaker")
        key = as_id("-".join([*names, recording_name(audio)]))
        speaker = as_id(names[0])
        listing.utterances.append(Utterance(key, speaker, Audio(str(audio)), transcript, part))
    return listing


def _parts(root: Path, folders: set[Path]) -> dict[str, str | None]:
    """The set that each top folder holds. Without a training set, `val` is somebody's name."""
    tops = {top for folder in folders for top in folder.relative_to(root).parts[:1]}
    nested = {top for top in tops if root / top not in folders}
    # `train01` is a speaker, and so is a `train_01` that holds recordings and no folders.
    as_sets = [top for top in tops if top.isalpha() or (top in nested and not top.isalnum())]
    if "train" not in map(part_named, as_sets):
        return {top: top.lower() for top in nested if top.lower() in SUBSETS}
    if strangers := sorted(top for top in tops if not part_named(top)):
        raise AsrdnnError(
            f"{root / strangers[0]}: beside a training set, but not named train, dev or test; "
            "rename it, or move it into one of those"
        )
    return {top: part_named(top) for top in tops}


def _speakers_without_audio(root: Path, files: list[Path], folders: set[Path]) -> set[Path]:
    """Folders of several transcripts that lie as deep as the recordings do."""
    depths = {len(folder.parts) for folder in folders}
    counts = Counter(path.parent for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES)
    return {
        folder
        for folder, count in counts.items()
        if count > 1 and len(folder.parts) in depths and folder.is_relative_to(root)
        if not {name.lower() for name in folder.relative_to(root).parts} & set(_NOT_SPEAKERS)
    }
