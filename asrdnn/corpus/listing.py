"""What a look at a corpus finds before any audio is opened: its files, utterances and faults."""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from asrdnn.atomic import write_bytes
from asrdnn.audio.reading import SUFFIXES, Audio
from asrdnn.errors import AsrdnnError
from asrdnn.lexicon.text import folded
from asrdnn.progress import counted

SUBSETS = ("train", "dev", "test")
# Folders that hold a kind of file, and so do not name a speaker.
STORAGE_FOLDERS = ("wav", "wavs", "audio", "clips", "flac", "mp3", "media", "recordings")
_SET_NAMES = {
    "train": ("train", "training"),
    "dev": ("dev", "devel", "development", "val", "valid", "validation"),
    "test": ("test", "testing", "eval", "evaluation"),
}
SUBTITLE_SUFFIXES = (".srt", ".vtt")
_LANGUAGE = re.compile(r"\.[A-Za-z]+([-_][A-Za-z0-9]+)?$")
MAX_FILES = 5_000_000
_NOT_THE_CORPUS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_SHOWN_OF_EACH_KIND = 3
_NAMES_SHOWN = 10


class Faults(dict[str, dict[str, None]]):
    """Messages by their kind, which is a plural such as "recordings without a transcript"."""

    def add(self, kind: str, message: str) -> None:
        self.setdefault(kind, {})[message] = None

    def extend(self, other: "Faults") -> None:
        for kind, messages in other.items():
            self.setdefault(kind, {}).update(messages)

    @contextmanager
    def noting(self, kind: str) -> Iterator[None]:
        """An error ends the block, and is kept."""
        try:
            yield
        except AsrdnnError as error:
            self.add(kind, str(error))

    def messages(self) -> list[str]:
        return [message for messages in self.values() for message in messages]

    def raise_summary(self, full_list: Path | None = None) -> None:
        """If there is any fault, show a few of each kind and write them all to `full_list`."""
        if not self:
            return
        heading = f"the corpus has {counted(len(self.messages()), 'fault')}"
        if full_list:
            write_bytes(full_list, f"{self._text(None)}\n".encode(errors="backslashreplace"))
            heading += f", listed in {full_list}"
        raise AsrdnnError(f"{heading}\n{self._text(_SHOWN_OF_EACH_KIND)}")

    def _text(self, most: int | None) -> str:
        lines = []
        for kind, messages in self.items():
            shown = list(messages)[:most]
            lines += [f"{kind}: {len(messages)}", *(f"  {message}" for message in shown)]
            if len(messages) > len(shown):
                lines.append(f"  ... and {len(messages) - len(shown)} more")
        return "\n".join(lines)


@dataclass(frozen=True)
class Utterance:
    """In a listing, a recording with a TextGrid is still one utterance."""

    id: str
    speaker: str
    audio: Audio
    transcript: Path | str  # the file that holds it, or the text
    part: str | None = None  # the set that the corpus itself puts it in
    anonymous: bool = False  # the corpus names no speaker, so `speaker` names the recording


@dataclass
class Listing:
    kind: str
    utterances: list[Utterance] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)  # other files that are read
    lexicon: Path | None = None
    extra_lexicon: Path | None = None
    faults: Faults = field(default_factory=Faults)
    remarks: list[str] = field(default_factory=list)
    further: dict[str, "Listing"] = field(default_factory=dict)  # test sets, by their names

    @property
    def problems(self) -> list[str]:
        return self.faults.messages()

    def files(self) -> list[Path]:
        audio = [path for each in self.utterances for path in each.audio.files()]
        texts = [each.transcript for each in self.utterances if isinstance(each.transcript, Path)]
        own = [*audio, *texts, *self.tables, *filter(None, [self.lexicon, self.extra_lexicon])]
        # A further set that lacks a file is left out, and must not stop the others.
        further = [path for each in self.further.values() for path in each.files() if path.exists()]
        return list(dict.fromkeys([*own, *further]))


def walk(root: Path) -> list[Path]:
    """The files under `root` in a fixed order, without hidden ones or the recipe's own tables."""
    return list(map(Path, walk_names(root)))


def walk_names(root: Path) -> list[str]:
    def fail(error: OSError) -> None:
        raise AsrdnnError(f"{error.filename}: {error.strerror}") from error

    files: list[str] = []
    above: dict[str, set[str]] = {}
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        ancestors = above.get(os.path.dirname(folder), set())
        real = os.path.realpath(folder)
        above[folder] = ancestors | {real}
        if real in ancestors or ("records" in subfolders and _made_by_a_stage(folder)):
            subfolders.clear()
            continue
        subfolders[:] = sorted(filter(_visible, subfolders))
        files += [f"{folder}{os.sep}{name}" for name in sorted(filter(_visible, names))]
        if len(files) > MAX_FILES:
            raise AsrdnnError(
                f"{root}: past the limit of {MAX_FILES:,} files; give the corpus alone"
            )
    return files


