"""The training utterances whose audio is also in dev or in a test set.

To decode a whole corpus would take long. So only those utterances are heard whose texts, or whose
files, are alike. A copy under another text is left out later, as a text that does not fit.

A copy may be converted, filtered, trimmed or at another level. Hashes of the spectrum, after
Haitsma and Kalker (2002), propose a recording and a place in it. The phases then decide: those of a
copy follow the original's, and those of a second take do not.
"""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from asrdnn.arrays import Floats, Ints
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import read_audio
from asrdnn.corpus.opened import Opened
from asrdnn.corpus.references import References, Sets
from asrdnn.progress import progress

_RUNS = (8, 12, 18, 27)  # phones in a row that two texts must share; fewer if one text is short
_SAMPLE_BYTES = 4096
_RATE, _WINDOW, _SHIFT = 8000, 512, 80
_TELEPHONE_BINS = slice(19, 219)  # 300 to 3400 Hz
_BAND_STARTS = np.geomspace(50, 250, 21, endpoint=False).astype(int) - 50  # widening with frequency
_LAG = 8  # frames between the two spectra that a hash compares
_COMMONEST = 32  # places tried for one hash, since a hum gives the same one all the time
_PROPOSALS = 3
_LEAST_FRAMES = 20
_LEAST_COHERENCE = 0.35  # above chance; even a copy at a low bit rate has more

Spectra = NDArray[np.complex64]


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
    leaks = {}
    for said in progress(training, "looking for test audio in train", "utt"):
        number = originals.find(read_audio(said.utterance.audio, allow_pipes))
        if number is not None:
            original = held_out[number]
            leaks[said.utterance.id] = f"{original.subset}'s {original.utterance.id}"
    return leaks


def _file_mark(each: Opened) -> Hashable:
    """Quick to find, and the same for copies of a file, though not only for them."""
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


def _spectra(samples: Floats) -> Spectra:
    """(frames, bins)"""
    narrow = soxr.resample(samples, SAMPLE_RATE, _RATE, "LQ")
    padded = np.pad(narrow, (0, max(_WINDOW - len(narrow), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_SHIFT]
    spectra = np.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))
    return spectra[:, _TELEPHONE_BINS].astype(np.complex64, copy=False)


def _hashes(spectra: Spectra) -> Ints:
    """For each frame, a bit for each two adjacent bands: whether their difference grows."""
    energies = np.add.reduceat(np.abs(spectra) ** 2, _BAND_STARTS, 1)
    slopes = np.diff(np.log(energies + 1e-3))
    bits = slopes[_LAG:] > slopes[:-_LAG]
    hashes: Ints = bits @ (1 << np.arange(bits.shape[1]))
    return hashes


def _are_coherent(first: Spectra, second: Spectra) -> bool:
    """Whether their difference of phase is steady in each bin, as it is through any filter."""
    products = first[: len(second)] * second[: len(first)].conj()
    loudness = np.abs(products).sum(1)
    loud = products[loudness > 1e-3 * loudness.max()]
    if len(loud) < _LEAST_FRAMES:
        return False
    coherence = np.abs((loud / (np.abs(loud) + 1e-9)).mean(0)).mean()
    return bool(coherence > _LEAST_COHERENCE + len(loud) ** -0.5)


class Originals:
    """An index of recordings, so that the time of a search does not grow with their number."""

    def __init__(self, recordings: Sequence[Callable[[], Floats]]) -> None:
        self._spectra = lru_cache(_PROPOSALS)(lambda number: _spectra(recordings[number]()))
        own, self._exact = [], dict[int, int]()  # a steady or very short sound has no telling hash
        for number, read in enumerate(recordings):
            samples = read()
            own.append(_hashes(_spectra(samples)))
            self._exact[hash(samples.tobytes())] = number
        lengths = list(map(len, own))
        hashes = np.concatenate(own)
        order = np.argsort(hashes)
        self._hashes = hashes[order]
        self._owners = np.repeat(np.arange(len(own)), lengths)[order]
        self._frames = np.concatenate([np.arange(length) for length in lengths])[order]

    def find(self, samples: Floats) -> int | None:
        """The number of the recording that these samples copy, in whole or in part."""
        if (same := self._exact.get(hash(samples.tobytes()))) is not None:
            return same
        spectra = _spectra(samples)
        for number, offset in self._proposals(_hashes(spectra)):
            original = self._spectra(number)[max(offset, 0) :]
            if _are_coherent(original, spectra[max(-offset, 0) :]):
                return number
        return None

    def _proposals(self, hashes: Ints) -> list[list[int]]:
        """The recordings and offsets, in frames, on which the most hashes agree."""
        first = np.searchsorted(self._hashes, hashes)
        counts = np.searchsorted(self._hashes, hashes, "right") - first
        frames, ranks = np.nonzero(np.arange(_COMMONEST) < counts[:, None])
        hits = first[frames] + ranks
        places = np.column_stack([self._owners[hits], self._frames[hits] - frames])
        places, votes = np.unique(places, axis=0, return_counts=True)
        proposals: list[list[int]] = places[np.argsort(-votes)[:_PROPOSALS]].tolist()
        return proposals
