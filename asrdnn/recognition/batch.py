"""Many recordings in one command: naming them, and going on past one that fails."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from asrdnn.audio.reading import SUFFIXES
from asrdnn.audio.recording import Recording
from asrdnn.corpus.listing import by_recording, recording_name, walk
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log, progress


def name_recordings(sources: Sequence[Path], root: Path | None = None) -> dict[str, Path]:
    """A file is named by its stem, and one in a folder, or under `root`, by its path there."""
    names: dict[Path, str] = {}
    for source in sources:
        if source.is_dir():
            names |= {path: name for name, path in names_in_folder(source, walk(source)).items()}
        else:
            inside = root and Path(os.path.abspath(source)).is_relative_to(os.path.abspath(root))
            names[source.absolute()] = _name(source, root if root and inside else source.parent)
    return _distinct(names)


def names_in_folder(root: Path, files: list[Path]) -> dict[str, Path]:
    found = sorted(by_recording(files, SUFFIXES).values())
    if not found:
        raise AsrdnnError(f"{root}: no audio in it ({' '.join(SUFFIXES)})")
    return _distinct({path.absolute(): _name(path, root) for path in found})


def _name(path: Path, root: Path) -> str:
    return str(Path(os.path.relpath(path.parent, root), recording_name(path)))


def _distinct(names: dict[Path, str]) -> dict[str, Path]:
    counts = Counter(names.values())
    if clashing := [path for path, name in names.items() if counts[name] > 1]:
        common = os.path.commonpath([os.path.abspath(path.parent) for path in clashing])
        names |= {path: os.path.relpath(path, common) for path in clashing}
    return {name: path for path, name in names.items()}


def readable(recordings: dict[str, Path]) -> Iterator[Path]:
    """Those that can be read to their end. The others are reported when their turn comes."""
    for path in recordings.values():
        with suppress(AsrdnnError):
            for _ in Recording.file(path).pieces():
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
