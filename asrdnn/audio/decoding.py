"""What phones, browsers and cameras record, which FFmpeg decodes and soundfile does not."""

import re
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from asrdnn.errors import AsrdnnError

SUFFIXES = (".m4a", ".webm", ".weba", ".aac", ".wma", ".amr", ".3gp", ".mp4", ".mov", ".mkv")
# By content, since a web page often saves a browser's WebM under the name .wav.
_SIGNATURE = re.compile(rb"(?s)....ftyp|\x1aE\xdf\xa3|0&\xb2u|#!AMR|\xff[\xf0\xf1\xf8\xf9]")
_FORMATS = "mov,matroska,asf,amr,aac"  # and no playlist, which would make FFmpeg open other files
_GAP_SECONDS = (0.1, 3600)  # a shorter gap is only a jitter of the clock
_MISSING_SECONDS = 1


def is_container(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(_SIGNATURE.match(stream.read(8))) or path.suffix.lower() == ".aac"


def decode(path: Path, out: IO[bytes]) -> None:
    """Write the first sound track as float WAV. A gap in it becomes silence, to keep its times."""
    import av  # here, because it is slow to import and seldom needed

    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": _FORMATS}) as container,
        ):
            if (
                not container.streams.audio
                or not (track := container.streams.audio[0]).codec_context
            ):
                raise AsrdnnError(f"{path}: it has no sound track that can be read")
            rate, channels = track.rate, track.channels
            start = (container.start_time or 0) / av.time_base
            to_floats = av.AudioResampler("flt", track.layout, rate)
            with soundfile.SoundFile(out, "w", rate, channels, "FLOAT", format="RF64") as wave:
                for frame in container.decode(track):
                    gap = (frame.time or 0) - start - wave.frames / rate
                    if _GAP_SECONDS[0] < gap < _GAP_SECONDS[1]:
                        wave.write(np.zeros((round(gap * rate), channels), np.float32))
                    for floats in to_floats.resample(frame):
                        wave.write(floats.to_ndarray().reshape(-1, channels))
                seconds = wave.frames / rate
            # A bare stream's length is only an estimate, and a film may outlast its sound.
            exact = len(container.streams) == 1 and container.format.name not in ("aac", "amr")
            declared = (container.duration or 0) / av.time_base - start if exact else 0
    except (av.FFmpegError, ValueError, soundfile.LibsndfileError) as error:
        raise AsrdnnError(
            f"{path}: not readable as audio ({getattr(error, 'strerror', error)}); "
            "copy it again, or save it as WAV or FLAC"
        ) from error
    if seconds < declared - _MISSING_SECONDS:
        raise AsrdnnError(f"{path}: cut off at {seconds:.1f} s of {declared:.1f} s; copy it again")
