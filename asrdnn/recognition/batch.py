"""Many recordings in one command: naming them, and going on past one that fails."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES
from asrdnn.corpus.kinds import TRANSCRIPT_SUFFIXES
from asrdnn.corpus.listing import by_recording, recording_name, walk
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log, progress
from asrdnn.recognition.pieces import pieces
from asrdnn.textfiles import read_text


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
    if clashing := [
        Path(os.path.abspath(path)) for path, name in names.items() if counts[name] > 1
    ]:
        common = os.path.commonpath([path.parent for path in clashing])
        for path in [path for path, name in names.items() if counts[name] > 1]:
            names[path] = os.path.relpath(path, common)
    return {name: path for path, name in names.items()}


def readable(recordings: dict[str, Path]) -> Iterator[Path]:
    """Those that can be read to their end. The others are reported when their turn comes."""
    for path in recordings.values():
        with suppress(AsrdnnError):
            for _ in pieces(path, 0):
                pass
            yield path


def transcript_beside(audio: Path) -> Path:
    beside = by_recording(audio.parent.iterdir(), TRANSCRIPT_SUFFIXES)
    (key,) = by_recording([audio], (audio.suffix.lower(),))
    if key not in beside:
        raise AsrdnnError(f"{audio}: no .lab or .txt file beside it")
    return beside[key]


def read_transcript(path: Path) -> str:
    """Its text. The sample numbers that open the lines of TIMIT's files are dropped."""
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    timed = all(len(line) > 2 and line[0].isdigit() and line[1].isdigit() for line in lines)
    return " ".join(token for line in lines for token in line[2 * timed :])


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