def _made_by_a_stage(folder: str) -> bool:
    with_text_files = ("prepare", "prepare_data", "align", "finetune", "tune", "decode", "score")
    return any(Path(folder, "records", f"{stage}.json").exists() for stage in with_text_files)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_CORPUS


def recording_name(path: Path) -> str:
    """`SI1027.WAV` and `SI1027.WAV.wav` are one recording."""
    stem = path.stem
    name, dot, suffix = stem.rpartition(".")
    return name if name and (dot + suffix).lower() in SUFFIXES else stem


def plain_name(path: Path) -> str:
    """The recording's name, whatever its case and however its accents are stored."""
    return unicodedata.normalize("NFC", recording_name(path)).lower()


def names_of(path: Path) -> list[str]:
    """Its plain name, and then those that it may be named after, as `talk.en.srt` is."""
    names = [plain_name(path)]
    while path.suffix.lower() in SUBTITLE_SUFFIXES and (tag := _LANGUAGE.search(path.stem, 1)):
        names.append(plain_name(path := path.with_stem(path.stem[: tag.start()])))
    return names


def by_recording(files: Iterable[Path], suffixes: tuple[str, ...]) -> dict[tuple[Path, str], Path]:
    """For each folder and name, whatever its case, the file with the first of `suffixes`."""
    found = [path for path in files if path.suffix.lower() in suffixes]
    chosen: dict[tuple[Path, str], Path] = {}
    for path in sorted(
        found, key=lambda path: (suffixes.index(path.suffix.lower()), len(path.name))
    ):
        other = chosen.setdefault((path.parent, plain_name(path)), path)
        namesake = other.suffix == path.suffix and other.stem != path.stem
        if namesake and len(other.name) == len(path.name) and not filecmp.cmp(other, path, False):
            raise AsrdnnError(f"{other} and {path.name} differ in case alone; rename one")
    return chosen


class Recordings:
    """Finds the file that a cell names, though the corpus was moved or its audio converted."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.files = {path for path in files if path.suffix.lower() in SUFFIXES}
        self._holding = {
            up for path in {f.parent for f in self.files} for up in (path, *path.parents)
        }
        self._named = defaultdict(list)
        for path in self.files:
            self._named[plain_name(path)].append(path)
        self._root = Path(os.path.commonpath([path.parent for path in self.files] or [Path()]))
        self._stood_in: dict[Path, Path] = {}  # each file, and what was written for it

    def find(self, cell: str, table: Path) -> Path | None:
        written = Path(cell.replace("\\", "/"))
        for folder in (table.parent, table.parent / "clips"):
            if (path := Path(os.path.normpath(folder / written))) in self.files:
                return path
        if os.path.isfile(path := table.parent / written):
            return Path(os.path.normpath(path))
        has_suffix = written.suffix.lower() in SUFFIXES
        top = table.parent if table.parent in self._holding else self._root.parent
        found = [
            path
            for path in self._named.get(
                plain_name(written if has_suffix else Path(f"{cell}.wav")), ()
            )
            if path.is_relative_to(top) and _same_folders(written, path.relative_to(top))
        ]
        if len({path.parent for path in found}) != 1:
            return None
        path = min(found, key=lambda path: SUFFIXES.index(path.suffix.lower()))
        if path.as_posix().endswith(written.as_posix()):
            return path
        # One file cannot be both day1/001.wav and day2/001.wav.
        return path if _same_folders(self._stood_in.setdefault(path, written), written) else None

    def remarks(self) -> list[str]:
        pairs = [
            f"{path} for {written}"
            for path, written in self._stood_in.items()
            if written.suffix.lower() in SUFFIXES
        ]
        return [f"found under another name or folder: {some_of(pairs)}"] if pairs else []


def _same_folders(one: Path, other: Path) -> bool:
    """Whether two paths agree as far up as both go, apart from folders such as `wav`."""
    folders = (
        [
            name
            for name in reversed(path.parent.parts)
            if name.lower() not in (*STORAGE_FOLDERS, "..", "/")
        ]
        for path in (one, other)
    )
    return all(folded(a) == folded(b) for a, b in zip(*folders, strict=False))


def some_of(names: Iterable[object]) -> str:
    listed = sorted(map(str, names))
    return ", ".join(listed[:_NAMES_SHOWN]) + ", ..." * (len(listed) > _NAMES_SHOWN)


def not_used(paths: Collection[Path], noun: str, why: str) -> list[str]:
    """The remark that names these files, if there are any."""
    return [f"not used: {counted(len(paths), noun)} {why}: {some_of(paths)}"] if paths else []


def part_named(name: str) -> str | None:
    """`train-clean-5` and `TRAIN` are training sets, and `valid` is a dev set."""
    first_word = re.split("[^a-z]", name.lower())[0]
    return next((part for part, words in _SET_NAMES.items() if first_word in words), None)
