"""Opening a corpus's files: lengths, texts and times, with long recordings cut into utterances."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import Audio, Header, check_whole, open_audio
from asrdnn.corpus.faults import Faults
from asrdnn.corpus.listing import Listing, Utterance
from asrdnn.corpus.opened import (
    SEGMENT_OVERHANG_SECONDS,
    SHORT_AUDIO,
    Opened,
    as_opened,
    cut_up,
    measured,
)
from asrdnn.corpus.tiered import open_tiered
from asrdnn.corpus.timit import read_labels
from asrdnn.lexicon.text import is_blank
from asrdnn.progress import counted, log, progress
from asrdnn.settings import DataSettings
from asrdnn.transcripts.labels import Labels, label_units, read_text_or_labels
from asrdnn.transcripts.speech_tiers import Speech
from asrdnn.transcripts.tiers import TIER_SUFFIXES, Interval, Tier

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
