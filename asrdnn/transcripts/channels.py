"""Which channel, or which of the recordings that ELAN links, has each speaker's microphone."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asrdnn.arrays import Floats
from asrdnn.audio.reading import OPTIONAL_SUFFIXES, SUFFIXES, open_audio
from asrdnn.phones import is_pause
from asrdnn.transcripts.speech_tiers import Speech, plain
from asrdnn.transcripts.tiers import Document

_CLEARLY_LOUDER_DB = 3
_INTERVALS_HEARD = 40
_SECONDS_OF_EACH = 5


def speaker_channels(source: str, speakers: Sequence[Speech], channels: int) -> list[int | None]:
    """The channel, from 0, that is clearly the loudest while each one speaks; None to mix down.

    Where loudness does not tell, and there is a channel for each speaker, the order of the tiers
    does, as for the Montreal Forced Aligner.
    """
    if channels == 1 or len(speakers) == 1:
        return [None] * len(speakers)
    found = [_loudest(_levels(source, speech)) for speech in speakers]
    if len(speakers) != channels:
        return found
    free = iter(channel for channel in range(channels) if channel not in found)
    return [next(free) if channel is None else channel for channel in found]


def microphones(document: Document) -> list[Path]:
    """The different sound files that a document links and that lie beside it."""
    linked = [document.source.path.with_name(name) for name in document.media if name.strip(".")]
    sounds = [p for p in linked if p.suffix.lower() in SUFFIXES and p.is_file()]
    sounds = [p for p in sounds if p.suffix.lower() not in OPTIONAL_SUFFIXES]
    return list({path.stem: path for path in reversed(sounds)}.values())[::-1]


def heard_elsewhere(document: Document, speakers: Sequence[Speech]) -> dict[str, Path]:
    """Where each speaker has a file of their own, the files of those who are not on this one.

    A speaker's file has their name in its own, or is clearly the loudest, or else is the first.
    """
    files, own = microphones(document), document.source.audio.stem
    if len(files) < 2 or own not in (Path(name).stem for name in document.media):
        return {}

    def file_of(speech: Speech) -> Path:
        name = re.compile(rf"(?<![^\W\d_]){re.escape(plain(speech.speaker))}(?![^\W\d_])")
        if len(named := [path for path in files if name.search(plain(path.stem))]) == 1:
            return named[0]
        shifts = [document.media[path.name] - document.shift for path in files]
        levels = [_levels(str(p), speech, s).max(1) for p, s in zip(files, shifts, strict=True)]
        return files[_loudest(np.stack(levels, 1)) or 0]

    return {each.speaker: path for each in speakers if (path := file_of(each)).stem != own}


def _levels(source: str, speech: Speech, shift: float = 0) -> Floats:
    """(intervals, channels): the decibels during some of a speaker's intervals."""
    spoken = [each for each in speech.tiers[0].intervals if not is_pause(each.label, timed=True)]
    heard = spoken[:: len(spoken) // _INTERVALS_HEARD + 1]
    with open_audio(source) as stream:
        powers = np.zeros((max(len(heard), 1), stream.channels), np.float32)
        for at, (start, end, _) in enumerate(heard):
            stream.seek(min(max(0, int((start + shift) * stream.samplerate)), stream.frames))
            count = int(min(end - start, _SECONDS_OF_EACH) * stream.samplerate)
            if len(samples := stream.read(count, "float32", always_2d=True)):
                powers[at] = samples.var(0)
    return np.asarray(10 * np.log10(powers + 1e-12))


def _loudest(levels: Floats) -> int | None:
    level = np.median(levels - levels.max(1, keepdims=True), 0)
    *_, second, loudest = np.argsort(level)
    return int(loudest) if level[loudest] - level[second] >= _CLEARLY_LOUDER_DB else None
