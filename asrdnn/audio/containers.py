"""Whether a file's header tells the truth, and where files that were joined begin.

libsndfile believes a header, and so finds a length or a segment without decoding. It is given
only the files whose header accounts for all their bytes.
"""

import io
import mmap
import os
import re
import struct
from itertools import pairwise
from typing import IO, Any

import soundfile

from asrdnn.errors import AsrdnnError

SLACK_BYTES = 1024  # for padding and short tags, and for writers that count the header in
UNKNOWN_BYTES = 0x7F00_0000  # a writer that cannot seek declares a size above this
_SHORTEST_FILE = 128  # the first pages of an Ogg film's tracks lie closer together than this
_ID3 = rb"ID3[\2-\4]\0[\0\x10\x40\x80][\0-\x7f]{4}"
_SIGNATURES = (
    rb"RIFF[\0-\xff]{4}WAVE",
    rb"RF64\xff{4}WAVE",
    rb"riff\.\x91\xcf\x11",  # W64
    rb"caff\0\x01\0\0desc",
    rb"FORM[\0-\xff]{4}AIF[FC]",
    rb"fLaC[\0\x80]\0\0\x22",
    rb"OggS\0\x02\0{8}",
    rb"\0\0\0[\x10-\x40]ftyp",
    rb"\x1aE\xdf\xa3[\0-\xff]{1,40}(?:webm|matroska)",
    rb"0&\xb2u\x8ef\xcf\x11",  # WMA
    rb"#!AMR(?:-WB)?\n",
)
# By a word among a sound file's first bytes, what marks its start. FLAC may also lie inside Ogg.
_SOUND_FILES = {
    b"WAVE": rb"RIFF[\0-\xff]{4}WAVEfmt ",
    b"OggS": rb"OggS\0\x02\0{8}",
    b"fLaC": rb"fLaC(?<!FLAC....fLaC)[\0\x80]\0\0\x22",
    b"ftypM4A": rb"ftypM4A ",
    b"Xing": rb"Xing\0\0\0\x0f",
    b"Info": rb"Info\0\0\0\x0f",
}
_OGG_PAGE = struct.Struct("<4sxBq4xI4xB")  # signature, flags, granule, number, segments
_LAST_OGG_PAGE = 4


class Bytes(io.RawIOBase):
    """Some bytes of a file, as a file with a position of its own."""

    def __init__(self, file: IO[bytes], start: int = 0, size: int | None = None) -> None:
        self.file, self.start, self._position = file, start, 0
        self.size = file.seek(0, os.SEEK_END) if size is None else size

    def part(self, start: int = 0, end: int | None = None) -> "Bytes":
        return Bytes(self.file, self.start + start, (self.size if end is None else end) - start)

    def at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        return os.pread(self.file.fileno(), count, self.start + offset) if count > 0 else b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        read = self.at(self._position, len(buffer))
        buffer[: len(read)] = read
        self._position += len(read)
        return len(read)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self.size)[whence] + offset)
        return self._position


def cut_off(name: str) -> AsrdnnError:
    return AsrdnnError(f"{name}: cut off before the length in its header; copy it again")


def joined_files(data: Bytes) -> list[Bytes]:
    """The files that `cat` made this one of. Usually that is the file alone."""
    head = data.at(0, 64)
    own = _ID3 if _is_mpeg(head) else next((s for s in _SIGNATURES if re.match(s, head)), None)
    if own is None:
        return [data.part()]
    with mmap.mmap(data.file.fileno(), 0, access=mmap.ACCESS_READ) as view:
        matches = re.compile(own).finditer(view, data.start, data.start + data.size)
        found = [match.start() - data.start for match in matches]
    starts, body = [0], 0
    for start in found:
        follows_sound = start - body > _SHORTEST_FILE
        body = max(body, start + _tag_size(data.at(start, 10)))
        if follows_sound and data.size - body > _SHORTEST_FILE:
            starts.append(start)
    return [data.part(start, end) for start, end in pairwise([*starts, data.size])]


def refuse_mixed_formats(data: Bytes, name: str) -> None:
    """FFmpeg would stop at the end of the first file, or hear the second as noise."""
    head = data.at(0, 12)
    if not any(word in head for word in _SOUND_FILES):
        return
    with mmap.mmap(data.file.fileno(), 0, access=mmap.ACCESS_READ) as view:
        span = data.start + SLACK_BYTES, data.start + data.size
        for word, start in _SOUND_FILES.items():
            if word not in head and re.compile(start).search(view, *span):
                raise AsrdnnError(
                    f"{name}: files of different formats were joined; give them one by one, or "
                    "convert them to one format first"
                )


