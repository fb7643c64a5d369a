"""Which layers of which weights a model's features come from, and where those weights are."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asrdnn.atomic import write_text
from asrdnn.errors import AsrdnnError
from asrdnn.fingerprints import digest_of, stat_of
from asrdnn.layout import cache_folder
from asrdnn.progress import log

FOLDER_VARIABLE = "ASRDNN_ENCODER"
_CONFIG = "config.json"
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_FILES = [_CONFIG, *_WEIGHTS, "model.safetensors.index.json"]


@dataclass(frozen=True)
class Source:
    """One exact set of weights. Two are equal whatever names they were found under."""

    name: str = field(compare=False)  # on the hub, or a folder's absolute path
    revision: str | None = field(compare=False)  # the hub's commit
    sha256: str

    @classmethod
    def find(
        cls, name: str, setting: str = "--set encoder.name=FOLDER", more: Sequence[str] = ()
    ) -> tuple["Source", Path]:
        """A folder, or else the hub's model: the cached copy if there is one.

        `setting` is how the user names a folder, and `more` are further files to fetch.
        """
        if (folder := Path(name).expanduser()).is_dir():
            return cls(str(folder.resolve()), None, _digest(weight_files(folder))), folder
        folder = _from_hub(name, None, setting, more)
        return cls(name, folder.name, _digest(weight_files(folder))), folder

    def folder(self) -> Path:
        """Where these weights are now. Others are refused."""
        supplied = os.environ.get(FOLDER_VARIABLE)
        if self.revision and not supplied:
            return _from_hub(self.name, self, f"{FOLDER_VARIABLE}=FOLDER")
        folder = Path(supplied or self.name)
        cure = f"set {FOLDER_VARIABLE} to a folder with a copy of {self}"
        if not folder.is_dir():
            raise AsrdnnError(f"{folder}: the encoder's folder is not there; {cure}")
        if _digest(weight_files(folder)) != self.sha256:
            raise AsrdnnError(
                f"{folder}: the model was trained on other weights than these; {cure}"
            )
        return folder

    def __str__(self) -> str:
        name = self.name if self.revision else Path(self.name).name
        return f"{name} (revision {(self.revision or self.sha256)[:12]})"


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / _CONFIG).read_bytes()))
    except (ValueError, TypeError) as error:
        raise AsrdnnError(f"{folder / _CONFIG}: not a model's JSON; copy it again") from error


def files_in(folder: Path) -> list[Path]:
    return [folder / _CONFIG, *weight_files(folder)]


def weight_files(folder: Path) -> list[Path]:
    if not (folder / _CONFIG).is_file():
        raise AsrdnnError(f"{folder}: no {_CONFIG}; a model's folder holds that and {_WEIGHTS[0]}")
    if not (files := sorted(folder.glob(_WEIGHTS[0])) or sorted(folder.glob(_WEIGHTS[1]))):
        raise AsrdnnError(
            f"{folder}: no {_WEIGHTS[0]}, and weights in other forms could run code. If you trust "
            "them, convert them with transformers: "
            "AutoModel.from_pretrained(NAME).save_pretrained(FOLDER)"
        )
    return files


def _digest(files: Sequence[Path]) -> str:
    """Reading them takes about a second, so the answer is kept until one of them is touched."""
    names = [str(path.resolve()) for path in files]
    state, kept = digest_of(list(map(stat_of, names))), cache_folder("checksums") / digest_of(names)
    with suppress(OSError, ValueError):
        kept_state, checksum = kept.read_text().split()
        if kept_state == state:
            return checksum
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as stream:
            hashlib.file_digest(stream, lambda: total)
    with suppress(OSError):  # the cache may be read-only
        write_text(kept, f"{state} {total.hexdigest()}\n")
    return total.hexdigest()


def _is_intact(folder: Path, wanted: Source | None) -> bool:
    """By a model's record, or else by the checksums after which the hub's cache names its files."""
    if wanted:
        return _digest(weight_files(folder)) == wanted.sha256
    stored_as = {path: path.readlink().name for path in weight_files(folder) if path.is_symlink()}
    return all(_digest([path]) == name for path, name in stored_as.items() if len(name) == 64)


def _cached(name: str, revision: str | None, more: Sequence[str]) -> Path | None:
    """Without asking the hub, so that it starts fast and works offline.

    A copy that was fetched by its commit has no branch's name, and serves if there is no other.
    """
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
    if not revision and (main := repository / "refs" / "main").is_file():
        revision = main.read_text().strip()
    copies = [
        path.parent
        for path in repository.glob(f"snapshots/{revision or '*'}/{_CONFIG}")
        if all(path.with_name(file).is_file() for file in (_CONFIG, _WEIGHTS[0], *more))
    ]
    return max(copies, key=os.path.getmtime, default=None)


def _from_hub(name: str, wanted: Source | None, setting: str, more: Sequence[str] = ()) -> Path:
    revision = wanted.revision if wanted else None
    if (copy := _cached(name, revision, more)) and _is_intact(copy, wanted):
        return copy
    from huggingface_hub import errors, snapshot_download, utils  # they load slowly

    try:
        utils.validate_repo_id(name)  # type: ignore[attr-defined]
    except errors.HFValidationError as error:
        raise AsrdnnError(
            f"{name}: neither a folder nor a hub name such as openai/whisper-base"
        ) from error
    state = f"is damaged in {copy}" if copy else "is not cached"
    log.info(f"{name} {state}; fetching it, to be kept for the next time")
    by_hand = (
        f"Or run `hf download {name} {' '.join([_CONFIG, _WEIGHTS[0], *more])}"
        f"{f' --revision {revision}' if revision else ''} --local-dir FOLDER` on another machine, "
        f"copy the folder here, and give {setting}"
    )
    try:
        folder = Path(
            snapshot_download(
                name, revision=revision, allow_patterns=[*_FILES, *more], force_download=bool(copy)
            )
        )
    except Exception as error:  # the hub's HTTP client has errors of its own
        raise AsrdnnError(
            f"{name} {state} and cannot be downloaded ({type(error).__name__}). Check the name, "
            f"the network, and that HF_HOME names a folder that you may write in. {by_hand}"
        ) from error
    if not _is_intact(folder, wanted):
        raise AsrdnnError(
            f"{name}: the weights in {folder} are damaged, since their checksum is wrong. "
            f"Run again to fetch them anew. {by_hand}"
        )
    return folder


# XLS-R and MMS are of the first type.
WAV2VEC_CLASSES = {"wav2vec2": "Wav2Vec2Model", "hubert": "HubertModel", "wavlm": "WavLMModel"}
WHISPER = "whisper"
# Shares of the depth. The top layers of wav2vec 2.0 serve its own training task more than phones.
_WAV2VEC_LAYERS = (4 / 12, 7 / 12, 8 / 12, 9 / 12)
_WHISPER_LAYERS = (3 / 6, 4 / 6, 5 / 6, 1)


@dataclass(frozen=True)
class Encoder:
    source: Source
    layers: tuple[int, ...]  # counted from 1; the features are the mean of their outputs
    width: int
    tuned: int = 0  # further layers, which the acoustic model holds and trains

    @classmethod
    def choose(cls, name: str, layers: Sequence[int] = (), tuned: int = 0) -> "Encoder":
        source, folder = Source.find(name)
        kind, depth, width = _shape(folder)
        shares = _WHISPER_LAYERS if kind == WHISPER else _WAV2VEC_LAYERS
        # Tuned layers take the place of the highest ones, unless the layers are given.
        top = max(1, round(shares[-1] * depth) - tuned)
        chosen = sorted(set(layers) or {min(max(1, round(each * depth)), top) for each in shares})
        if chosen[-1] + tuned > depth:
            raise AsrdnnError(
                f"{name} has {depth} layers, but encoder.layers and encoder.tuned need "
                f"{chosen[-1] + tuned}; lower them"
            )
        return cls(source, tuple(chosen), width, tuned)

    @property
    def dims(self) -> int:
        """Tuned layers need the highest frozen layer's output beside the mean."""
        return self.width * (2 if self.tuned else 1)


def _shape(folder: Path) -> tuple[str, int, int]:
    """The model's type, depth and width."""
    config = read_config(folder)
    if (kind := config.get("model_type")) not in (*WAV2VEC_CLASSES, WHISPER):
        raise AsrdnnError(
            f"{folder}: a model of type {kind} cannot be an encoder; give one of type "
            f"{', '.join(WAV2VEC_CLASSES)} or {WHISPER}"
        )
    keys = (
        ("encoder_layers", "d_model") if kind == WHISPER else ("num_hidden_layers", "hidden_size")
    )
    if not all(isinstance(config.get(key), int) for key in keys):
        raise AsrdnnError(f"{folder}: config.json lacks {' or '.join(keys)}; copy it again")
    return kind, config[keys[0]], config[keys[1]]
