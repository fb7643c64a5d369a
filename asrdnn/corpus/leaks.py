"""The training utterances whose audio is also in dev or in a test set.

To decode a whole corpus would take long. So only those utterances are heard whose texts, or whose
files, are alike. A copy under another text is left out later, as a text that does not fit.
"""

import os
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from asrdnn.audio.copies import Originals
from asrdnn.audio.reading import read_audio
from asrdnn.corpus.opened import Opened
from asrdnn.corpus.references import References, Sets
from asrdnn.progress import progress

_RUNS = (8, 12, 18, 27)  # phones in a row that two texts must share; fewer if one text is short
_SAMPLE_BYTES = 4096


class _Said(NamedTuple):
    subset: str
    utterance: Opened
    phones: tuple[str, ...]
    file: Hashable

    @property
    def run(self) -> int:
        return max((each for each in _RUNS if each <= len(self.phones) * 2 / 3), default=_RUNS[0])

    def runs(self, length: int) -> Iterator[int]:
        starts = range(max(len(self.phones) - length, 0) + 1)
        return (hash(self.phones[start : start + length]) for start in starts)


def leaked_into_training(sets: Sets, references: References, allow_pipes: bool) -> dict[str, str]:
    """For the id of each copy, the set and the id of its original."""
    training, held_out = list[_Said](), list[_Said]()
    for name, members in sets.items():
        for each in members:
            phones = references.sets[name][each.id].phones
            spoken = tuple(phone for phone in phones if phone != references.silence)
            said = _Said(name, each, spoken, _file_mark(each))
            (training if name == "train" else held_out).append(said)
    training = _alike(training, held_out)
    if not (held_out := _alike(held_out, training)):
        return {}
    originals = Originals([partial(read_audio, e.utterance.audio, allow_pipes) for e in held_out])
    by_file = {each.file: number for number, each in enumerate(held_out)}
    leaks = {}
    for each in progress(training, "looking for test audio in train", "utt"):
        number = by_file.get(each.file)
        if number is None:
            number = originals.find(read_audio(each.utterance.audio, allow_pipes))
        if number is not None:
            original = held_out[number]
            leaks[each.utterance.id] = f"{original.subset}'s {original.utterance.id}"
    return leaks


def _file_mark(each: Opened) -> Hashable:
    """The same for copies of a file, and quick to find."""
    audio = each.audio
    content: Hashable = audio.source
    if not audio.is_pipe and os.path.isfile(audio.source):
        size = os.path.getsize(audio.source)
        with open(audio.source, "rb") as stream:
            stream.seek(size // 2)
            content = size, hash(stream.read(_SAMPLE_BYTES))
    return content, audio.start, audio.end, audio.channel


def _alike(these: Sequence[_Said], others: Sequence[_Said]) -> list[_Said]:
    """Those that share a file or a run of phones with one of the others."""
    files = {each.file for each in others}
    alike = {each.utterance.id for each in these if each.file in files}
    for length in {each.run for each in [*these, *others]}:
        of_any = {run for each in others for run in each.runs(length)}
        of_short = {run for each in others if each.run == length for run in each.runs(length)}
        alike.update(
            each.utterance.id
            for each in these
            if not (of_any if each.run == length else of_short).isdisjoint(each.runs(length))
        )
    return [each for each in these if each.utterance.id in alike]
