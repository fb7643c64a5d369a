"""A recording of any length, from a path or an array, as pieces that are cut where it is quiet."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from soundfile import SoundFile

from asrdnn.arrays import Floats
from asrdnn.corpus.audio import (
    Audio,
    check_duration,
    check_rate,
    open_audio,
    read_audio,
    to_model_form,
)
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import SAMPLE_RATE

AudioSource: TypeAlias = str | os.PathLike[str] | NDArray[Any]

PIECE_SECONDS = 60
_SEARCH_SECONDS = 10
_QUIET_SECONDS = 0.2
_MOST_CHANNELS = 64


def _as_floats(array: NDArray[Any], rate: int) -> Floats:
    check_rate(rate, "the array")
    shaped = array[:, None] if array.ndim == 1 else array
    if (
        shaped.ndim != 2
        or not shaped.size
        or shaped.shape[1] > _MOST_CHANNELS
        or array.dtype.kind not in "fi"
    ):
        raise AsrdnnError(
            f"expected floats or signed integers of shape (samples,) or (samples, channels), "
            f"not {array.dtype} of shape {array.shape}"
        )
    floats = shaped.astype(np.float32)
    if array.dtype.kind == "i":
        return floats / np.float32(np.iinfo(array.dtype).max + 1)
    if np.abs(floats).max() > 16:
        raise AsrdnnError("float samples must lie between -1 and 1: divide 16-bit values by 32768")
    return floats


def whole(audio: AudioSource, rate: int) -> Floats:
    if not isinstance(audio, np.ndarray):
        return read_audio(Audio(os.fspath(audio)))
    samples = _as_floats(audio, rate)
    check_duration(len(samples) / rate, "the array")
    return to_model_form(samples, rate, "the array")


def pieces(audio: AudioSource, rate: int) -> Iterator[tuple[float, Floats]]:
    """Each piece's start in seconds, and its samples. Up to a minute stays in one piece."""
    if isinstance(audio, np.ndarray):
        samples, size = _as_floats(audio, rate), PIECE_SECONDS * rate
        yield from _cut(
            (samples[at : at + size] for at in range(0, len(samples), size)), rate, "the array"
        )
        return
    with open_audio(os.fspath(audio)) as stream:
        yield from _cut(_blocks(stream), stream.samplerate, os.fspath(audio))


def _blocks(stream: SoundFile) -> Iterator[Floats]:
    while len(block := stream.read(PIECE_SECONDS * stream.samplerate, "float32", always_2d=True)):
        yield block


def _cut(blocks: Iterable[Floats], rate: int, name: str) -> Iterator[tuple[float, Floats]]:
    held, start, window = None, 0, int(_QUIET_SECONDS * rate)
    for block in blocks:
        if held is not None:
            count = int(_SEARCH_SECONDS / _QUIET_SECONDS)
            energies = np.square(held[-count * window :]).reshape(count, -1).sum(1)
            cut = len(held) - (count - int(energies.argmin())) * window + window // 2
            yield start / rate, to_model_form(held[:cut], rate, name)[: cut * SAMPLE_RATE // rate]
            start, block = start + cut, np.concatenate([held[cut:], block])
        held = block
    if held is not None:
        yield start / rate, to_model_form(held, rate, name)
