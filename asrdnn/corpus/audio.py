"""Audio in any form that soundfile reads, as 16 kHz mono on the 16-bit scale."""

import io
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import SAMPLE_RATE

UNREADABLE_SUFFIXES = (".m4a", ".aac", ".wma", ".amr")  # to be refused, and not passed over
# In order of preference, where one recording is there in several forms.
SUFFIXES = (
    *(".wav", ".wave", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64"),
    *(".rf64", ".opus", ".ogg", ".oga", ".mp3"),
    *UNREADABLE_SUFFIXES,
)
MAX_UTTERANCE_SECONDS = 1800
RATES = range(4_000, 384_001)
FULL_SCALE = 32_768
_UNKNOWN_FRAMES = 2**63 - 1  # libsndfile's, for a header without a length
_UNKNOWN_BYTES = 0x7F00_0000  # a writer that cannot seek declares a size above this
_BYTES_OF_SLACK = 1024  # some writers count the header in


@dataclass(frozen=True)
class Audio:
    """A file, or a command that prints one (it ends in `|`), from `start` to `end` seconds."""

    source: str
    start: float = 0.0
    end: float | None = None

    @property
    def is_pipe(self) -> bool:
        return self.source.endswith("|")

    def files(self) -> list[Path]:
        """Of a command, those that it names by absolute paths."""
        if not self.is_pipe:
            return [Path(self.source)]
        try:
            words = shlex.split(self.source[:-1])
        except ValueError:
            return []  # running it will say what is wrong
        return [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]

    def under(self, folder: Path) -> "Audio":
        """With a relative path read from `folder`."""
        return self if self.is_pipe else replace(self, source=str(folder / self.source))


class Header(NamedTuple):
    seconds: float
    rate: int
    channels: int


def _run_pipe(source: str) -> io.BytesIO:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", source[:-1]], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise AsrdnnError(f"`{source}` failed with status {done.returncode}: {said}")
    return io.BytesIO(done.stdout)


@contextmanager
def open_audio(source: str, allow_pipe: bool = False) -> Iterator[soundfile.SoundFile]:
    piped = allow_pipe and source.endswith("|")
    if not piped and not Path(source).is_file():
        raise AsrdnnError(f"{source}: no such audio file")
    if re.search("[\ud800-\udfff]", source):
        raise AsrdnnError(f"{source}: the name is not UTF-8; rename it")
    try:
        with soundfile.SoundFile(_run_pipe(source) if piped else source) as stream:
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


def to_model_form(samples: Floats, rate: int, name: str) -> Floats:
    """`samples` is (samples, channels), between -1 and 1."""
    if not np.isfinite(samples).all():
        raise AsrdnnError(f"{name}: the audio holds NaN or infinite samples; export it again")
    mono = samples[:, 0] if samples.shape[1] == 1 else samples.mean(1)
    if rate != SAMPLE_RATE:
        mono = soxr.resample(mono, rate, SAMPLE_RATE)
    return np.asarray(mono * FULL_SCALE)


def read_audio(audio: Audio, allow_pipe: bool = False) -> Floats:
    with open_audio(audio.source, allow_pipe) as stream:
        rate = stream.samplerate
        first = min(round(audio.start * rate), stream.frames)
        last = stream.frames if audio.end is None else round(audio.end * rate)
        check_duration((last - first) / rate, audio.source)
        if first:
            stream.seek(first)
        return to_model_form(
            stream.read(last - first, "float32", always_2d=True), rate, audio.source
        )
