"""An utterance with its length, its text and its times, and cutting a recording into such."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from asrdnn.audio.reading import Audio, Header, check_duration
from asrdnn.corpus.faults import Faults
from asrdnn.corpus.listing import Utterance
from asrdnn.settings import DataSettings
from asrdnn.transcripts.channels import speaker_channels
from asrdnn.transcripts.ids import as_id
from asrdnn.transcripts.speech_tiers import Speech
from asrdnn.transcripts.stretches import stretches
from asrdnn.transcripts.tiers import Interval

SEGMENT_OVERHANG_SECONDS = 0.5  # as Kaldi's extract-segments allows
SHORT_AUDIO = "recordings that end before their labels"


@dataclass(frozen=True)
class Opened(Utterance):
    """An utterance whose files have been read. Times count from its start."""

    seconds: float = 0.0
    text: str = ""  # in words, or in phones that have no times
    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()


def as_opened(each: Utterance, text: str = "") -> Opened:
    return Opened(**vars(each), text=text)


def measured(each: Opened, header: Header, faults: Faults) -> Iterator[Opened]:
    """The utterance with its length, unless the recording does not hold it."""
    audio = each.audio
    end = header.seconds if audio.end is None else audio.end
    if end > header.seconds + SEGMENT_OVERHANG_SECONDS or audio.start >= header.seconds:
        faults.add(
            SHORT_AUDIO,
            f"{audio.source}: cut off at {header.seconds:.2f} s, before {each.id} ends at "
            f"{end:.2f} s; copy it again, or correct the times",
        )
    elif audio.channel is not None and audio.channel >= header.channels:
        faults.add(
            "segments in a channel that is not there",
            f"{audio.source}: {each.id} is in channel {audio.channel}, but counted from 0 the last "
            f"is {header.channels - 1}; correct the segment",
        )
    else:
        with faults.noting("utterances that are too long"):
            check_duration(end - audio.start, audio.source)
            yield replace(each, seconds=min(end, header.seconds) - audio.start)


def cut_up(
    each: Utterance,
    speeches: Sequence[Speech],
    header: Header,
    settings: DataSettings,
    faults: Faults,
) -> Iterator[Opened]:
    source, alone = each.audio.source, len(speeches) == 1
    channels = [None] if alone or header.channels == 1 else speaker_channels(source, speeches)
    for speech, channel in zip(speeches, channels * len(speeches), strict=False):
        base = as_opened(each)
        if speaker := as_id(speech.speaker):
            key = f"{speaker}-{re.sub(f'^{re.escape(speaker)}-', '', each.id)}"
            base = replace(base, id=key, speaker=speaker, anonymous=False)
        taken = Counter[str]()
        for start, end, text, words, phones in stretches(
            speech, header.seconds, alone, settings.silences
        ):
            key, audio = base.id, Audio(source, channel=channel)
            if (start, end) != (0, header.seconds):
                key += f"-{round(1000 * max(start, 0)):08}"
                audio = Audio(source, round(max(start, 0), 7), round(end, 7), channel)
            taken[key] += 1  # labels in Audacity may start together
            key += f"-{taken[key]}" * (taken[key] > 1)
            cut = replace(base, id=key, audio=audio, text=text, words=words, phones=phones)
            yield from measured(cut, header, faults)
