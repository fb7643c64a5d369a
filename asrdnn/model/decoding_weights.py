"""`decoding.json`: the weights that were tuned to decode with a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from asrdnn.atomic import DamagedFile
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import DECODING
from asrdnn.model.description import read_tuning
from asrdnn.search.phone_decoder import UNTUNED, DecodingWeights


def phone_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    return TypeAdapter(DecodingWeights).validate_python(stored) if stored else UNTUNED


def word_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    """From what tuning stored. Until words are tuned, the phones' weights give a guess."""
    if "words" in stored:
        return TypeAdapter(DecodingWeights).validate_python(stored["words"])
    phones = phone_weights(stored)
    return DecodingWeights(2 + 1.1 * phones.lm_weight, 0, max(phones.prior_scale, 0.5))


def load_weights(folder: Path, path: Path | None = None) -> DecodingWeights:
    """The model's own, or those in `path`."""
    path = path or folder / DECODING
    if not (stored := read_tuning(path, folder)):
        raise AsrdnnError(
            f"{path.parent}: no decoding weights were tuned for this model; run stage 6"
        )
    try:
        return phone_weights(stored)
    except ValueError as error:
        raise DamagedFile(path) from error
