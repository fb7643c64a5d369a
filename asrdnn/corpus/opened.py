"""An utterance with its length, its text and its times, and cutting a recording into such."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import Audio, Header, check_duration, check_whole, open_audio
from asrdnn.corpus.listing import Faults, Listing, Utterance, recording_name
from asrdnn.corpus.timit import read_labels
from asrdnn.lexicon.text import is_blank
from asrdnn.progress import counted, log, progress
from asrdnn.settings import DataSettings
from asrdnn.transcripts.channels import speaker_channels
from asrdnn.transcripts.ids import as_id
from asrdnn.transcripts.labels import Labels, label_units, read_text_or_labels
from asrdnn.transcripts.speech_tiers import Speech, speech_tiers
from asrdnn.transcripts.stretches import stretches
from asrdnn.transcripts.tiers import TIER_SUFFIXES, Interval, Tier, read_tiers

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


LABEL_OVERHANG_SECONDS = 0.025
UNLABELLED_END_SECONDS = 0.25
_NAMES_SHOWN = 10


def open_corpus(
    listing: Listing,
    settings: DataSettings,
    faults: Faults,
    are_phones: Callable[[list[str]], bool],
) -> list[Opened]:
    """What is wrong goes to `faults`. `are_phones` judges the texts of label files."""
    faults.extend(listing.faults)
    header, headers = cache(_header), {}
    for each in progress(listing.utterances, "checking", "utt"):
        with faults.noting("recordings that cannot be read"):
            headers[each.audio.source] = header(each.audio.source)
    opened: list[Opened] = []
    labelled: list[tuple[Utterance, Labels]] = []
    tiered: list[Utterance] = []
    for each in progress(listing.utterances, "reading", "utt"):
        own, path = headers.get(each.audio.source), each.transcript
        if isinstance(path, Path) and path.suffix.lower() in TIER_SUFFIXES:
            tiered.append(each)
            continue
        with faults.noting("transcripts that cannot be read"):
            found = _read(path, listing.kind) if isinstance(path, Path) else path
            if isinstance(found, str) and is_blank(found):
                name = path if isinstance(path, Path) else each.id
                message = f"{name}: the transcript is empty; write it, or remove it"
                faults.add("empty transcripts", message)
            elif own and isinstance(found, str):
                opened += measured(as_opened(each, text=found), own, faults)
            elif own and isinstance(found, Labels):
                labelled.append((each, found))
    timit = listing.kind == "timit"
    as_phones = timit or bool(labelled and are_phones([labels.text for _, labels in labelled]))
    opened += _from_labels(labelled, headers, as_phones, timit, settings, faults)
    opened += open_tiered(tiered, headers, settings, faults)
    if not faults:
        _say_what_is_converted(opened, headers)
    return opened


def _header(source: str) -> Header:
    """Pipes were refused at listing unless the user allowed them."""
    with open_audio(source, allow_pipe=True) as stream:
        if not Audio(source).is_pipe:  # a command's header may be a guess
            check_whole(stream, source)
        return Header(stream.frames / stream.samplerate, stream.samplerate, stream.channels)


def _read(path: Path, kind: str) -> str | Labels:
    if kind != "timit":
        return read_text_or_labels(path)
    intervals = [Interval(*label) for label in read_labels(path)]
    return Labels(path, intervals, list(range(1, len(intervals) + 1)), whole_numbers=True)


def _from_labels(
    labelled: list[tuple[Utterance, Labels]],
    headers: dict[str, Header],
    as_phones: bool,
    timit: bool,
    settings: DataSettings,
    faults: Faults,
) -> Iterator[Opened]:
    units = label_units({own.path: (own, headers[each.audio.source]) for each, own in labelled})
    unfinished = []
    for each, labels in labelled:
        header, phones = headers[each.audio.source], as_phones and not labels.has_phrases
        if labels.whole_numbers and not phones:  # as in TIMIT's sentences, whose times say nothing
            yield from measured(as_opened(each, labels.text), header, faults)
            continue
        with faults.noting("transcripts that cannot be read"):
            tier = Tier("", labels.in_seconds(units[labels.path], may_overlap=not phones))
            end = max(one.end for one in tier.intervals)
            slack = LABEL_OVERHANG_SECONDS if timit else SEGMENT_OVERHANG_SECONDS
            if end > header.seconds + slack:
                faults.add(
                    SHORT_AUDIO,
                    f"{each.audio.source}: cut off at {header.seconds:.2f} s, before its labels "
                    f"end at {end:.2f} s; copy it again",
                )
            elif timit:
                whole = replace(as_opened(each), phones=tuple(tier.intervals))
                yield from measured(whole, header, faults)
            else:
                role = "phones" if phones else "text" if labels.has_phrases else "words"
                yield from cut_up(each, [Speech("", **{role: tier})], header, settings, faults)
            if phones and end < header.seconds - UNLABELLED_END_SECONDS:
                unfinished.append(str(labels.path))
    if unfinished:
        log.warning(
            f"warning: {counted(len(unfinished), 'label file')} may be cut off, ending well before "
            f"the audio: {', '.join(unfinished[:_NAMES_SHOWN])}"
        )


def _say_what_is_converted(opened: Sequence[Opened], headers: dict[str, Header]) -> None:
    rates = Counter(headers[each.audio.source].rate for each in opened)
    for rate, count in sorted(rates.items()):
        if rate != SAMPLE_RATE:
            log.info(
                f"{counted(count, 'utterance')} at {rate} Hz will be resampled to {SAMPLE_RATE} Hz"
            )
    several = [each for each in opened if headers[each.audio.source].channels > 1]
    if mixed := sum(each.audio.channel is None for each in several):
        log.info(f"{counted(mixed, 'utterance')} with several channels will be mixed down")
    if own := len(several) - mixed:
        log.info(f"{counted(own, 'utterance')} will be taken from the speaker's own channel")


_NAMES_SHOWN = 10


def open_tiered(
    recordings: Sequence[Utterance],
    headers: dict[str, Header],
    settings: DataSettings,
    faults: Faults,
) -> list[Opened]:
    tiered: list[tuple[Utterance, list[Speech]]] = []
    unused: set[str] = set()
    for each in progress(recordings, "reading", "file"):
        path, header, tiers = Path(each.transcript), headers.get(each.audio.source), None
        with faults.noting("transcripts that cannot be read"):
            tiers = read_tiers(path, Path(each.audio.source), header.seconds if header else None)
        if header and tiers is not None:
            with faults.noting("files whose speech is in no evident tier"):
                own = speech_tiers(
                    tiers, path, settings.tiers, settings.phone_tiers, header.channels
                )
                tiered.append((each, own))
                used = {tier.name for speech in own for tier in speech.tiers}
                unused |= {tier.name for tier in tiers if tier.intervals} - used
    if not faults:
        _say_which_tiers([speech for _, own in tiered for speech in own], unused)
    return [
        utterance
        for each, own in _with_likely_speakers(tiered)
        for utterance in cut_up(each, own, headers[each.audio.source], settings, faults)
    ]


def _with_likely_speakers(
    tiered: list[tuple[Utterance, list[Speech]]],
) -> Iterator[tuple[Utterance, list[Speech]]]:
    """A file's only tier is often named after its language or its file, and not its speaker."""
    named = {speech.speaker for _, speeches in tiered for speech in speeches}
    has_speaker_folders = len({each.speaker for each, _ in tiered if not each.anonymous}) > 1
    in_talks = {speech.speaker for _, own in tiered if len(own) > 1 for speech in own}
    for each, speeches in tiered:
        first, *others = speeches
        is_file_name = as_id(first.speaker) == as_id(recording_name(Path(each.audio.source)))
        doubtful = has_speaker_folders or len(named) == 1 or is_file_name
        certain = others or first.speaker in in_talks or first.tiers[0].participant
        yield each, [replace(first, speaker="")] if doubtful and not certain else speeches


def _say_which_tiers(speeches: list[Speech], unused: set[str]) -> None:
    names = {
        "read as utterances": {each.text.name for each in speeches if each.text},
        "read as words": {each.words.name for each in speeches if each.words},
        "read as timed phones": {each.phones.name for each in speeches if each.phones},
        "not used (data.tiers chooses)": unused,
    }
    for what, own in names.items():
        if shown := ", ".join(f'"{name}"' for name in sorted(own)[:_NAMES_SHOWN]):
            log.info(f"tiers {what}: {shown}{', ...' * (len(own) > _NAMES_SHOWN)}")
