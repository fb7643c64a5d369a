"""Whether a text fits its audio: the one judge, for training, for scoring and for `align`.

The misfit is what the aligned states lose against each frame's best state, over what an unrelated
text would lose: about 0.4 for a right text, and 1 for a wrong one. But where the model hears badly,
a right text has a high misfit too. So a text with a high misfit is also aligned with its words
shuffled. A right text loses much less than those do, even in noise, and a wrong text does not.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from asrdnn.alignment.forced import Alignment, Losses, align, best_and_garbage, moving_mean
from asrdnn.arrays import Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText

# Misfits
DOUBTFUL, HIGH = 0.55, 0.75
SPAN_DOUBTFUL, SPAN_SECONDS = 0.7, 4.0  # a few seconds vary more than a whole utterance
MANY_PHONES = 20  # with fewer, a wrong text finds more of its phones by chance, and loses less

# Shares of what the shuffled texts lose
SUSPECT, WRONG = 0.7, 0.85
SPEAKER_HEARD, SPEAKER_MARGIN, SURELY_WRONG = 0.92, 0.3, 0.97

SHUFFLES = 4
FEWEST_SECONDS = 1  # of sound; less cannot show that a text is wrong
_RUN_PHONES, _FEWEST_RUNS = 8, 5  # shorter runs would lose more than a real text does
_UNHEARD = 0.02  # a phone's confidence
_FEW_UNHEARD, _MANY_UNHEARD = 1 / 3, 0.4  # shares of the phones
_GAP_SECONDS, _SILENT = 0.5, 0.25  # a pause this long, with less confidence, holds speech

Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Verdict:
    misfit: float  # infinite where the audio is too short for the text
    against_shuffled: float | None = None  # it is measured only where the misfit is high
    spans: Spans = ()  # the starts and ends, in seconds, of the stretches that may not fit

    @property
    def suspect(self) -> bool:
        return (self.against_shuffled or 0) > SUSPECT

    @property
    def wrong(self) -> bool:
        """The text does not fit at all. For a set of utterances, `wrong_texts` judges better."""
        return (self.against_shuffled or 0) > WRONG


TOO_SHORT = Verdict(math.inf, math.inf)


def judge(
    found: Alignment | None, words: SpokenText, scores: Floats, doubted: bool = False
) -> Verdict:
    """`found` is what `align` made of the words and scores.

    A text that is already `doubted` is set against its shuffles whatever its misfit.
    """
    if found is None:
        return TOO_SHORT
    spans, misfit = doubtful_spans(found), found.losses.misfit()
    if not is_high(found.losses, found.inventory, found.framing, 0 if doubted else HIGH):
        return Verdict(misfit, spans=spans)
    rivals = (
        align(found.inventory, shuffled, scores, found.pauses, found.framing, found.gaps)
        for shuffled in _shuffles(words, found.inventory.silence)
    )
    # Gaps do not count here, since a text that leaves much of the speech out may still be right.
    own, *others = (each.losses.misfit(~each.in_gap) for each in (found, *rivals) if each)
    return Verdict(misfit, _share(own, others), spans)


def judge_labels(inventory: Inventory, states: Ints, scores: Floats, framing: Framing) -> Verdict:
    """For labels that came with their times. They are shuffled in time, and nothing is searched."""
    best, garbage = best_and_garbage(inventory, scores)
    silence = inventory.outputs(inventory.silence)
    quiet, frames = np.isin(scores.argmax(1), silence), np.arange(len(states))

    def losses(labels: Ints) -> Losses:
        return Losses.of(scores[frames, labels], best, garbage, quiet & np.isin(labels, silence))

    own, spoken = losses(states), ~np.isin(states, silence)
    if not is_high(own, inventory, framing):
        return Verdict(own.misfit())
    others, moved = [], states.copy()
    for n in range(1, SHUFFLES + 1):
        moved[spoken] = np.roll(states[spoken], n * spoken.sum() // (SHUFFLES + 1))
        others.append(losses(moved).misfit())
    # No search helps these rivals, so they lose more. The root puts the share on the same scale.
    return Verdict(own.misfit(), math.sqrt(_share(own.misfit(), others)))


def wrong_texts(verdicts: Mapping[str, Verdict], speakers: Mapping[str, str]) -> set[str]:
    """The utterances whose texts do not fit, by a model that has not learned those texts.

    The limit rises for a speaker who is heard badly. It falls for one whose texts are mostly wrong.
    """
    shares = defaultdict(list)
    for key, verdict in verdicts.items():
        shares[speakers[key]].append(verdict.against_shuffled or min(verdict.misfit, SUSPECT))
    limits = {}
    for speaker, own in shares.items():
        quartile = sorted(own)[(len(own) - 1) // 4]
        raised = min(max(quartile + SPEAKER_MARGIN, WRONG), SURELY_WRONG)
        limits[speaker] = raised if median(own) < SPEAKER_HEARD else SUSPECT
    return {k for k, each in verdicts.items() if (each.against_shuffled or 0) > limits[speakers[k]]}


def is_high(losses: Losses, inventory: Inventory, framing: Framing, limit: float = HIGH) -> bool:
    enough = np.count_nonzero(losses.by_chance) >= FEWEST_SECONDS * framing.rate
    return bool(enough) and losses.misfit() > limit * min(len(inventory.phones) / MANY_PHONES, 1)


def _share(own: float, others: Sequence[float]) -> float:
    return own / max(fmean(others or [own]), 1e-9)


def _shuffles(words: SpokenText, silence: str) -> Iterator[SpokenText]:
    """Runs of words in reverse order, from several starts. Silence at the ends stays there."""
    spoken = [n for n, word in enumerate(words) if list(word[0]) != [silence]] or [0]
    inner = words[spoken[0] : spoken[-1] + 1]
    phones: SpokenText = [[[phone]] for word in inner for phone in word[0]]
    inner = inner if len(inner) > SHUFFLES else phones
    step = max(min(_RUN_PHONES * len(inner) // max(len(phones), 1), len(inner) // _FEWEST_RUNS), 1)
    runs = [inner[n : n + step] for n in range(0, len(inner), step)][::-1]
    for number in range(SHUFFLES):
        start = number * len(runs) // SHUFFLES
        mixed = (word for run in runs[start:] + runs[:start] for word in run)
        yield [*words[: spoken[0]], *mixed, *words[spoken[-1] + 1 :]]


def doubtful_spans(found: Alignment) -> Spans:
    (own, by_chance), framing = found.losses, found.framing
    width, usual = (
        SPAN_SECONDS * framing.rate,
        by_chance.sum() / max(np.count_nonzero(by_chance), 1),
    )
    # The allowance keeps one cough in a long pause from counting as a stretch.
    excess = moving_mean(own - SPAN_DOUBTFUL * by_chance, width) - 0.05 * usual
    edges = np.flatnonzero(np.diff(excess > 0, prepend=False, append=False)).tolist()
    spans: list[tuple[int, int]] = []
    for begin, end in zip(edges[::2], edges[1::2], strict=True):
        if spans and begin - spans[-1][1] < 2 * width:
            begin = spans.pop()[0]
        spans.append((begin, end))
    spans = [(begin, end) for begin, end in spans if end - begin >= width / 2]
    if not spans and found.losses.misfit() > DOUBTFUL:
        spans = [(0, len(own))]
    return [(framing.boundary_time(begin), framing.boundary_time(end)) for begin, end in spans]


def spans_to_check(found: Alignment, log_posteriors: Floats) -> Spans:
    """For a network. The share of phones that go unheard raises a doubt, or lifts a slight one."""
    spans, segments = doubtful_spans(found), found.segments(log_posteriors)
    whole, pauses = [(0.0, segments[-1][0].end)], [each for each, word in segments if word is None]
    unheard = [(p.confidence or 0) < _UNHEARD for p, _ in segments if p.label != NOISE_PHONE]
    if not spans:
        return whole if sum(unheard) > _MANY_UNHEARD * len(unheard) else []
    gap = any(p.end - p.start > _GAP_SECONDS and (p.confidence or 0) < _SILENT for p in pauses)
    slight = spans == whole and found.losses.misfit() < HIGH and not gap
    # The pauses around a short text are always heard, and would outvote its phones.
    spoken = len(unheard) - sum(each.label != NOISE_PHONE for each in pauses)
    return [] if slight and sum(unheard) < _FEW_UNHEARD * spoken else spans
