"""First labels for long recordings, from no model at all.

Spreading the phones evenly over minutes of audio puts them seconds from the truth, and Viterbi
training never recovers. But vowels can be found in a text, since they alternate with consonants,
and roughly in audio, since they are loud. From that hint, Baum-Welch training locks on to the text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from asrdnn.alignment.forced import moving_mean
from asrdnn.arrays import Flags, Floats, Ints
from asrdnn.compiled import compiled
from asrdnn.features.framing import Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import SpokenText

OPENING_SECONDS = 240  # only so much of a recording is used, so the pace cannot drift far
STEP_SECONDS = 0.02  # frames are pooled to this, and a phone lasts at least two steps
BAND = 700  # nodes on each side of an even pace
ACOUSTIC_SCALE = 0.15  # a heavier weight settles on a wrong path at once
PASSES = 5
PACES = (1, 0.85, 1.18, 0.72, 1.4)  # of the opening, over that of the whole recording
LOCKED_GAIN = 1.6  # a try that locks on doubles its log-likelihood, and one that fails keeps it
PAUSE_CHANCE = 0.1  # after a word
PAUSE_STAYS = 0.9
_TINY = 1e-150


@dataclass(frozen=True)
class _Opening:
    """The start of a recording, and its text as a chain of nodes with optional pauses."""

    steps: Floats  # (steps, dims)
    quiet: Flags  # (steps,)
    node_phone: Ints  # (nodes,)
    moves: Floats  # (nodes + 2, 3) chances of entering from itself, the node before, and two before
    band: Ints  # (steps,) the first node that is searched
    end: int  # where an even pace ends. A path that was free to end anywhere would lag or race


@dataclass(frozen=True)
class FirstLabels:
    frames: Floats  # from the start of the recording, or from its end
    phones: Ints  # (frames,) places in the inventory
    gain: float  # the last pass's log-likelihood over the first's


def first_labels(
    inventory: Inventory, words: SpokenText, frames: Floats, framing: Framing
) -> FirstLabels:
    """Of the first try that locks on, or else of the best.

    A preamble that the text lacks, or a pace far from the recording's mean, can spoil a try.
    """
    pooled = max(round(STEP_SECONDS * framing.rate), 1)
    rate, silence = framing.rate / pooled, inventory.phones.index(inventory.silence)
    number = {phone: index for index, phone in enumerate(inventory.phones)}
    paces = PACES if len(frames) > OPENING_SECONDS * framing.rate else PACES[:1]
    tries = []
    for pace, way in product(paces, (1, -1) if len(paces) > 1 else (1,)):
        text = [[number[phone] for phone in word[0][::way]] for word in words[::way]]
        opening = _opening(text, silence, _pooled(frames[::way], pooled), rate, pace)
        gain, posteriors = _learned(opening, len(number), silence)
        phones = np.repeat(posteriors.argmax(1), pooled)
        tries.append(FirstLabels(frames[::way][: len(phones)][::way], phones[::way], gain))
        if gain > LOCKED_GAIN:
            break
    return max(tries, key=lambda each: each.gain)


def _learned(opening: _Opening, phones: int, silence: int) -> tuple[float, Floats]:
    """The text cannot say which of its two classes are the vowels, so both are tried."""
    text = opening.node_phone[opening.node_phone != silence][::2]
    one_class, tried = _alternating_class(text, phones), []
    for vowels in (one_class, ~one_class):
        posteriors = _by_loudness(opening.steps, opening.quiet, text, vowels, silence)
        first, posteriors = _improved(opening, posteriors)
        for _ in range(PASSES - 1):
            last, posteriors = _improved(opening, posteriors)
        tried.append((last, last / max(first, 1), posteriors))
    return max(tried, key=lambda each: each[0])[1:]


def _pooled(frames: Floats, count: int) -> Floats:
    whole = frames[: len(frames) // count * count]
    return np.asarray(whole.reshape(-1, count, frames.shape[1]).mean(1))


def _opening(
    words: Sequence[Sequence[int]], silence: int, steps: Floats, rate: float, pace: float
) -> _Opening:
    low, high = np.percentile(steps[:, 0], [5, 95])
    quiet = moving_mean(steps[:, 0], 0.18 * rate) < low + 0.2 * (high - low)
    quiet[steps[:, 0].argmax()] = False
    speech = np.cumsum(~quiet)
    on = min(2 * pace * sum(map(len, words)) / speech[-1], 0.9)
    nodes = [(silence, PAUSE_STAYS, 0.0, 0.0)]
    for word in words:
        for index, phone in enumerate(word):
            stay = PAUSE_STAYS if phone == silence else 1 - on
            step, skip = (on, 0.0) if index else (1 - PAUSE_STAYS, on * (1 - PAUSE_CHANCE))
            nodes += [(phone, stay, step, skip), (phone, stay, on, 0.0)]
        nodes.append((silence, PAUSE_STAYS, on * PAUSE_CHANCE, 0.0))
    table, kept = np.array(nodes), slice(round(OPENING_SECONDS * rate))
    paced = (np.minimum(pace * speech[kept] / speech[-1], 1) * (len(nodes) - 1)).astype(int)
    band = np.clip(paced - BAND, 0, max(len(nodes) - 2 * BAND, 0))
    moves = np.pad(table[:, 1:], ((0, 2), (0, 0)))
    return _Opening(
        steps[kept], quiet[kept], table[:, 0].astype(np.uint32), moves, band, max(int(paced[-1]), 1)
    )


def _alternating_class(text: Ints, phones: int) -> Flags:
    """Splits the phones so that neighbours are most often in different classes."""
    pairs = np.zeros((phones, phones))
    np.add.at(pairs, (text[:-1], text[1:]), 1)
    pairs += pairs.T
    scale = (pairs.sum(1) + 1) ** -0.5
    return np.asarray(np.linalg.eigh(scale[:, None] * pairs * scale)[1][:, 0] > 0)


def _by_loudness(steps: Floats, quiet: Flags, text: Ints, vowels: Flags, silence: int) -> Floats:
    """Posteriors that give the vowels the steps which are loudest, most of all at low pitches."""
    counts = np.bincount(text, minlength=len(vowels)) + 1e-3
    sonority = steps[:, 0] + 0.5 * steps[:, min(1, steps.shape[1] - 1)]
    loud = sonority > np.quantile(sonority[~quiet], counts[~vowels].sum() / (counts.sum() + 1))
    posteriors = (loud[:, None] == vowels) * counts * ~quiet[:, None]
    posteriors[:, silence] = quiet + 1e-9
    return np.asarray(posteriors / posteriors.sum(1, keepdims=True))


def _improved(opening: _Opening, posteriors: Floats) -> tuple[float, Floats]:
    """One pass for a Gaussian a phone, with one shared covariance. The log-likelihood is first."""
    steps, counts = opening.steps, posteriors.sum(0)[:, None] + 1
    means = posteriors.T @ steps / counts
    covariance = (steps.T @ steps - (counts * means).T @ means) / len(steps)
    weights = np.linalg.solve(covariance + 1e-3 * np.eye(len(covariance)), means.T)
    scores = ACOUSTIC_SCALE * (steps @ weights - 0.5 * (means.T * weights).sum(0))
    likelihoods = np.exp(scores - scores.max(1, keepdims=True)) + 1e-4
    # Measured against phones in any order, so that two models can be compared.
    likelihoods /= likelihoods @ counts / counts.sum()
    found = np.zeros_like(likelihoods)
    forward = np.empty((len(steps), min(2 * BAND, len(opening.node_phone))))
    chain = (opening.node_phone, opening.moves, opening.band, opening.end)
    total = _forward_backward(likelihoods, *chain, forward, found)
    return total, found / found.sum(1, keepdims=True)


@compiled
def _forward_backward(
    likelihoods: Floats,
    node_phone: Ints,
    moves: Floats,
    band: Ints,
    end: int,
    forward: Floats,
    found: Floats,
) -> float:
    """Adds to `found` what is proportional to each step's posteriors."""
    steps, width = forward.shape
    alpha, total = np.zeros(len(node_phone) + 2), 0.0  # node n is at n + 2
    alpha[2] = 1.0
    for step in range(steps):
        first, mass = band[step], 0.0
        for n in range(first + width - 1, first - 1, -1):
            entering = alpha[n + 2] * moves[n, 0] + alpha[n + 1] * moves[n, 1]
            alpha[n + 2] = (entering + alpha[n] * moves[n, 2]) * likelihoods[step, node_phone[n]]
            mass += alpha[n + 2]
        alpha[first : first + 2] = 0.0
        for n in range(first, first + width):
            alpha[n + 2] = forward[step, n - first] = max(alpha[n + 2] / mass, _TINY)
        total += np.log(mass)
    beta = np.zeros(len(node_phone) + 2)
    beta[end - 1 : end + 1] = 1.0
    for step in range(steps - 1, -1, -1):
        first, mass = band[step], 0.0
        for n in range(first, first + width):
            found[step, node_phone[n]] += forward[step, n - first] * beta[n]
            beta[n] *= likelihoods[step, node_phone[n]]
            mass += beta[n]
        beta[first + width : first + width + 2] = 0.0
        for n in range(band[max(step - 1, 0)], first + width):
            leaving = beta[n + 1] * moves[n + 1, 1] + beta[n + 2] * moves[n + 2, 2]
            beta[n] = max((beta[n] * moves[n, 0] + leaving) / mass, _TINY)
    return total + float(np.log(alpha[end + 1] + alpha[end + 2]))
