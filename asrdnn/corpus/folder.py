"""A user's own folder of recordings and transcripts."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES, Audio
from asrdnn.corpus.listing import (
    STORAGE_FOLDERS,
    SUBSETS,
    TRANSCRIPT_SUFFIXES,
    Listing,
    Utterance,
    part_named,
    plain_name,
    recording_name,
)
from asrdnn.corpus.pairing import pair_files
from asrdnn.corpus.sets import gather_sets
from asrdnn.errors import AsrdnnError
from asrdnn.progress import counted
from asrdnn.transcripts.ids import as_id
from asrdnn.transcripts.tiers import TIER_SUFFIXES

_NOT_SPEAKERS = ("doc", "docs", "dict", "lang", "local", "prompts")


def list_folder(root: Path, files: list[Path], suffixes: tuple[str, ...]) -> Listing:
    """`[train|dev|test/][SPEAKER/]**/NAME.wav`. A transcript has one of `suffixes`."""
    texts = [path for path in files if path.suffix.lower() in suffixes]
    sounds = [path for path in files if path.suffix.lower() in SUFFIXES]
    wanted = _without_originals(sounds, texts, root)
    folders = {path.parent for path in wanted or sounds}
    given = root
    # The corpus starts below any folders that only wrap it.
    while root not in folders and len(tops := {f.relative_to(root).parts[0] for f in folders}) == 1:
        root /= tops.pop()
    sets = _set_folders(root, folders)
    # Texts that lie apart from the audio, as in lab/ beside wav/, are needed where none is beside.
    apart = [path for path in texts if path.parent not in folders]
    beside = {plain_name(path) for path in texts if apart and path.parent in folders}
    lone = {plain_name(path) for path in wanted if apart} - beside
    folders |= _speakers_without_audio(root, apart, folders)
    folders |= {path.parent for path in apart if plain_name(path) in lone}
    by_set = defaultdict(list)
    for path in files:
        if path.parent in folders:
            below = path.parts[len(root.parts) : -1]
            by_set[below[0] if below and below[0] in sets else ""].append(path)
    only_speaker = root.parent if root != given and root.name.lower() in STORAGE_FOLDERS else root
    return gather_sets(
        "folder",
        [
            (name, partial(_list_set, root, name, own, suffixes, only_speaker.absolute().name))
            for name, own in sorted(by_set.items())
        ],
    )


def _without_originals(sounds: list[Path], texts: list[Path], root: Path) -> list[Path]:
    """A film or a phone's recording counts only if a transcript is there for it."""
    wanted = [path for path in sounds if path.suffix.lower() not in OPTIONAL_SUFFIXES]
    if len(wanted) == len(sounds):
        return sounds
    beside = {path.with_suffix("") for path in texts}
    spare = set(map(plain_name, texts)) - set(map(plain_name, wanted))
    return wanted + [
        path
        for path in sounds
        if path.suffix.lower() in OPTIONAL_SUFFIXES and not _is_documentation(path.parent, root)
        if path.with_suffix("") in beside or plain_name(path) in spare
    ]


def _list_set(
    root: Path, set_name: str, files: list[Path], suffixes: tuple[str, ...], only_speaker: str
) -> Listing:
    listing = Listing("folder")
    pairs = pair_files(files, suffixes, listing.faults)
    below = {audio: _folders_below(root / set_name, audio, text) for audio, text in pairs}
    has_speaker_folders = any(below.values())
    for audio, transcript in pairs:
        names = below[audio]
        if not names and has_speaker_folders and transcript.suffix.lower() not in TIER_SUFFIXES:
            listing.faults.add(
                "recordings without a speaker",
                f"{audio}: lies beside the speakers' folders; move it into one of them",
            )
        anonymous = bool(set_name) and not names
        names = names or [set_name or only_speaker]
        key = as_id("-".join([*names, recording_name(audio)]))
        speaker = key if anonymous else as_id(names[0])
        listing.utterances.append(
            Utterance(key, speaker, Audio(str(audio)), transcript, anonymous=anonymous)
        )
    tiered = {path.with_suffix(""): path for path in files if path.suffix.lower() in TIER_SUFFIXES}
    plain = [text for _, text in pairs if tiered and text.suffix.lower() not in TIER_SUFFIXES]
    if passed := [tiered[stem] for text in plain if (stem := text.with_suffix("")) in tiered]:
        listing.remarks.append(
            f"not used: {counted(len(passed), 'file')} such as {passed[0]}, since a text lies "
            "beside each. To use their tiers instead, name them with data.tiers"
        )
    return listing


def _folders_below(top: Path, audio: Path, transcript: Path) -> list[str]:
    """Without the folder that keeps the audio apart from the texts."""
    names = audio.parent.relative_to(top).parts
    return [name for name in names if name in transcript.parent.parts[-len(names) :]]


def _set_folders(root: Path, folders: set[Path]) -> set[str]:
    """The top folders that are sets. Without a training set, `val` is somebody's name."""
    tops = {top for folder in folders for top in folder.relative_to(root).parts[:1]}
    nested = {top for top in tops if root / top not in folders}
    # `train01` is a speaker, and so is a `train_01` that holds recordings and no folders.
    as_sets = [top for top in tops if top.isalpha() or (top in nested and not top.isalnum())]
    if "train" not in map(part_named, as_sets):
        return {top for top in nested if top.lower() in SUBSETS}
    if strangers := sorted(top for top in tops if not part_named(top)):
        raise AsrdnnError(
            f"{root / strangers[0]}: beside a training set, but not named train, dev or test; "
            "rename it, or move it into one of those"
        )
    return tops


def _speakers_without_audio(root: Path, files: list[Path], folders: set[Path]) -> set[Path]:
    """Folders of several transcripts that lie as deep as the recordings do."""
    depths = {len(folder.parts) for folder in folders}
    counts = Counter(path.parent for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES)
    return {
        folder
        for folder, count in counts.items()
        if count > 1 and len(folder.parts) in depths and folder.is_relative_to(root)
        if not _is_documentation(folder, root)
    }


def _is_documentation(folder: Path, root: Path) -> bool:
    return any(name.lower() in _NOT_SPEAKERS for name in folder.relative_to(root).parts)
