"""Many recordings in one command: their names and transcripts, and going on past one that fails."""

import csv
import glob
import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES
from asrdnn.audio.recording import STANDARD_INPUT, Recording
from asrdnn.corpus.detection import kind_of
from asrdnn.corpus.folder import any_of, pair_files, second_transcripts
from asrdnn.corpus.kaldi_layout import list_data_dirs
from asrdnn.corpus.librispeech import list_librispeech
from asrdnn.corpus.listing import (
    Faults,
    Recordings,
    by_recording,
    names_of,
    not_used,
    plain_name,
    recording_name,
    some_of,
    walk,
)
from asrdnn.corpus.manifest import Row, manifests_among, read_manifest
from asrdnn.errors import AsrdnnError
from asrdnn.progress import log, progress
from asrdnn.transcripts.formats import transcript_suffixes
from asrdnn.transcripts.tiers import Document, Interval, Source, Tier
from asrdnn.transcripts.transcription import Transcription
from asrdnn.transcripts.turns import Transcript, Turn, apart

PIPED = Path(STANDARD_INPUT)
_FORMULA = re.compile(r"\s*[-+=@]")


def name_recordings(sources: Sequence[Path], root: Path | None = None) -> dict[str, Path]:
    """A file is named by its stem, and one in a folder, or under `root`, by its path there."""
    names: dict[Path, str] = {}
    for source in sources:
        if source == PIPED:
            names[source] = "stdin"
        elif source.is_dir():
            names |= {path: name for name, path in _names_in_folder(source, walk(source)).items()}
        else:
            inside = root and Path(os.path.abspath(source)).is_relative_to(os.path.abspath(root))
            names[source.absolute()] = _name(source, root if root and inside else source.parent)
    return _distinct(names)


def _names_in_folder(root: Path, files: list[Path]) -> dict[str, Path]:
    found = sorted(by_recording(files, SUFFIXES).values())
    if not found:
        raise AsrdnnError(f"{root}: no audio in it ({' '.join(SUFFIXES)})")
    twins = {path for path in files if path.suffix.lower() in SUFFIXES} - set(found)
    _say(not_used(twins, "recording", "beside another of the same name"))
    return _distinct({path.absolute(): _name(path, root) for path in found})


def _say(remarks: Iterable[str]) -> None:
    for remark in remarks:
        log.warning(remark)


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


class Fit(NamedTuple):
    """A row of `fit.csv`."""

    recording: str
    failed: int = 1
    misfit: float | None = None
    words: int | None = None
    unspoken: int | None = None
    remarks: str = ""


class Done(NamedTuple):
    """What was found in a recording, and what is to be printed or written of it."""

    found: Transcription
    outputs: list[tuple[Path | None, bytes]]


def for_each(
    recordings: dict[str, Path],
    work: Callable[[str, Path], Done],
    keep: Callable[[Path, Done], None],
    jobs: int | None,
) -> list[Fit]:
    """How each went, the worst first. `work` may run in another process. `keep` runs here."""
    from asrdnn.nnet.workers import in_workers, worker_count

    def attempt(name: str) -> Done | str:
        try:
            return work(name, recordings[name])
        except AsrdnnError as error:
            return str(error)

    fits = []
    count = 1 if PIPED in recordings.values() else worker_count(jobs, len(recordings))
    with in_workers(attempt, list(recordings), count) as results:
        for name, done in zip(progress(recordings, "recordings", "file"), results, strict=True):
            path = recordings[name]
            if isinstance(done, str):
                log.error(f"error: {done}" if str(path) in done else f"error: {path}: {done}")
                fits.append(Fit(name, remarks=done))
                continue
            keep(path, done)
            found = done.found
            counts = found.misfit, len(found.words), len(found.unspoken)
            fits.append(Fit(name, int(bool(found.failures)), *counts, "; ".join(found.warnings)))
    if (failed := sum(each.failed for each in fits)) and len(recordings) > 1:
        log.error(f"{failed} of {len(recordings)} recordings failed, in whole or in part")
    return sorted(fits, key=lambda fit: (-fit.failed, fit.misfit is not None, -(fit.misfit or 0)))


def fit_table(fits: Iterable[Fit]) -> bytes:
    """A spreadsheet takes no cell for a formula. Excel needs a mark to read more than ASCII."""
    table = io.StringIO()
    rows = ([f"'{c}" if _FORMULA.match(str(c)) else c for c in fit] for fit in fits)
    csv.writer(table).writerows([Fit._fields, *rows])
    text = table.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


