"""Films, and all audio whose header does not give its true length, decoded by FFmpeg."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import IO, NamedTuple

import av
import numpy as np
import soundfile
from av.container import InputContainer
from av.stream import Disposition

from asrdnn.audio.containers import (
    SLACK_BYTES,
    Bytes,
    bytes_beyond_mp3_header,
    joined_files,
    refuse_mixed_formats,
)
from asrdnn.errors import AsrdnnError
from asrdnn.progress import counted

# No playlist is among them, since that would make FFmpeg open other files.
_FORMATS = "aac,ac3,aiff,amr,asf,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav"
_UNTIMED = ("aac", "ac3", "amr", "eac3", "mp3")  # FFmpeg makes up their time stamps
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_JITTER_SECONDS = 0.03  # of a clock; a longer step in the time stamps is a gap
_LONGEST_GAP = {"mpeg": 10, "mpegts": 10}  # seconds; after a longer step the clock was set anew
_MISSING_SECONDS = 0.25  # a declared length may count the encoder's padding
_LONGEST_FRAME_BYTES = 8192
_CURE = "copy it again, or save it as WAV or FLAC"


class _Form(NamedTuple):
    rate: int
    channels: int
    layout: str


def decode(data: Bytes, name: str, out: IO[bytes]) -> list[str]:
    """Write float WAV. If the rate or the channels change on the way, it has the most of each.

    Returns notes on what was passed over, or is missing.
    """
    refuse_mixed_formats(data, name)
    decoder = _Decoder(data, name)
    try:
        forms = _write(decoder.frames(), out)
        if not forms:
            raise AsrdnnError(f"{name}: the audio is empty; replace or remove it")
        widest = max(forms, key=lambda form: form.channels)._replace(rate=max(forms).rate)
        if widest != forms[0]:
            out.truncate(out.seek(0))
            _write(_Decoder(data, name).frames(), out, widest)
    except (av.FFmpegError, ValueError, soundfile.LibsndfileError) as error:
        cause = getattr(error, "strerror", error)
        raise AsrdnnError(f"{name}: not readable as audio ({cause}); {_CURE}") from error
    return list(decoder.notes())


def _form(timed: tuple[float, av.AudioFrame]) -> _Form:
    _, frame = timed
    return _Form(frame.rate, frame.layout.nb_channels, frame.layout.name)


def _write(
    frames: Iterator[tuple[float, av.AudioFrame]], out: IO[bytes], form: _Form | None = None
) -> list[_Form]:
    """In `form`, or else in that of the first frame. Returns the forms that were met."""
    if (first := next(frames, None)) is None:
        return []
    (rate, channels, layout), forms = form or _form(first), []
    with soundfile.SoundFile(out, "w", rate, channels, "FLOAT", format="RF64") as wave:
        for own, alike in groupby(chain([first], frames), _form):
            forms.append(own)
            resampler = av.AudioResampler("flt", layout, rate)
            for silence, frame in chain(alike, [(0, None)]):
                for left in range(round(silence * rate), 0, -rate):
                    wave.write(np.zeros((min(left, rate), channels), np.float32))
                for floats in resampler.resample(frame):
                    wave.write(floats.to_ndarray().reshape(-1, channels))
    return forms


class _Decoder:
    def __init__(self, data: Bytes, name: str) -> None:
        self.data, self.name = data, name
        self._seconds = 0.0  # given out so far
        self._gaps: list[tuple[float, float]] = []  # the start and length of each
        self._choice, self._bad_packets = "", 0

    def frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds of silence that keep it at its time."""
        files = joined_files(self.data)
        # A lone WAV file is here because its samples go on past the size in its header.
        options = {"format_whitelist": _FORMATS, "ignore_length": str(int(len(files) == 1))}
        for file in files:
            with av.open(
                file, "r", container_options=options, metadata_errors="replace"
            ) as container:
                track = self._track(container)
                yield from self._timed(container, track, self._decoded(container, track, file))

    def notes(self) -> Iterator[str]:
        if self._choice:
            yield self._choice
        if self._bad_packets:
            yield f"damaged, so that {counted(self._bad_packets, 'packet')} cannot be heard"
        if self._gaps:
            yield (
                f"{sum(length for _, length in self._gaps):.2f} s are missing, in "
                f"{counted(len(self._gaps), 'gap')} from {self._gaps[0][0]:.2f} s on; "
                "they are heard as silence, which keeps the times right"
            )

    def _track(self, container: InputContainer) -> av.AudioStream:
        """The one that a player plays: the first that is marked as default, or else the first."""
        tracks = container.streams.audio
        track = max(tracks, key=lambda each: Disposition.default in each.disposition, default=None)
        if track is None or not track.codec_context:
            raise AsrdnnError(f"{self.name}: it has no sound track that can be read")
        names = [
            f"track {number}" + f" ({each.language})" * (each.language not in (None, "und"))
            for number, each in enumerate(tracks, 1)
        ]
        heard = names.pop(tracks.index(track))
        if names:
            self._choice = (
                f"sound {heard} is heard, as in a player, and not {' or '.join(names)}; "
                "to use another, save it as a file of its own"
            )
        return track

    def _timed(
        self, container: InputContainer, track: av.AudioStream, frames: Iterator[av.AudioFrame]
    ) -> Iterator[tuple[float, av.AudioFrame]]:
        """Times count from the start of the film, which is that of its earliest track."""
        starts = [
            max(0.0, float(each.start_time * each.time_base))
            for each in (*container.streams.video, *container.streams.audio)
            if each is not track and each.start_time is not None and each.time_base
            if Disposition.attached_pic not in each.disposition
        ]
        longest, due = _LONGEST_GAP.get(container.format.name, 3600), None
        for frame in frames:
            time = frame.time
            if time is None or container.format.name in _UNTIMED:
                time = due or 0.0
            if due is None:
                due, silence = time, time - min([time, *starts])
            elif _JITTER_SECONDS < time - due < longest:
                due, silence = time, time - due
                self._gaps.append((self._seconds, silence))
            else:
                due, silence = due if abs(time - due) < 1 else time, 0.0
            due += frame.samples / frame.rate
            self._seconds += silence + frame.samples / frame.rate
            frame.pts = None  # the resampler is not to mend the times again
            yield silence, frame

    def _decoded(
        self, container: InputContainer, track: av.AudioStream, file: Bytes
    ) -> Iterator[av.AudioFrame]:
        kind, reached, begun, tagged, lost = container.format.name, 0.0, False, False, 0
        for packet in container.demux():
            own = packet.stream.index == track.index
            if packet.pts is not None and packet.time_base and (own or "matroska" in kind):
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if not own:
                continue
            try:
                frames = track.codec_context.decode(packet)
                # The MP3 decoder passes over a stretch of zeros with no error.
                bad = kind == "mp3" and bytes(packet).startswith(bytes(SLACK_BYTES))
            except av.FFmpegError:
                frames, bad = [], True
                tagged |= bytes(packet).startswith(_TAGS)
            # A stream that was captured may begin and end with half a frame.
            if bad and begun and not tagged:
                lost += packet.size
                self._bad_packets += kind not in _UNTIMED
            # With no time stamps, nothing tells how much is missing.
            if kind in _UNTIMED and lost > (0 if frames else _LONGEST_FRAME_BYTES):
                raise AsrdnnError(f"{self.name}: damaged at {self._seconds:.1f} s; {_CURE}")
            begun |= bool(frames)
            for frame in frames:
                frame.time_base = track.time_base
                yield frame
        if reached < _declared_seconds(container, track, file):
            raise AsrdnnError(
                f"{self.name}: cut off at {self._seconds:.1f} s, before the length in its header; "
                "copy it again"
            )


def _declared_seconds(container: InputContainer, track: av.AudioStream, file: Bytes) -> float:
    """The least that a whole file reaches, or 0 where FFmpeg has only estimated its length."""
    kind = container.format.name.partition(",")[0]
    if kind == "matroska" and not all(each.duration for each in container.streams):
        last_picture = 1 if container.streams.video else 0  # it may have no length of its own
        return (container.duration or 0) / av.time_base - _MISSING_SECONDS - last_picture
    if kind == "caf" and track.codec_context.name.startswith("pcm"):
        return track.frames / track.rate - _MISSING_SECONDS
    beyond = bytes_beyond_mp3_header(file) if kind == "mp3" else None
    counted_mp3 = beyond is not None and beyond < SLACK_BYTES
    if (counted_mp3 or kind in ("mov", "flac", "caf")) and track.duration and track.time_base:
        return float(track.duration * track.time_base) - _MISSING_SECONDS
    return 0
