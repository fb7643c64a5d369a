"""What a look at a corpus finds, before any audio is opened."""

import filecmp
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from asrdnn.corpus.audio import SUFFIXES, UNREADABLE_SUFFIXES, Audio
from asrdnn.errors import AsrdnnError

SUBSETS = ("train", "dev", "test")
TRANSCRIPT_SUFFIXES = (".lab", ".txt")
_SET_NAMES = {
    "train": ("train", "training"),
    "dev": ("dev", "devel", "development", "val", "valid", "validation"),
    "test": ("test", "testing", "eval", "evaluation"),
}
MAX_FILES = 5_000_000
_NOT_THE_CORPUS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    audio: Audio
    transcript: Path | str  # the file that holds it, or the text
    part: str | None = None  # the set that the corpus itself puts it in


@dataclass
class Listing:
    kind: str
    utterances: list[Utterance] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)  # other files that are read
    lexicon: Path | None = None
    problems: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def files(self) -> list[Path]:
        audio = [path for each in self.utterances for path in each.audio.files()]
        texts = [each.transcript for each in self.utterances if isinstance(each.transcript, Path)]
        return list(dict.fromkeys([*audio, *texts, *self.tables, *filter(None, [self.lexicon])]))

    def duplicates(self) -> list[str]:
        counts = Counter(each.id for each in self.utterances)
        first = dict[str, Utterance]()
        return [
            f"{each.audio.source}: utterance {each.id} is {other.audio.source} too; "
            "remove or rename one, or give the path of one copy"
            for each in self.utterances
            if counts[each.id] > 1 and (other := first.setdefault(each.id, each)) is not each
        ]


def walk(root: Path) -> list[Path]:
    """The files under `root` in a fixed order, without hidden ones or the recipe's own tables."""

    def fail(error: OSError) -> None:
        raise AsrdnnError(f"{error.filename}: {error.strerror}") from error

    files: list[Path] = []
    above: dict[str, set[str]] = {}
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        ancestors = above.get(os.path.dirname(folder), set())
        real = os.path.realpath(folder)
        above[folder] = ancestors | {real}
        if real in ancestors or ("records" in subfolders and _made_by_a_stage(folder)):
            subfolders.clear()
            continue
        subfolders[:] = sorted(filter(_visible, subfolders))
        files += [Path(folder, name) for name in sorted(filter(_visible, names))]
        if len(files) > MAX_FILES:
            raise AsrdnnError(
                f"{root}: past the limit of {MAX_FILES:,} files; give the corpus alone"
            )
    return files


def _made_by_a_stage(folder: str) -> bool:
    with_text_files = ("prepare", "align", "finetune")
    return any(Path(folder, "records", f"{stage}.json").exists() for stage in with_text_files)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_CORPUS


def recording_name(path: Path) -> str:
    """`SI1027.WAV` and `SI1027.WAV.wav` are one recording."""
    name, suffix = os.path.splitext(path.stem)
    return name if suffix.lower() in SUFFIXES else path.stem


def by_recording(files: Iterable[Path], suffixes: tuple[str, ...]) -> dict[tuple[Path, str], Path]:
    """For each folder and name, whatever its case, the file with the first of `suffixes`."""
    found = [path for path in files if path.suffix.lower() in suffixes]
    chosen: dict[tuple[Path, str], Path] = {}
    for path in sorted(
        found, key=lambda path: (suffixes.index(path.suffix.lower()), len(path.name))
    ):
        name = unicodedata.normalize("NFC", recording_name(path)).lower()
        other = chosen.setdefault((path.parent, name), path)
        namesake = other.suffix == path.suffix and other.stem != path.stem
        if namesake and len(other.name) == len(path.name) and not filecmp.cmp(other, path, False):
            raise AsrdnnError(f"{other} and {path.name} differ in case alone; rename one")
    return chosen


def pair_files(
    files: list[Path], label_suffixes: tuple[str, ...], problems: list[str]
) -> list[tuple[Path, Path]]:
    """Each recording with the labels beside it. What lacks its partner goes to `problems`."""
    audio = by_recording(files, SUFFIXES)
    labels = by_recording(files, label_suffixes)
    wanted = " or ".join(label_suffixes)
    cure = "add that, or move this out of the corpus"
    for key in sorted(audio.keys() - labels.keys()):
        if audio[key].suffix.lower() not in UNREADABLE_SUFFIXES:
            problems.append(f"{audio[key]}: no {wanted} file beside it; {cure}")
    for key in sorted(labels.keys() - audio.keys()):
        if not re.fullmatch(r"readme|licen[cs]e|notice|lexicon|notes", key[1]):
            problems.append(f"{labels[key]}: no audio beside it; {cure}")
    return [(audio[key], labels[key]) for key in sorted(audio.keys() & labels.keys())]


def as_id(name: str) -> str:
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name))


def part_named(name: str) -> str | None:
    """`train-clean-5` and `TRAIN` are training sets, and `valid` is a dev set."""
    first_word = re.split("[^a-z]", name.lower())[0]
    return next((part for part, words in _SET_NAMES.items() if first_word in words), None)


def choose_sets(names: Collection[str], remarks: list[str]) -> list[str]:
    """The folders to read. `test` wins over `test_noisy`, and `train` over a name like `all`."""
    taken = {name.lower() for name in names} & set(SUBSETS)
    chosen = {name for name in names if name.lower() in taken or part_named(name) not in taken}
    if "train" in map(part_named, names):
        chosen = set(filter(part_named, chosen))
    if others := sorted(set(names) - chosen):
        remarks.append(f"not used, since they are not train, dev or test: {' '.join(others)}")
    return sorted(chosen)
