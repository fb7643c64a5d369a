"""Opening a corpus: lengths, transcripts and phone times, with every fault reported together."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from asrdnn.corpus.audio import Audio, Header, check_duration, check_whole, open_audio
from asrdnn.corpus.listing import Listing, Utterance
from asrdnn.corpus.phones import plain_spellings
from asrdnn.corpus.timit import Label, label_rates, read_labels
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.features.framing import SAMPLE_RATE
from asrdnn.hmm.segments import Segment
from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import read_lexicon
from asrdnn.lexicon.text import is_blank, tokens
from asrdnn.progress import counted, log, progress
from asrdnn.textfiles import numbered_lines

Found = TypeVar("Found")

LABEL_OVERHANG_SECONDS = 0.025
UNLABELLED_END_SECONDS = 0.25
SEGMENT_OVERHANG_SECONDS = 0.5  # as Kaldi's extract-segments allows
MAX_TRANSCRIPT_BYTES = 1 << 20


@dataclass
class Contents:
    seconds: dict[str, float] = field(default_factory=dict)
    phones: dict[str, list[str]] = field(default_factory=dict)  # the reference
    times: dict[str, list[Segment]] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    lexicon: Lexicon | None = None
    unknown_words: Counter[str] = field(default_factory=Counter)


def read_contents(listing: Listing, utterances: Sequence[Utterance]) -> Contents:
    problems, contents = list(listing.problems), Contents()

    def for_each(
        read: Callable[[Utterance], Found], which: Iterable[Utterance]
    ) -> dict[str, Found]:
        found = {}
        for each in which:
            try:
                found[each.id] = read(each)
            except AsrdnnError as error:
                problems.append(str(error))
        return found

    header = cache(_header)
    headers = for_each(
        lambda each: header(each.audio.source), progress(utterances, "checking", "utt")
    )
    readable = [each for each in utterances if each.id in headers]
    contents.seconds = for_each(lambda each: _seconds(each, headers[each.id].seconds), readable)
    if listing.kind == "timit":
        labels = for_each(lambda each: read_labels(Path(each.transcript)), utterances)
        labelled = [each for each in readable if each.id in labels]
        problems += _add_times(contents, labelled, labels, headers)
    else:
        _add_transcripts(contents, for_each(_text, utterances), listing.lexicon)
    raise_together("the corpus has faults", list(dict.fromkeys(problems)))
    _say_what_is_converted(headers.values())
    return contents


def _add_times(
    contents: Contents,
    utterances: list[Utterance],
    labels: dict[str, list[Label]],
    headers: dict[str, Header],
) -> list[str]:
    """Returns a problem for each recording that ends before its labels do."""
    problems, unfinished = [], []
    rates = label_rates({each.id: labels[each.id][-1][1] for each in utterances}, headers)
    for each in utterances:
        header = headers[each.id]
        rate = rates[header.rate]
        times = [Segment(phone, start / rate, end / rate) for start, end, phone in labels[each.id]]
        contents.times[each.id] = times
        contents.phones[each.id] = [segment.label for segment in times]
        if times[-1].end > header.seconds + LABEL_OVERHANG_SECONDS:
            problems.append(
                f"{each.audio.source}: cut off at {header.seconds:.2f} s, before its labels end "
                f"at {times[-1].end:.2f} s; copy it again"
            )
        elif times[-1].end < header.seconds - UNLABELLED_END_SECONDS:
            unfinished.append(str(each.transcript))
    if unfinished:
        log.warning(
            f"warning: {counted(len(unfinished), 'label file')} may be cut off, ending well before "
            f"the audio: {', '.join(unfinished[:10])}"
        )
    return problems


def _header(source: str) -> Header:
    """Pipes were refused at listing unless the user allowed them."""
    with open_audio(source, allow_pipe=True) as stream:
        if not Audio(source).is_pipe:  # a command's header may be a guess
            check_whole(stream, source)
        return Header(stream.frames / stream.samplerate, stream.samplerate, stream.channels)


def _seconds(utterance: Utterance, recording: float) -> float:
    audio = utterance.audio
    end = recording if audio.end is None else audio.end
    if end > recording + SEGMENT_OVERHANG_SECONDS or audio.start >= recording:
        raise AsrdnnError(
            f"{audio.source}: cut off at {recording:.2f} s, "
            f"before {utterance.id} ends; copy it again"
        )
    check_duration(end - audio.start, audio.source)
    return min(end, recording) - audio.start


def _text(utterance: Utterance) -> str:
    source = utterance.transcript
    text = read_transcript(source) if isinstance(source, Path) else source
    if is_blank(text):
        name = source if isinstance(source, Path) else utterance.id
        raise AsrdnnError(f"{name}: the transcript is empty; write it, or remove it")
    return text


def _add_transcripts(contents: Contents, texts: dict[str, str], lexicon_file: Path | None) -> None:
    if lexicon_file is None:
        said = {key: tokens(text) for key, text in texts.items()}
        plain = plain_spellings(Counter(chain(*said.values())))
        contents.phones = {key: [plain.get(p, p) for p in phones] for key, phones in said.items()}
        return
    lexicon = contents.lexicon = read_lexicon(lexicon_file)
    for key, text in texts.items():
        words = lexicon.words(text)
        if unknown := lexicon.unknown(words):
            contents.unknown_words.update(unknown)
        else:
            contents.words[key] = words
            contents.phones[key] = [phone for word in words for phone in lexicon.entries[word][0]]


def _say_what_is_converted(headers: Iterable[Header]) -> None:
    forms = Counter((header.rate, header.channels) for header in headers)
    for (rate, channels), count in sorted(forms.items()):
        if rate != SAMPLE_RATE:
            log.info(
                f"{counted(count, 'utterance')} at {rate} Hz will be resampled to {SAMPLE_RATE} Hz"
            )
        if channels > 1:
            log.info(f"{counted(count, 'utterance')} with {channels} channels will be mixed down")


def read_transcript(path: Path) -> str:
    """Its text. The times that open the lines of TIMIT's and HTK's files are dropped."""
    lines = [line.split() for _, line in numbered_lines(path, MAX_TRANSCRIPT_BYTES)]
    timed = _are_timed(lines)
    return " ".join(token for line in lines for token in (line[2:] if timed else line))


def _are_timed(lines: list[list[str]]) -> bool:
    """Times start at 0, run down the file and grow large. Spoken numbers must stay words."""
    if not lines or not all(len(line) > 2 and (line[0] + line[1]).isdecimal() for line in lines):
        return False
    signs = [lines[0][0] == "0", len(lines) > 1, len(lines[-1][1]) > 3]
    return sum(signs) >= 2
