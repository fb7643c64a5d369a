"""Opening a corpus's files: lengths, texts and times, with long recordings cut into utterances."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.containers import cut_off
from asrdnn.audio.reading import Audio, check_duration, open_audio
from asrdnn.corpus.listing import Faults, Listing, Utterance, recording_name, some_of
from asrdnn.corpus.timit import in_timits_phones
from asrdnn.lexicon.text import is_blank
from asrdnn.phones import is_pause
from asrdnn.progress import counted, log, progress
from asrdnn.settings import DataSettings
from asrdnn.textfiles import as_id
from asrdnn.transcripts.channels import heard_elsewhere, speaker_channels
from asrdnn.transcripts.dialogue import is_nobodys_name, opening_name, with_speakers
from asrdnn.transcripts.formats import read_document
from asrdnn.transcripts.labels import Labels, label_units
from asrdnn.transcripts.speech_tiers import Speech, find_speech, unused_tiers
from asrdnn.transcripts.tiers import Document, Interval, Tier
from asrdnn.transcripts.turns import stretches

SEGMENT_OVERHANG_SECONDS = 0.5  # as Kaldi's extract-segments allows
LABEL_OVERHANG_SECONDS = 0.025
UNLABELLED_END_SECONDS = 0.25
_UNCUT_SECONDS = 60  # one speaker's shorter recording is not cut at rough time stamps
_SHORT_AUDIO = "recordings that end before their labels"
_UNREADABLE = "transcripts that cannot be read"
_NUMBERED_IN_EACH_FILE = re.compile(r"(?i)speaker[ _-]?0?\d")  # a tier `P03` is one person
_ROUGH = "cut at time stamps in whole seconds: words at their edges may not be in their audio"
_UNFINISHED = "have labels that stop in speech, well before the audio ends"

_Spoken = tuple[Utterance, Document, list[Speech]]


class Header(NamedTuple):
    seconds: float
    rate: int
    channels: int


@dataclass(frozen=True)
class Opened(Utterance):
    """An utterance whose files have been read. Times count from its start."""

    seconds: float = 0.0
    text: str = ""  # in words, or in phones that have no times
    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()
    caveat: str = (
        ""  # why its reference may not be what is heard, in words that follow "utterances"
    )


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
    timit = listing.kind == "timit"
    opener, read = _Opener(headers, settings, faults, timit), []
    for each in progress(listing.utterances, "reading", "utt"):
        with faults.noting(_UNREADABLE):
            read.append((each, opener.read(each)))
    opened: list[Opened] = []
    labelled: list[tuple[Utterance, Labels]] = []
    spoken: list[tuple[Utterance, Document]] = []
    for each, found in _with_names_taken_out(read):
        if isinstance(found, str):
            opened += opener.whole(each, found)
        elif each.audio.source in headers and isinstance(found, Labels):
            labelled.append((each, found))
        elif each.audio.source in headers:
            spoken.append((each, found))
    as_phones = timit or bool(labelled and are_phones([labels.text for _, labels in labelled]))
    opened += [*opener.from_labels(labelled, as_phones), *opener.from_speech(spoken)]
    if not faults:
        for what, names in opener.remarks.items():
            log.info(f"{what}: {some_of(names)}")
        _say_what_is_converted(opened, headers)
    return opened


def _header(source: str) -> Header:
    """Pipes were refused at listing unless the user allowed them."""
    with open_audio(source, allow_pipe=True) as stream:
        if stream.is_cut_off and not Audio(source).is_pipe:  # a command's header may be a guess
            raise cut_off(source)
        for note in stream.notes:
            log.warning(f"warning: {source}: {note}")
        return Header(stream.seconds, stream.samplerate, stream.channels)


def _with_names_taken_out(
    read: list[tuple[Utterance, Document | str]],
) -> Iterator[tuple[Utterance, Document | str]]:
    """`Ann:` may be speech, but not where most transcripts open so. Plain text becomes a str."""
    openings = sum(bool(opening_name(e.text)) for _, e in read if isinstance(e, Document))
    for each, found in read:
        if isinstance(found, Document) and not isinstance(found, Labels) and not found.tiers:
            if 2 * openings > max(len(read), 2):
                found = replace(found, lines=with_speakers(found.lines, sure=True))
            speakers = {line.speaker for line in found.lines}
            if not found.is_timed and len(speakers) > 1:  # nothing tells where to cut it
                each, found = replace(each, anonymous=True), found.text
            elif not found.is_timed and all(not e or is_nobodys_name(e) for e in speakers):
                found = found.text
        yield each, found


class _Opener:
    def __init__(
        self, headers: dict[str, Header], settings: DataSettings, faults: Faults, timit: bool
    ) -> None:
        self._headers, self._settings, self._faults, self._timit = headers, settings, faults, timit
        self.remarks = defaultdict[str, set[object]](set)  # what was done, and with what

    def read(self, each: Utterance) -> Document | str:
        if isinstance(path := each.transcript, str):
            return path
        header = self._headers.get(each.audio.source)
        seconds = header.seconds if header else math.inf
        found = read_document(path, Path(each.audio.source), seconds)
        if self._timit and isinstance(found, Labels):
            return in_timits_phones(found)
        speakers = {line.speaker for line in found.lines}
        if found.rough and len(speakers) == 1 and seconds <= _UNCUT_SECONDS:
            found = found.without_times()
        self._remark("cut at time stamps that are only whole seconds", [path] * found.rough)
        self._remark("names read as speakers", filter(None, speakers))
        if len(speakers) > 1 and not found.is_timed:
            self._remark("kept whole, since several speak and there are no times", [path])
        self._remark("passed over or stood in for", (f"{path}: {e}" for e in found.remarks))
        return found

    def _remark(self, what: str, names: Iterable[object]) -> None:
        for name in names:
            self.remarks[what].add(name)

    def whole(self, each: Utterance, text: str) -> Iterator[Opened]:
        if is_blank(text):
            name = each.transcript if isinstance(each.transcript, Path) else each.id
            message = f"{name}: the transcript is empty; write it, or remove it"
            self._faults.add("empty transcripts", message)
        elif each.audio.source in self._headers:
            yield from self._measured(Opened(**vars(each), text=text))

    def from_labels(
        self, labelled: list[tuple[Utterance, Labels]], as_phones: bool
    ) -> Iterator[Opened]:
        units = label_units((own, self._headers[each.audio.source].rate) for each, own in labelled)
        closed = [is_pause(own.intervals[-1].label, timed=True) for _, own in labelled]
        pause_is_usual = 2 * sum(closed) > len(closed)
        for (each, labels), ends_in_pause in zip(labelled, closed, strict=True):
            phones = as_phones and not labels.has_phrases
            if labels.whole_numbers and not phones:  # as TIMIT's sentences, whose times say nothing
                yield from self.whole(each, labels.text)
                continue
            with self._faults.noting(_UNREADABLE):
                tier = Tier("", labels.in_seconds(units[labels.source.path], not phones))
                lacks_pause = pause_is_usual and not ends_in_pause
                yield from self._from_tier(each, labels, tier, phones, lacks_pause)

    def _from_tier(
        self, each: Utterance, labels: Labels, tier: Tier, phones: bool, lacks_pause: bool
    ) -> Iterator[Opened]:
        path, seconds = labels.source.path, labels.source.seconds
        end = max(one.end for one in tier.intervals)
        early = phones and end < seconds - UNLABELLED_END_SECONDS
        self._remark("labels that end well before their audio", [path] * early)
        if end > seconds + (LABEL_OVERHANG_SECONDS if self._timit else SEGMENT_OVERHANG_SECONDS):
            self._faults.add(
                _SHORT_AUDIO,
                f"{each.audio.source}: cut off at {seconds:.2f} s, before its labels end at "
                f"{end:.2f} s; copy it again",
            )
        elif self._timit:  # it is used as published, whatever its flaws
            caveat = _UNFINISHED if early and lacks_pause else ""
            yield from self._measured(
                Opened(**vars(each), phones=tuple(tier.intervals), caveat=caveat)
            )
        elif early and lacks_pause:
            self._faults.add(
                "label files that are cut off",
                f"{path}: ends in speech at {end:.2f} s, and its audio at {seconds:.2f} s; "
                "copy it again, or label the rest",
            )
        else:
            role = "phones" if phones else "text" if labels.has_phrases else "words"
            yield from self._cut_up(each, labels, [Speech("", **{role: tier})])

    def from_speech(self, documents: list[tuple[Utterance, Document]]) -> Iterator[Opened]:
        found, settings = [], self._settings
        for each, document in documents:
            with self._faults.noting("files whose speech is in no evident tier"):
                channels = self._headers[each.audio.source].channels
                speeches = find_speech(document, settings.tiers, settings.phone_tiers, channels)
                found.append((each, document, speeches))
                for speech in speeches if document.tiers else ():
                    roles = {"utterances": speech.text, "words": speech.words}
                    for what, tier in (roles | {"timed phones": speech.phones}).items():
                        self._remark(f"tiers read as {what}", [f'"{tier.name}"'] if tier else [])
                unused = (f'"{name}"' for name in unused_tiers(document, speeches))
                self._remark("tiers not used (data.tiers chooses)", unused)
        for each, document, speeches in _with_likely_speakers(found):
            elsewhere = heard_elsewhere(document, speeches)
            if own := [speech for speech in speeches if speech.speaker not in elsewhere]:
                yield from self._cut_up(each, document, own)
            else:
                self._remark(
                    "not used, since others are nearer to each speaker", [each.audio.source]
                )

    def _cut_up(
        self, each: Utterance, document: Document, speeches: Sequence[Speech]
    ) -> Iterator[Opened]:
        source, header = each.audio.source, self._headers[each.audio.source]
        channels = speaker_channels(source, speeches, header.channels)
        for speech, channel in zip(speeches, channels, strict=True):
            base, speaker = (
                Opened(**vars(each), caveat=_ROUGH * document.rough),
                as_id(speech.speaker),
            )
            unknown = len(speeches) > 1 and bool(_NUMBERED_IN_EACH_FILE.fullmatch(speech.speaker))
            if document.lines:
                unknown = is_nobodys_name(speech.speaker) or " + " in speech.speaker
            if unknown:
                key = f"{each.id}-{speaker}"
                base = replace(base, id=key, speaker=key, anonymous=True)
            elif speaker:
                key = f"{speaker}-{each.id.removeprefix(f'{speaker}-')}"
                base = replace(base, id=key, speaker=speaker, anonymous=False)
            taken = Counter[str]()
            for start, end, text, words, phones in stretches(
                speech, header.seconds, len(speeches) == 1, self._settings.silences
            ):
                key, audio = base.id, Audio(source, channel=channel)
                if (start, end) != (0, header.seconds):
                    key += f"-{round(1000 * max(start, 0)):08}"
                    audio = Audio(source, round(max(start, 0), 7), round(end, 7), channel)
                taken[key] += 1  # labels in Audacity may start together
                key += f"-{taken[key]}" * (taken[key] > 1)
                cut = replace(base, id=key, audio=audio, text=text, words=words, phones=phones)
                yield from self._measured(cut)

    def _measured(self, each: Opened) -> Iterator[Opened]:
        """The utterance with its length, unless the recording does not hold it."""
        audio, header, faults = each.audio, self._headers[each.audio.source], self._faults
        end = header.seconds if audio.end is None else audio.end
        if end > header.seconds + SEGMENT_OVERHANG_SECONDS or audio.start >= header.seconds:
            faults.add(
                _SHORT_AUDIO,
                f"{audio.source}: cut off at {header.seconds:.2f} s, before {each.id} ends at "
                f"{end:.2f} s; copy it again, or correct the times",
            )
        elif audio.channel is not None and audio.channel >= header.channels:
            faults.add(
                "segments in a channel that is not there",
                f"{audio.source}: {each.id} is in channel {audio.channel}, but counted from 0 the "
                f"last is {header.channels - 1}; correct the segment",
            )
        else:
            with faults.noting("utterances that are too long"):
                check_duration(end - audio.start, audio.source)
                yield replace(each, seconds=min(end, header.seconds) - audio.start)


def _with_likely_speakers(found: list[_Spoken]) -> Iterator[_Spoken]:
    """A file's only tier is often named after its language or its file, and not its speaker."""
    named = {speech.speaker for *_, speeches in found for speech in speeches}
    has_speaker_folders = len({each.speaker for each, *_ in found if not each.anonymous}) > 1
    in_talks = {speech.speaker for *_, own in found if len(own) > 1 for speech in own}
    for each, document, speeches in found:
        first, *others = speeches
        is_file_name = as_id(first.speaker) == as_id(recording_name(Path(each.audio.source)))
        doubtful = has_speaker_folders or len(named) == 1 or is_file_name
        certain = others or first.speaker in in_talks or first.tiers[0].participant
        yield each, document, [replace(first, speaker="")] if doubtful and not certain else speeches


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
