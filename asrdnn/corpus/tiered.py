"""Opening the recordings of a corpus that have a TextGrid or an ELAN file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asrdnn.audio.reading import Header
from asrdnn.corpus.faults import Faults
from asrdnn.corpus.listing import Utterance, recording_name
from asrdnn.corpus.opened import Opened, cut_up
from asrdnn.progress import log, progress
from asrdnn.settings import DataSettings
from asrdnn.transcripts.ids import as_id
from asrdnn.transcripts.speech_tiers import Speech, speech_tiers
from asrdnn.transcripts.tiers import read_tiers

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
