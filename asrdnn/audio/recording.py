"""A recording of any length, from a file or an array, as pieces that are cut where it is quiet."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import (
    FULL_SCALE,
    LOUDEST_FLOAT,
    Audio,
    check_rate,
    open_audio,
    read_blocks,
    to_model_form,
)
from asrdnn.audio.sources import Streamed
from asrdnn.errors import AsrdnnError

STANDARD_INPUT = "-"
PIECE_SECONDS = 60
_SEARCH_SECONDS = 10
_QUIET_SECONDS = 0.2
_MOST_CHANNELS = 64
_CUT_OFF = "cut off before the length in its header, so its end is missing; copy it again"


class Piece(NamedTuple):
    raw: Floats  # (samples, channels), as it was recorded
    samples: Floats  # as a front end takes it


@dataclass(frozen=True)
class Recording:
    """A span of a file, or of `array`, in which case `audio.source` is only a name."""

    audio: Audio
    array: Floats | None = None
    rate: int = SAMPLE_RATE

    @classmethod
    def file(cls, path: str | os.PathLike[str]) -> "Recording":
        """`-` is standard input, which is read once however often it is asked for."""
        name = os.fspath(path)
        return cls(Audio(_standard_input(sys.stdin.buffer) if name == STANDARD_INPUT else name))

    @classmethod
    def of(cls, audio: "AudioSource", rate: float = SAMPLE_RATE) -> "Recording":
        """`rate` is that of bare samples. An open file is read from where it stands to its end."""
        if isinstance(audio, Recording):
            return audio
        if isinstance(audio, str | os.PathLike):
            return cls.file(audio)
        if isinstance(audio, bytes | bytearray):
            return cls(Audio(Streamed(io.BytesIO(audio), "the bytes")))
        if hasattr(audio, "read"):
            return cls(Audio(_rest_of(audio)))
        if not isinstance(rate, Real) or not float(rate).is_integer():
            raise AsrdnnError(f"rate={rate!r}: give a whole number of samples a second")
        check_rate(int(rate), "the array")
        return cls(Audio("the array"), _as_floats(_as_array(audio)), int(rate))

    @property
    def name(self) -> str:
        return self.audio.source

    def part(self, start: float, end: float | None, channel: int | None) -> "Recording":
        return replace(self, audio=Audio(self.name, start, end, channel))

    def shape(self) -> tuple[float, int]:
        """The seconds and channels of the whole recording."""
        if self.array is not None:
            return len(self.array) / self.rate, self.array.shape[1]
        with open_audio(self.name) as stream:
            return stream.seconds, stream.channels

    def is_cut_off(self) -> bool:
        with open_audio(self.name) as stream:
            return stream.is_cut_off

    def notes(self) -> list[str]:
        """What of a file is not heard."""
        if self.array is not None:
            return []
        with open_audio(self.name) as stream:
            return [_CUT_OFF] * stream.is_cut_off + stream.notes

    def pieces(self) -> Iterator[Piece]:
        """Up to a minute stays in one piece. There is at least one, which may be empty."""
        if self.array is not None:
            yield from _cut(self._blocks(self.array), self.rate, self.name)
            return
        with open_audio(self.name) as stream:
            blocks = read_blocks(stream, self.audio, PIECE_SECONDS)
            yield from _cut(blocks, stream.samplerate, self.name)

    def _blocks(self, array: Floats) -> Iterator[Floats]:
        start, end, channel = self.audio.start, self.audio.end, self.audio.channel
        array = array[round(start * self.rate) : None if end is None else round(end * self.rate)]
        size = PIECE_SECONDS * self.rate
        for at in range(0, len(array), size):
            yield array[at : at + size] if channel is None else array[at : at + size, [channel]]


# Bytes and open files hold what an audio file holds. Arrays, lists and tensors hold samples.
AudioSource: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | ArrayLike | Recording


@lru_cache(maxsize=1)
def _standard_input(stream: IO[bytes]) -> Streamed:
    if stream.isatty():
        raise AsrdnnError("standard input is a terminal: pipe a recording in, or name its file")
    return Streamed(stream, "standard input")


def _rest_of(file: Any) -> Streamed:
    name = file.name if isinstance(getattr(file, "name", None), str) else "the open file"
    try:
        return Streamed(file, name)
    except (TypeError, ValueError) as error:
        raise AsrdnnError(f"{name}: give a file that is open for reading bytes, as 'rb'") from error


def _as_array(audio: Any) -> NDArray[Any]:
    if hasattr(audio, "detach"):  # a tensor, which may be on a card or in bfloat16
        array = np.asarray((audio.float() if audio.is_floating_point() else audio).detach().cpu())
        # torchaudio puts the channels first.
        return array.T if array.ndim == 2 and len(array) < array.shape[1] else array
    try:
        return np.asarray(audio)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AsrdnnError(f"expected a path or an array of samples: {error}") from error


def _as_floats(array: NDArray[Any]) -> Floats:
    shaped = array[:, None] if array.ndim == 1 else array
    if (
        shaped.ndim != 2
        or not shaped.size
        or shaped.shape[1] > _MOST_CHANNELS
        or array.dtype.kind not in "fi"
    ):
        raise AsrdnnError(
            f"expected a path, or floats or signed integers of shape (samples,) or "
            f"(samples, channels), not {array.dtype} of shape {array.shape}"
        )
    floats = shaped.astype(np.float32)
    peak = np.abs(floats).max()
    if array.dtype.kind == "i":
        # A list of 16-bit values becomes an array of 64-bit integers.
        widest = np.iinfo(array.dtype).max + 1
        floats /= min(next((each for each in (FULL_SCALE, 2**31) if peak <= each), widest), widest)
    elif peak > LOUDEST_FLOAT:
        raise AsrdnnError("float samples must lie between -1 and 1: divide 16-bit values by 32768")
    return floats


def _cut(blocks: Iterable[Floats], rate: int, name: str) -> Iterator[Piece]:
    held, window = np.zeros((0, 1), np.float32), int(_QUIET_SECONDS * rate)
    read = given = 0
    for block in blocks:
        if len(held):
            count = int(_SEARCH_SECONDS / _QUIET_SECONDS)
            energies = np.square(held[-count * window :]).reshape(count, -1).sum(1)
            cut = len(held) - (count - int(energies.argmin())) * window + window // 2
            read += cut
            samples = to_model_form(held[:cut], rate, name)[: read * SAMPLE_RATE // rate - given]
            given += len(samples)
            yield Piece(held[:cut], samples)
            block = np.concatenate([held[cut:], block])
        held = block
    yield Piece(held, to_model_form(held, rate, name))
