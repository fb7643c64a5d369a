"""What was learned from a large lexicon, kept in the user's cache folder for the next command."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from asrdnn.atomic import write_bytes
from asrdnn.layout import cache_folder
from asrdnn.lexicon.graphones import GraphoneModel
from asrdnn.lexicon.ngrams import Ngrams

LARGE = 60_000  # pronunciations; fewer are learned in about a second
_KEPT = 3
_METHOD = "1"  # changes when the same lexicon would give another model


def learned_once(words: Sequence[str], pronunciations: Sequence[Sequence[str]]) -> GraphoneModel:
    if len(words) < LARGE:
        return GraphoneModel.learn(words, pronunciations)
    content = "\n".join([_METHOD, *words, *map(" ".join, pronunciations)])
    path = cache_folder("guesses") / hashlib.sha256(content.encode()).hexdigest()
    with suppress(OSError, SafetensorError):
        return _load(path)
    model = GraphoneModel.learn(words, pronunciations)
    with suppress(OSError):  # a cache that cannot be written costs only time
        write_bytes(path, save(model.ngrams.arrays(), {"graphones": json.dumps(model.graphones)}))
        for old in sorted(path.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
            old.unlink()
    return model


def _load(path: Path) -> GraphoneModel:
    with safe_open(path, "numpy") as stored:
        ngrams = Ngrams.from_arrays({name: stored.get_tensor(name) for name in stored.keys()})  # noqa: SIM118
        return GraphoneModel(json.loads(stored.metadata()["graphones"]), ngrams)
