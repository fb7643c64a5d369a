"""Many recordings in one command: naming them, and going on past one that fails."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES, Audio
from asrdnn.audio.recording import Recording
from asrdnn.corpus.data_dir import list_data_dirs
from asrdnn.corpus.folder import pair_files
from asrdnn.corpus.librispeech import list_librispeech
from asrdnn.corpus.listing import (
    TRANSCRIPT_SUFFIXES,
    Faults,
    by_recording,
    plain_name,
    recording_name,
    walk,
)
from asrdnn.corpus.manifest import manifests_among, read_manifest
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log, progress
from asrdnn.transcripts.tiers import TIER_SUFFIXES, Interval, Tier
from asrdnn.transcripts.turns import Transcript, Turn, apart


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


Said = tuple[Audio, str, str]  # where, by whom, and the text


@dataclass
class Tasks:
    recordings: dict[str, Path]  # by name
    transcripts: dict[Path, Path | Transcript]  # by the recording's absolute path
    faults: Faults = field(default_factory=Faults)  # rows of a table that name no recording

    def transcript(self, audio: Path) -> Path | Transcript:
        if audio not in self.transcripts:
            if not audio.is_file():
                raise AsrdnnError(f"{audio}: no such audio file")
            raise AsrdnnError(f"{audio}: no .lab, .txt, .TextGrid or .eaf file beside it")
        return self.transcripts[audio]


def list_tasks(source: Path, transcript: Path | None, tiers_first: bool) -> Tasks:
    """`source` is a recording, a folder or a manifest. A folder's `transcript` is a manifest."""
    source = source.absolute()
    suffixes: tuple[str, ...] = (*TRANSCRIPT_SUFFIXES, *TIER_SUFFIXES, ".phn")
    if tiers_first:
        suffixes = (*TIER_SUFFIXES, *TRANSCRIPT_SUFFIXES)
    if source.is_dir():
        return _in_folder(source, transcript, suffixes)
    if source.is_file() and manifests_among([source]):
        return _in_manifests([source], walk(source.parent), source.parent)
    recordings = name_recordings([source])
    if transcript:
        return Tasks(recordings, {source: transcript})
    beside = source.parent.iterdir() if source.is_file() else []
    namesakes = [path for path in beside if plain_name(path) == plain_name(source)]
    texts = [path for path in namesakes if path.suffix.lower() in suffixes]
    first = min(texts, key=lambda path: suffixes.index(path.suffix.lower()), default=None)
    return Tasks(recordings, {source: first} if first else {})


def _in_folder(root: Path, manifest: Path | None, suffixes: tuple[str, ...]) -> Tasks:
    files = walk(root)
    if manifest:
        return _in_manifests([manifest.absolute()], files, root)
    pairs: dict[Path, Path | Transcript] = dict(pair_files(files, suffixes, Faults()))
    if 2 * len(pairs) <= len(
        {plain_name(path) for path in files if path.suffix.lower() in SUFFIXES}
    ):
        if tables := manifests_among(files):
            return _in_manifests(tables, files, root)
        listings = [
            list_data_dirs([path.parent], False) for path in files if path.name == "wav.scp"
        ]
        if not listings and any(path.name.lower().endswith(".trans.txt") for path in files):
            listings = [list_librispeech(files)]
        if listings:
            faults, said = Faults(), list[Said]()
            for listing in listings:
                faults.extend(listing.faults)
                for own in (listing, *listing.further.values()):
                    said += [(u.audio, u.speaker, str(u.transcript)) for u in own.utterances]
            return _gathered(said, root, faults)
    recordings = names_in_folder(root, files)
    for name, path in list(recordings.items()):
        if pairs and path not in pairs and path.suffix.lower() in OPTIONAL_SUFFIXES:
            log.info(f"{recordings.pop(name)}: passed over, since it has no transcript")
    return Tasks(recordings, pairs)


def _in_manifests(tables: list[Path], files: list[Path], root: Path) -> Tasks:
    faults = Faults()
    rows = [row for table in tables for row in read_manifest(table, files, faults)]
    return _gathered([(row.audio, row.speaker, row.text) for row in rows], root, faults)


def _gathered(said: Iterable[Said], root: Path, faults: Faults) -> Tasks:
    """A recording's rows become its turns. Tables may repeat each other, as Common Voice's do."""
    turns = defaultdict[Path, dict[tuple[str, int | None], list[Turn]]](lambda: defaultdict(list))
    for audio, speaker, text in dict.fromkeys(said):
        turns[Path(audio.source)][speaker, audio.channel].append(Turn(text, audio.start, audio.end))
    if not turns:
        faults.raise_summary()
        raise AsrdnnError(f"{root}: its tables name no recording")
    transcripts: dict[Path, Path | Transcript] = {}
    for path, own in turns.items():
        names = [name for name, _ in own]
        speakers = [
            each
            for (name, channel), spoken in own.items()
            for each in apart(
                f"{name} {channel}" if names.count(name) > 1 else name, spoken, channel
            )
        ]
        tiers = [
            Tier(each.name or "text", intervals, each.name)
            for each in speakers
            if (intervals := [Interval(t.start, t.end, t.text) for t in each.turns if t.end])
        ]
        transcripts[path] = Transcript(speakers, tiers)
    return Tasks(name_recordings(list(turns), root), transcripts, faults)
