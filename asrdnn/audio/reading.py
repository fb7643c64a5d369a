"""Audio in any form, as 16 kHz mono on the 16-bit scale."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio import decoding as containers
from asrdnn.audio.sources import opened, source_files, version
from asrdnn.errors import AsrdnnError

# Films and phones' originals lie in many a corpus: without a transcript they are passed over.
OPTIONAL_SUFFIXES = containers.SUFFIXES
# In order of preference, where one recording is there in several forms.
SUFFIXES = (
    *(".wav", ".wave", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64"),
    *(".rf64", ".opus", ".ogg", ".oga", ".mp3"),
    *OPTIONAL_SUFFIXES,
)
MAX_UTTERANCE_SECONDS = 1800
RATES = range(4_000, 384_001)
FULL_SCALE = 32_768
LOUDEST_FLOAT = 16  # a float sample above this is on the scale of some integer
_INVERTED = -0.5  # a channel's correlation with the loudest
_UNKNOWN_FRAMES = 2**63 - 1  # libsndfile's, for a header without a length
_UNKNOWN_BYTES = 0x7F00_0000  # a writer that cannot seek declares a size above this
_BYTES_OF_SLACK = 1024  # some writers count the header in


@dataclass(frozen=True)
class Audio:
    """From `start` to `end` seconds of a file, of `archive:offset`, or of `command |`."""

    source: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None  # from 0, as Kaldi counts; None mixes them all

    @property
    def is_pipe(self) -> bool:
        return self.source.endswith("|")

    def files(self) -> list[Path]:
        return source_files(self.source)

    def under(self, folder: Path) -> "Audio":
        """With a relative path read from `folder`."""
        return self if self.is_pipe else replace(self, source=str(folder / self.source))


class Header(NamedTuple):
    seconds: float
    rate: int
    channels: int


@contextmanager
def open_audio(source: str, allow_pipe: bool = False) -> Iterator[soundfile.SoundFile]:
    if re.search("[\ud800-\udfff]", source):
        raise AsrdnnError(f"{source}: the name is not UTF-8; rename it")
    try:
        with opened(source, allow_pipe) as file, soundfile.SoundFile(file) as stream:
            check_rate(stream.samplerate, source)
            if not stream.frames:
                raise AsrdnnError(f"{source}: the audio is empty; replace or remove it")
            if stream.frames == _UNKNOWN_FRAMES:
                raise AsrdnnError(f"{source}: its header gives no length; copy or encode it again")
            yield stream
    except (soundfile.LibsndfileError, TypeError) as error:
        raise AsrdnnError(f"{source}: {_why_unreadable(source, error)}") from error


def _why_unreadable(source: str, error: Exception) -> str:
    if Path(source).is_file():
        with Path(source).open("rb") as stream:
            header = stream.read(1024)
        if not header:
            return "the file is empty; replace or remove it"
        if header.startswith(b"NIST") and b"shorten" in header:
            return "shorten-compressed SPHERE; convert it with `sph2pipe -f wav`"
    return (
        f"not readable as audio ({getattr(error, 'error_string', error)}); save it as WAV or FLAC"
    )


def check_whole(stream: soundfile.SoundFile, name: str) -> None:
    """libsndfile reads what is left of a file that was cut off, and tells only its log."""
    sizes = re.findall(r"(?:data|SSND|Data Size) *: (\d+) \(should be (\d+)\)", stream.extra_info)
    if any(
        int(held) + _BYTES_OF_SLACK < int(declared) < _UNKNOWN_BYTES for declared, held in sizes
    ):
        raise AsrdnnError(f"{name}: cut off before the length in its header; copy it again")


def check_rate(rate: int, name: str) -> None:
    if rate not in RATES:
        raise AsrdnnError(f"{name}: a rate of {rate} Hz is outside {RATES[0]} to {RATES[-1]}")


def check_duration(seconds: float, name: str) -> None:
    if seconds > MAX_UTTERANCE_SECONDS:
        raise AsrdnnError(
            f"{name}: {seconds:.0f} s is past the limit of {MAX_UTTERANCE_SECONDS} s for one "
            "utterance; cut it into shorter ones"
        )


def mixed_down(samples: Floats) -> Floats:
    """A channel that was wired the wrong way round is turned back, or it would cancel another."""
    if samples.shape[1] == 1 or not len(samples):
        return samples[:, 0]
    centred = samples - samples.mean(0)
    products = centred.T @ centred
    spreads = np.sqrt(products.diagonal())
    inverted = products[spreads.argmax()] < _INVERTED * spreads * spreads.max()
    mono: Floats = (np.where(inverted, -samples, samples) if inverted.any() else samples).mean(1)
    return mono


def to_model_form(samples: Floats, rate: int, name: str) -> Floats:
    """`samples` is (samples, channels), between -1 and 1."""
    if not np.isfinite(samples).all():
        raise AsrdnnError(f"{name}: the audio holds NaN or infinite samples; export it again")
    mono = mixed_down(samples)
    if rate != SAMPLE_RATE:
        mono = soxr.resample(mono, rate, SAMPLE_RATE)
    return np.asarray(mono * FULL_SCALE)


@lru_cache(maxsize=1024)
def _float_scale(source: str, allow_pipe: bool, _version: Hashable) -> int:
    """Some programs store integers' values as floats. The loudest in the whole file shows it."""
    with open_audio(source, allow_pipe) as stream:
        peak = max(np.abs(block).max() for block in stream.blocks(1 << 20, dtype="float32"))
    if not peak > LOUDEST_FLOAT:
        return 1
    return next((2**bits for bits in (15, 23) if peak <= LOUDEST_FLOAT * 2**bits), 2**31)


def read_blocks(
    stream: soundfile.SoundFile, audio: Audio, seconds: float, allow_pipe: bool = False
) -> Iterator[Floats]:
    """(samples, channels) between -1 and 1, so many seconds at a time, from the opened `audio`."""
    if audio.channel is not None and not 0 <= audio.channel < stream.channels:
        raise AsrdnnError(
            f"{audio.source}: there is no channel {audio.channel}; "
            f"counted from 0, its last is {stream.channels - 1}"
        )
    floats = stream.subtype in ("FLOAT", "DOUBLE")
    scale = _float_scale(audio.source, allow_pipe, version(audio.source)) if floats else 1
    at, last = _span(stream, audio)
    if at:
        stream.seek(at)
    size = round(seconds * stream.samplerate)
    while at < last and len(block := stream.read(min(size, last - at), "float32", always_2d=True)):
        at += len(block)
        if floats:
            block /= scale
        yield block if audio.channel is None else block[:, [audio.channel]]


def _span(stream: soundfile.SoundFile, audio: Audio) -> tuple[int, int]:
    last = stream.frames if audio.end is None else round(audio.end * stream.samplerate)
    return min(round(audio.start * stream.samplerate), stream.frames), last


def read_audio(audio: Audio, allow_pipe: bool = False) -> Floats:
    with open_audio(audio.source, allow_pipe) as stream:
        first, last = _span(stream, audio)
        check_duration((last - first) / stream.samplerate, audio.source)
        blocks = read_blocks(stream, audio, MAX_UTTERANCE_SECONDS, allow_pipe)
        samples = next(blocks, np.zeros((0, 1), np.float32))
        return to_model_form(samples, stream.samplerate, audio.source)


def at_speed(samples: Floats, speed: float) -> Floats:
    """Played faster or slower, which moves the pitch too. A time t becomes t / speed."""
    if speed == 1:
        return samples
    return np.asarray(soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE))
