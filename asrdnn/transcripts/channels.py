"""Which channel of a recording has each speaker's microphone."""

from collections.abc import Sequence

import numpy as np

from asrdnn.audio.reading import open_audio
from asrdnn.phones import is_pause
from asrdnn.transcripts.speech_tiers import Speech

_CLEARLY_LOUDER_DB = 3
_INTERVALS_HEARD = 40
_SECONDS_OF_EACH = 5


def speaker_channels(source: str, speakers: Sequence[Speech]) -> list[int | None]:
    """The channel, from 0, that is clearly the loudest while each one speaks; None to mix down.

    Where loudness does not tell, and there is a channel for each speaker, the order of the tiers
    does, as for the Montreal Forced Aligner.
    """
    with open_audio(source) as stream:
        if stream.channels == 1 or len(speakers) == 1:
            return [None] * len(speakers)
        found: list[int | None] = []
        for speech in speakers:
            spoken = [e for e in speech.tiers[0].intervals if not is_pause(e.label, timed=True)]
            levels = []
            for start, end, _ in spoken[:: len(spoken) // _INTERVALS_HEARD + 1]:
                stream.seek(min(max(0, int(start * stream.samplerate)), stream.frames))
                count = int(min(end - start, _SECONDS_OF_EACH) * stream.samplerate)
                if len(samples := stream.read(count, "float32", always_2d=True)):
                    decibels = 10 * np.log10(samples.var(0) + 1e-12)
                    levels.append(decibels - decibels.max())
            level = np.median(levels, 0) if levels else np.zeros(stream.channels)
            *_, second, loudest = np.argsort(level)
            clear = level[loudest] - level[second] >= _CLEARLY_LOUDER_DB
            found.append(int(loudest) if clear else None)
        if len(speakers) != stream.channels:
            return found
    free = iter(channel for channel in range(len(speakers)) if channel not in found)
    return [next(free) if channel is None else channel for channel in found]