def has_true_header(data: Bytes, name: str) -> bool:
    """Whether libsndfile reads all of it. A file that has clearly lost its end is refused."""
    head = data.at(0, SLACK_BYTES)
    if not head:
        raise AsrdnnError(f"{name}: the file is empty; replace or remove it")
    if head.startswith(b"NIST") and b"shorten" in head:
        raise AsrdnnError(f"{name}: shorten-compressed SPHERE; convert it with `sph2pipe -f wav`")
    if head[8:12] == b"AVI " and data.size < int.from_bytes(head[4:8], "little") < UNKNOWN_BYTES:
        raise cut_off(name)
    if head.startswith(b"OggS"):
        return _is_one_ogg_stream(data, name) and head[28:35] in (b"OpusHea", b"\1vorbis")
    if _is_mpeg(head):
        beyond = bytes_beyond_mp3_header(data)
        if beyond is None or abs(beyond) > SLACK_BYTES:
            return False
    try:
        with soundfile.SoundFile(file := data.part()) as stream:
            if stream.format in ("FLAC", "MP3"):
                stream.seek(stream.frames - 1)
                ends = len(stream.read(1)) and data.size - file.tell() < SLACK_BYTES
                return bool(ends) and len(joined_files(data)) == 1
            if stream.format == "NIST":
                _check_sphere(stream, head, name)
            if stream.format == "W64":  # libsndfile reads on to the end of the file
                return len(joined_files(data)) == 1
            compressed = stream.subtype.startswith(("ALAC", "MPEG"))
            return not compressed and _samples_end_as_declared(stream, file, name)
    except soundfile.LibsndfileError:
        return False


def bytes_beyond_mp3_header(data: Bytes) -> int | None:
    """Negative if the file is shorter than its Xing header says, and None if it has none."""
    start = _tag_size(data.at(0, 10))
    found = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)", data.at(start, 56))
    return data.size - start - int.from_bytes(found[1]) if found else None


def _is_mpeg(head: bytes) -> bool:
    """MP3 or bare AAC, which is a row of frames with perhaps a tag before them."""
    return head.startswith((b"ID3", b"\xff"))


def _tag_size(head: bytes) -> int:
    """An ID3 tag gives it in seven bits of each of four bytes."""
    if not re.match(_ID3, head):
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))


def _is_one_ogg_stream(data: Bytes, name: str) -> bool:
    """With every page in order, from the first to one that is marked as the last."""
    offset = pages = reached = flags = 0
    in_order = True
    while (page := data.at(offset, _OGG_PAGE.size + 255)).startswith(b"OggS"):
        _, flags, granule, number, segments = _OGG_PAGE.unpack_from(page.ljust(_OGG_PAGE.size))
        offset += _OGG_PAGE.size + segments + sum(page[_OGG_PAGE.size :][:segments])
        in_order &= number == pages and (granule >= reached or granule == -1)
        pages, reached = pages + 1, max(reached, granule)
    if offset > data.size:
        raise AsrdnnError(f"{name}: cut off in the middle of an Ogg page; copy it again")
    return in_order and offset == data.size and bool(flags & _LAST_OGG_PAGE)


def _check_sphere(stream: soundfile.SoundFile, head: bytes, name: str) -> None:
    """libsndfile ignores the count of samples. Some writers count those of every channel."""
    count = re.search(rb"sample_count -i (\d+)", head)
    declared = int(count[1]) if count else 0
    if 0 < stream.frames < declared - SLACK_BYTES and declared != stream.frames * stream.channels:
        raise cut_off(name)


def _samples_end_as_declared(stream: soundfile.SoundFile, file: Bytes, name: str) -> bool:
    """A recorder that is stopped by force leaves more samples than its header counts."""
    if not stream.seekable():
        return True
    stream.seek(stream.frames)
    rest, following = file.size - file.tell(), file.at(file.tell(), 32)
    if rest < SLACK_BYTES:
        return True
    if re.match(rb"\0{0,7}(?:RIFF|RF64|caff|FORM|fLaC|OggS)", following):
        return False
    if 0 < _tag_size(following) < rest - SLACK_BYTES:  # an MP3 follows
        return False
    if chunk := re.match(rb"(?s)\0{0,7}?(?:ID3|APETAGEX|[ -~]{4}(....))", following):
        size = int.from_bytes(chunk[1] or b"", "big" if stream.format == "AIFF" else "little")
        if size <= rest or stream.format == "CAF":  # whose sizes are written otherwise
            return True
    if stream.frames and stream.format not in ("WAV", "WAVEX", "RF64"):
        raise AsrdnnError(
            f"{name}: its header counts {stream.frames / stream.samplerate:.1f} s, but the file "
            "holds more; export it again from the program that recorded it"
        )
    return False
