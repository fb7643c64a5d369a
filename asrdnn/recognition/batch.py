"""Many recordings in one command: naming them, and going on past one that fails."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES
from asrdnn.corpus.listing import by_recording, recording_name, walk
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log, progress
from asrdnn.recognition.pieces import pieces


def name_recordings(sources: Sequence[Path]) -> dict[str, Path]:
    """A file is named by its stem, and one in a folder by its path there. No two share a name."""
    names: dict[Path, str] = {}
    for source in sources:
        if not source.is_dir():
            names[source.absolute()] = recording_name(source)
            continue
        found = sorted(by_recording(walk(source), SUFFIXES).values())
        if not found:
            raise AsrdnnError(f"{source}: no audio in it ({' '.join(SUFFIXES)})")
        for path in found:
            names[path.absolute()] = str(path.parent.relative_to(source) / recording_name(path))
    counts = Counter(names.values())
    if clashing := [path for path, name in names.items() if counts[name] > 1]:
        common = os.path.commonpath([os.path.abspath(path.parent) for path in clashing])
        names |= {path: os.path.relpath(path, common) for path in clashing}
    return {name: path for path, name in names.items()}


def readable(recordings: dict[str, Path]) -> Iterator[Path]:
    """Those that can be read to their end. The others are reported when their turn comes."""
    for path in recordings.values():
        with suppress(AsrdnnError):
            for _ in pieces(path, 0):
                pass
            yield path


def for_each(recordings: dict[str, Path], work: Callable[[str, Path], None]) -> int:
    """Returns the exit status: 1 if any recording failed."""
    failed = 0
    for name, path in progress(recordings.items(), "recordings", "file"):
        try:
            work(name, path)
        except AsrdnnError as error:
            log.error(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}")
            failed += 1
    if failed and len(recordings) > 1:
        log.error(f"{failed} of {len(recordings)} recordings failed; the others were done")
    return int(failed > 0)
