"""What `decode.rescore_lm` names: an ARPA file, or a causal model's folder or hub name."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from asrdnn.errors import AsrdnnError
from asrdnn.nnet.encoders.encoder import Source, files_in

if TYPE_CHECKING:
    from asrdnn.search.rescoring import SecondLm

TOKENIZER = "tokenizer.json"
_ARPA_SUFFIXES = {".arpa", ".lm", ".gz"}
_LEAST_SHARED = 0.1  # of the graph's words


def locate(name: str) -> Path:
    """The file or the folder. A model on the hub is fetched."""
    if (path := Path(name)).is_file():
        return path
    if not path.is_dir() and (path.is_absolute() or path.suffix.lower() in _ARPA_SUFFIXES):
        raise AsrdnnError(f"decode.rescore_lm: {name} is needed, and is not there")
    return Source.find(name, "--set decode.rescore_lm=FOLDER", [TOKENIZER])[1]


def own_files(name: str | None) -> dict[str, Path]:
    """Those of the user's. A model on the hub is known by its name."""
    if not name or not (path := Path(name)).exists():
        return {}
    paths = [path] if path.is_file() else [*files_in(path), path / TOKENIZER]
    return {f"rescore_lm {number}": each for number, each in enumerate(paths)}


def is_pretrained(name: str) -> bool:
    return not Path(name).is_file()


def load_second_lm(name: str, words: Collection[str], device: str) -> "SecondLm":
    """`words` are those of the graph."""
    if is_pretrained(name):
        from asrdnn.nnet.causal_lm import CausalLm

        return CausalLm(locate(name), TOKENIZER, device)
    from asrdnn.lm.hashed import HashedNGram

    lm = HashedNGram(Path(name))
    if (shared := sum(word in lm for word in words)) < _LEAST_SHARED * len(words):
        raise AsrdnnError(
            f"{name} has only {shared} of the graph's {len(words)} words: give decode.rescore_lm "
            "a model over words that are spelled alike"
        )
    return lm
