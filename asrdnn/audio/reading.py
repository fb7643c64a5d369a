"""Audio in any form, as 16 kHz mono on the 16-bit scale."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.containers import SLACK_BYTES, UNKNOWN_BYTES
from asrdnn.audio.sources import opened, source_names, version
from asrdnn.errors import AsrdnnError

# Films and phones' originals lie in many a corpus: without a transcript they are passed over.
OPTIONAL_SUFFIXES = (
    *(".m4a", ".m4b", ".mka", ".webm", ".weba", ".aac", ".wma", ".amr", ".ac3", ".mp2", ".3gp"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv"),
    *(".flv", ".ogv"),
)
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
_MISSING_SECONDS = 0.02  # less than a frame of MP3
_INVERTED = -0.5  # a channel's correlation with the loudest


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
        return list(map(Path, source_names(self.source)))

    def under(self, folder: Path) -> "Audio":
        """With a relative path read from `folder`."""
        return self if self.is_pipe else replace(self, source=str(folder / self.source))


class Stream(soundfile.SoundFile):  # type: ignore[misc]
    notes: list[str]  # on tracks that were passed over, and on gaps

    @property
    def seconds(self) -> float:
        return float(self.frames / self.samplerate)

    def floats(self, count: int) -> Floats:
        """The next (count, channels), between -1 and 1."""
        if self.subtype != "PCM_16":
            return np.asarray(self.read(count, "float32", always_2d=True))
        # libsndfile takes three times as long to convert them.
        integers = self.read(count, "int16", always_2d=True)
        return np.asarray(np.multiply(integers, 1 / FULL_SCALE, dtype=np.float32))

    @property
    def is_cut_off(self) -> bool:
        """libsndfile reads what is left of uncompressed audio, and only logs the loss."""
        logged = r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)"
        sizes = re.findall(logged, self.extra_info)
        return any(int(held) + SLACK_BYTES < int(whole) < UNKNOWN_BYTES for whole, held in sizes)


@contextmanager
def open_audio(source: str, allow_pipe: bool = False) -> Iterator[Stream]:
    if re.search("[\ud800-\udfff]", source):
        raise AsrdnnError(f"{source}: the name is not UTF-8; rename it")
    try:
        with opened(source, allow_pipe) as (file, notes), Stream(file) as stream:
            stream.notes = notes
            check_rate(stream.samplerate, source)
            if not stream.frames:
                raise AsrdnnError(f"{source}: the audio is empty; replace or remove it")
            yield stream
    except (soundfile.LibsndfileError, TypeError) as error:
        raise AsrdnnError(
            f"{source}: not readable as audio ({getattr(error, 'error_string', error)}); "
            "copy it again, or save it as WAV or FLAC"
        ) from error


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
    stream: Stream, audio: Audio, seconds: float, allow_pipe: bool = False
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
    if at:  # GSM and some other telephone codecs cannot seek
        (stream.seek if stream.seekable() else stream.read)(at)
    size = round(seconds * stream.samplerate)
    for start in range(at, min(last, stream.frames), size):
        count = min(size, last - start, stream.frames - start)
        block = stream.floats(count)
        if len(block) < count - _MISSING_SECONDS * stream.samplerate:
            raise AsrdnnError(
                f"{audio.source}: damaged, since some of the {stream.seconds:.1f} s in its header "
                "cannot be decoded; copy it again, or save it as WAV or FLAC"
            )
        if floats:
            block /= scale
        yield block if audio.channel is None else block[:, [audio.channel]]


def _span(stream: Stream, audio: Audio) -> tuple[int, int]:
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
