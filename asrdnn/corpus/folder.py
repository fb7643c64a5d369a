"""A user's own folder of recordings and transcripts."""

from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES, Audio
from asrdnn.corpus.listing import (
    TRANSCRIPT_SUFFIXES,
    Listing,
    Utterance,
    as_id,
    pair_files,
    part_named,
    recording_name,
)
from asrdnn.errors import AsrdnnError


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
