"""What is learned from lattices whose words are known: weights, and a calibration."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product

import numpy as np
from rapidfuzz.distance import Levenshtein

from asrdnn.lexicon.text import scored_words
from asrdnn.search.confidence import Calibration, calibrated
from asrdnn.search.lattice import Lattice
from asrdnn.search.weights import DecodingWeights
from asrdnn.search.word_decoder import Choice, Spoken

_LM_FACTORS = 1.2 ** np.arange(-6, 6)
_PENALTIES = (-3, -2, -1, 0, 1, 2, 3)  # times the language model's weight
_PRIOR_SCALES = (0, 0.25, 0.5, 0.75, 1, 1.25)
_BLUR = 0.7  # in steps of the grid
_LONGEST_FOR_ORACLE = 500  # words; its memory grows with their square


class WordTuning:
    """`said` has the words of each utterance, and `vocabulary` those of the graph."""

    def __init__(self, said: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> None:
        self._numbers = {"": 0}
        self._said = [self._numbered(own) for own in said]
        self._scored = np.array([0, *((self._numbered([w]) or [0])[0] for w in vocabulary[1:])])

    def _numbered(self, words: Sequence[str]) -> list[int]:
        return [self._numbers.setdefault(w, len(self._numbers)) for w in scored_words(words)]

    def best(
        self, lattices: Sequence[Lattice], start: Choice, shares: Sequence[float] = ()
    ) -> tuple[Choice, list[dict[str, float]]]:
        """The best of a grid about `start`, and all its WERs. `shares` are for rescored lattices.

        Each point's errors are averaged with its neighbours', as one point may be low by chance.
        """
        from scipy.ndimage import gaussian_filter

        first = start.weights
        lm_weights = [float(f"{first.lm_weight * each:.3g}") for each in _LM_FACTORS]
        axes = (lm_weights, _PENALTIES, _PRIOR_SCALES, shares or [start.share])
        choices = [
            Choice(DecodingWeights(weight, round(penalty * weight, 4), scale), share)
            for weight, penalty, scale, share in product(*axes)
        ]
        errors = np.zeros(len(choices))
        for said, lattice in zip(self._said, lattices, strict=True):
            words = self._scored[lattice.words]
            for n, (weights, share, _) in enumerate(choices):
                heard = words[lattice.best_path(lattice.costs(weights, share))]
                errors[n] += Levenshtein.distance(said, heard[heard > 0].tolist())
        blurred = gaussian_filter(errors.reshape([*map(len, axes)]), _BLUR, mode="nearest").ravel()

        def distance(n: int) -> float:
            (lm_weight, penalty, scale), share = vars(choices[n].weights).values(), choices[n].share
            steps = (np.log(lm_weight / first.lm_weight), penalty / lm_weight, share - start.share)
            return float(np.square([*steps, scale - first.prior_scale]).sum())

        best = min(np.flatnonzero(blurred < blurred.min() + 0.01).tolist(), key=distance)
        rates = (100 * errors / max(sum(map(len, self._said)), 1)).round(4).tolist()
        return choices[best], [
            asdict(each.weights) | ({"share": each.share} if shares else {}) | {"wer": rate}
            for each, rate in zip(choices, rates, strict=True)
        ]

    def calibration(self, found: Sequence[Spoken]) -> Calibration:
        evidence, right = [], []
        for said, own in zip(self._said, found, strict=True):
            words = [self._numbered([word.label]) for word in own.words]
            matches = np.zeros(sum(map(bool, words)), bool)
            heard = [word[0] for word in words if word]
            for block in Levenshtein.opcodes(said, heard).as_matching_blocks():
                matches[block.b : block.b + block.size] = True
            evidence.append(own.evidence[list(map(bool, words))])
            right.append(matches)
        return calibrated(np.concatenate(evidence), np.concatenate(right))

    def oracle(self, lattices: Sequence[Lattice]) -> float | None:
        """The WER of the paths that are nearest to what was said."""
        pairs = zip(self._said, lattices, strict=True)
        short = [(said, own) for said, own in pairs if len(said) <= _LONGEST_FOR_ORACLE]
        errors = sum(own.fewest_errors(said, self._scored[own.words]) for said, own in short)
        return 100 * errors / words if (words := sum(len(said) for said, _ in short)) else None
