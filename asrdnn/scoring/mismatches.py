"""The references that are not the text of their audio, as far as the hypotheses show it.

Scoring has no model to align with. But even a weak model's hypothesis is nearer to the right text
than to those of other utterances. One utterance says little, and wrong texts come in runs, so a
two-state Viterbi search over the sorted ids adds the evidence up.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from rapidfuzz.distance import Indel

from asrdnn.arrays import Floats

_REACH = 32  # a hypothesis is compared with so many references on each side of its own
_FEWEST_UNITS, _FEWEST_UTTERANCES = 10, 4  # a shorter text is easily misheard as another
_CHANCE_SPREAD = 0.28  # of unrelated texts' similarity, times the root of the length
_RIGHT_SPREAD = 0.4  # of right texts' lead over chance, as a share of that lead
_SURE = 7  # in units of chance's spread; two texts that lead by so much are both near enough
_SWITCH_COST = 6.0  # in nats, to begin or end a run


def mismatched(said: Mapping[str, Sequence[str]], heard: Mapping[str, Sequence[str]]) -> list[str]:
    """The ids of the references that do not fit."""
    keys = [k for k in sorted(said) if len(said[k]) >= _FEWEST_UNITS and heard[k]]
    if len(keys) < _FEWEST_UTTERANCES:
        return []
    roots = np.sqrt([min(len(said[key]), len(heard[key])) for key in keys])[:, None]
    leads = _leads([said[key] for key in keys], [heard[key] for key in keys])
    beside = [1, -1]
    # The model's strength shows in the texts that are right, wherever those lie.
    usual = max(np.quantile(leads[:, [0, *beside]], 0.6, axis=0).max(), 0)
    spread = max(float((leads * roots)[:, 2:-1].std()), _CHANCE_SPREAD)
    scores, expected = (np.minimum(each * roots / spread, _SURE) for each in (leads, usual))
    variance = 1 + (_RIGHT_SPREAD * expected) ** 2
    # How much likelier each score is for the right text than for an unrelated one.
    scores = np.maximum(scores, 0)
    odds = np.exp((scores**2 - (scores - expected) ** 2 / variance) / 2) / np.sqrt(variance)
    # A wrong text's right one is a neighbour's, another's, or nobody's.
    wrong = (odds[:, beside].mean(1) + odds[:, 1:].mean(1) + 1) / 3
    return [keys[n] for n in _runs(np.log(wrong / odds[:, 0]))]


def _leads(said: Sequence[Sequence[str]], heard: Sequence[Sequence[str]]) -> Floats:
    """(utterances, offsets): a hypothesis's similarity to each nearby reference, over chance."""
    letters: dict[str, str] = {}
    texts, hypotheses = (
        ["".join(letters.setdefault(unit, chr(len(letters))) for unit in own) for own in table]
        for table in (said, heard)
    )
    count = min(len(texts), 2 * _REACH + 1)
    offsets = [*range(count - count // 2), *range(-(count // 2), 0)]
    similarities = np.array(
        [
            [Indel.normalized_similarity(own, texts[(n + k) % len(texts)]) for k in offsets]
            for n, own in enumerate(hypotheses)
        ]
    )
    leads: Floats = similarities - np.median(similarities[:, 1:], axis=1, keepdims=True)
    return leads


def _runs(evidence: Floats) -> list[int]:
    """The places in the runs whose evidence repays their two switches."""
    outside, inside, choices = 0.0, -np.inf, []
    for own in [*evidence, -np.inf]:
        choices.append((inside - _SWITCH_COST > outside, inside > outside - _SWITCH_COST))
        outside, inside = max(outside, inside - _SWITCH_COST), max(inside, outside - _SWITCH_COST)
        inside += own
    found, within = [], False
    for place in range(len(evidence), 0, -1):
        if within := bool(choices[place][int(within)]):
            found.append(place - 1)
    return found[::-1]
