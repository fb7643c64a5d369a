"""Who says what, and when, from a transcript in any of a corpus's forms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from asrdnn.audio.recording import Recording
from asrdnn.transcripts.channels import speaker_channels
from asrdnn.transcripts.labels import read_text_or_labels
from asrdnn.transcripts.speech_tiers import speech_tiers
from asrdnn.transcripts.stretches import stretches
from asrdnn.transcripts.tiers import TIER_SUFFIXES, Tier, read_tiers

_OVERLAP_SECONDS = 0.05  # less is a slip of the mouse


class Turn(NamedTuple):
    text: str
    start: float = 0
    end: float | None = None
    in_phones: bool = False  # whether that is known


class Speaker(NamedTuple):
    name: str
    turns: list[Turn]  # in order, and none overlaps the next
    channel: int | None = None


@dataclass(frozen=True)
class Transcript:
    speakers: list[Speaker]
    tiers: list[Tier] = field(default_factory=list)  # the user's, to be kept
    tier_file: Path | None = None

    @classmethod
    def plain(cls, text: str) -> "Transcript":
        return cls([Speaker("", [Turn(text)])])


def read_transcript(path: Path, recording: Recording, names: Sequence[str] = ()) -> Transcript:
    """`names` choose among the tiers of a TextGrid or an ELAN file."""
    if path.suffix.lower() in TIER_SUFFIXES:
        return _from_tiers(path, recording, names)
    found = read_text_or_labels(path)
    if isinstance(found, str):
        return Transcript.plain(found)
    if found.whole_numbers or not found.has_phrases:  # times of words or phones are found anew
        return Transcript.plain(found.text)
    intervals = found.in_seconds(1, may_overlap=True)
    turns = [Turn(text, start, end) for start, end, text in intervals]
    return Transcript(apart("", turns, None), [Tier("text", intervals)])


def _from_tiers(path: Path, recording: Recording, names: Sequence[str]) -> Transcript:
    seconds, channels = recording.shape()
    tiers = read_tiers(path, Path(recording.name), seconds)
    speeches = speech_tiers(tiers, path, names, channels=channels, setting="--tier")
    heard_on: Sequence[int | None] = [None] * len(speeches)
    if recording.array is None:
        heard_on = speaker_channels(recording.name, speeches)
    speakers = []
    for speech, channel in zip(speeches, heard_on, strict=True):
        turns = [
            Turn(text or " ".join(each.label or "sil" for each in phones), start, end, not text)
            for start, end, text, _, phones in stretches(speech, seconds, len(speeches) == 1)
        ]
        speakers += apart(speech.speaker or speech.tiers[0].name, turns, channel)
    return Transcript(speakers, tiers, path)


def apart(name: str, turns: Iterable[Turn], channel: int | None) -> list[Speaker]:
    """A tier cannot hold turns that overlap, so such a turn goes to a further one."""
    lanes: list[list[Turn]] = []
    for turn in sorted(turns, key=lambda turn: turn.start):
        for lane in lanes:
            if (reached := lane[-1].end) is not None and reached < turn.start + _OVERLAP_SECONDS:
                lane.append(turn._replace(start=max(turn.start, reached)))
                break
        else:
            lanes.append([turn._replace(start=max(turn.start, 0))])
    return [
        Speaker(f"{name} {number}".strip() if number > 1 else name, lane, channel)
        for number, lane in enumerate(lanes, 1)
    ]