@dataclass
class Batch:
    """What `asrdnn align` is given."""

    recordings: dict[str, Path]  # by name
    transcripts: dict[Path, Path | Transcript]  # by recording
    faults: Faults = field(default_factory=Faults)  # rows of a table that name no recording

    def transcript(self, audio: Path) -> Path | Transcript:
        if audio in self.transcripts:
            return self.transcripts[audio]
        if not audio.is_file():
            raise AsrdnnError(f"{audio}: no such audio file")
        others = [
            path for path in audio.parent.glob(f"{glob.escape(audio.stem)}.*") if path != audio
        ]
        only = f", only {some_of(path.name for path in others)}" if others else ""
        raise AsrdnnError(
            f"{audio}: no {any_of(transcript_suffixes(False))} file beside it{only}. Give the "
            "text its name, or find the words with `asrdnn transcribe --words --format textgrid`"
        )


def list_batch(source: Path, transcript: Path | None, tiers_first: bool) -> Batch:
    """`source` is a recording, a folder or a manifest. A folder's `transcript` is a manifest."""
    suffixes = (*transcript_suffixes(tiers_first), ".phn")
    source = source if source == PIPED else source.absolute()
    if source.is_dir():
        files = walk(source)
        kind, tables = (
            ("manifest", [transcript.absolute()]) if transcript else kind_of(files, suffixes)
        )
        if tables:
            return _in_tables(kind, tables, files, source)
        batch = _paired(_names_in_folder(source, files), files, suffixes)
        used = [*batch.recordings.values(), *batch.transcripts.values()]
        stems = {plain_name(path) for path in used if isinstance(path, Path)}
        spare = [p for p in files if p.suffix.lower() in suffixes and stems.isdisjoint(names_of(p))]
        _say(not_used(spare, "text", "with no recording"))
        return batch
    if source.is_file() and manifests_among([source]):
        return _in_tables("manifest", [source], walk(source.parent), source.parent)
    recordings = name_recordings([source])
    if transcript or not source.is_file():
        return Batch(recordings, {source: transcript} if transcript else {})
    beside = [path for path in source.parent.iterdir() if path.suffix.lower() in suffixes]
    beside = [p for p in beside if plain_name(source) in names_of(p) or p.suffix.lower() == ".eaf"]
    return _paired(recordings, [source, *beside], suffixes)


def _paired(recordings: dict[str, Path], files: list[Path], suffixes: tuple[str, ...]) -> Batch:
    pairs = dict(pair_files(files, suffixes, Faults()))
    films = {p for p in recordings.values() if p.suffix.lower() in OPTIONAL_SUFFIXES and pairs}
    films -= pairs.keys()
    _say(not_used(films, "recording", "with no transcript"))
    _say(second_transcripts(files, list(pairs.values()), "--tier"))
    return Batch({name: p for name, p in recordings.items() if p not in films}, {**pairs})


def _in_tables(kind: str, tables: list[Path], files: list[Path], root: Path) -> Batch:
    """Every row of every table, whatever its set."""
    faults, rows, listings = Faults(), list[Row](), []
    if kind == "manifest":
        recordings = Recordings(files)
        rows = [row for table in tables for row in read_manifest(table, recordings, faults)]
        _say(recordings.remarks())
    elif kind == "librispeech":
        listings = [list_librispeech(tables, files)]
    else:
        listings = [list_data_dirs([table.parent], False) for table in tables]
    for listing in listings:
        faults.extend(listing.faults)
        for own in (listing, *listing.further.values()):
            rows += [
                Row(each.audio, str(each.transcript), each.speaker, "") for each in own.utterances
            ]
    return _gathered(rows, root, faults)


def _gathered(rows: Iterable[Row], root: Path, faults: Faults) -> Batch:
    """A recording's rows become its turns. Tables may repeat each other, as Common Voice's do."""
    turns = defaultdict[Path, dict[tuple[str, int | None], list[Turn]]](lambda: defaultdict(list))
    for audio, text, speaker in dict.fromkeys(row[:3] for row in rows):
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
        transcripts[path] = Transcript(speakers, Document(Source(root, ""), tiers))
    return Batch(name_recordings(list(turns), root), transcripts, faults)
