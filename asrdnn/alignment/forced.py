"""Forced alignment of a transcript, in time and memory that grow linearly with the recording.

Scores are (frames, states): the log-likelihoods of mixtures, or a network's through `scaled`.
Sound that no phone of the transcript stands for is scored as garbage: by the mean of the frame's
few best states. The right phones beat that, and wrong ones do not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.anchors import word_start_bounds
from asrdnn.arrays import Flags, Floats, Ints
from asrdnn.features.framing import Framing
from asrdnn.hmm.frame_labels import Token, segments_from_labels, untied_scores
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import NOISE_PHONE, SpokenText
from asrdnn.search.graphs import GAP, SKIP, Gaps, Skips, alignment_graph
from asrdnn.search.viterbi import BestPath, Window, viterbi, viterbi_within
from asrdnn.transcripts.transcription import Segment

PRIOR_SCALE = 0.5
EXACT_SECONDS = 60  # a longer recording is searched near its anchors
GARBAGE_SHARE = 0.05  # of the states
GAP_SECONDS = 0.7  # opening a gap costs as much as garbage loses in this time
PAUSE_SECONDS = 0.15  # a shorter silence in a gap is part of it
PAUSE_BONUS = 0.25  # of a gap's cost; or a short word is found on the wrong side of the gap
_WINDOW_FRAMES = 256
_BLOCK_FRAMES = 8192


class Losses(NamedTuple):
    """For each frame, how far a path's score falls below the best state's. See `fit.py`."""

    own: Floats
    by_chance: Floats  # about what an unrelated text would lose: twice what garbage does

    @classmethod
    def of(cls, achieved: Floats, best: Floats, garbage: Floats, silent: Flags) -> "Losses":
        """Silence that is aligned as silence says nothing of the text, and is zero in both."""
        return cls((best - achieved) * ~silent, 2 * (best - garbage) * ~silent)

    def misfit(self, frames: slice | Flags = slice(None)) -> float:
        return float(self.own[frames].sum() / max(float(self.by_chance[frames].sum()), 1e-9))


class Leeway(NamedTuple):
    """How freely a path may depart from its text. The costs are differences of scores."""

    gap: float  # to open one
    garbage: float  # in each frame, beside the best state
    favour: Floats  # (frames,) is added to the score of a gap
    skips: Skips | None = None


@dataclass(frozen=True)
class Alignment:
    """Where the model has no state for a frame's `spn`, `states` has the likeliest of all."""

    inventory: Inventory
    framing: Framing
    pauses: bool  # whether they were allowed between words
    gaps: bool
    states: Ints  # (frames,)
    labels: Ints  # (frames,) the token that begins at each frame, or -1
    tokens: list[Token]
    in_gap: Flags  # (frames,)
    losses: Losses

    def segments(self, log_posteriors: Floats) -> list[tuple[Segment, int | None]]:
        """Each phone, with its word's place in the transcript. Pauses and gaps have none."""
        found = segments_from_labels(
            self.labels, self.tokens, self.inventory, log_posteriors, self.framing
        )
        owners = [self.tokens[label].word for label in self.labels[self.labels >= 0]]
        return list(zip(found, owners, strict=True))


def scaled(log_posteriors: Floats, log_priors: Floats) -> Floats:
    return log_posteriors - np.float32(PRIOR_SCALE) * log_priors


def is_long_enough(inventory: Inventory, words: SpokenText, frames: int) -> bool:
    """Whether there is a frame for every state that the words must pass through."""
    return frames >= sum(map(inventory.fewest_frames, words or [[[inventory.silence]]]))


def is_long(frames: int, framing: Framing) -> bool:
    return frames > EXACT_SECONDS * framing.rate


def align(
    inventory: Inventory,
    words: SpokenText,
    scores: Floats,
    pauses: bool,
    framing: Framing,
    gaps: bool = False,
    leeway: Leeway | None = None,
) -> Alignment | None:
    """None when the audio is too short for the words. Only the leeway's `skips` leave any out.

    With `pauses`, silence may stand between words. With `gaps`, and in any long recording, so may
    speech that the transcript leaves out, which becomes an `spn` that belongs to no word.
    A `leeway` allows gaps too, at its own costs.
    """
    skips = leeway.skips if leeway else None
    if not is_long_enough(inventory, [] if skips else words, len(scores)):
        return None
    untied = untied_scores(inventory, scores)
    best, garbage = best_and_garbage(inventory.untied, untied)
    margin = float((best - garbage).mean())  # sets the penalties, whatever the scores' scale
    long = is_long(len(scores), framing)
    gap_costs = Gaps(GAP_SECONDS * framing.rate * margin) if gaps or long else None
    anything = garbage
    if leeway:
        gap_costs, anything = Gaps(leeway.gap, PAUSE_BONUS * leeway.gap), best - leeway.garbage
    # Garbage gets two columns after the model's own: one for the words' spn, and one for gaps.
    noise, gap, silence = inventory.size, inventory.size + 1, inventory.outputs(inventory.silence)
    own_noise = inventory.outputs(NOISE_PHONE)
    extra = {
        NOISE_PHONE: inventory.states.get(NOISE_PHONE, [noise] * inventory.usual_length),
        GAP: [gap],
        SKIP: [gap],
    }
    searched = inventory.with_phones(extra)
    graph, tokens = alignment_graph(searched, words, pauses, gap_costs, skips)
    quiet = scores[:, silence].max(1)

    def emissions(span: slice) -> Floats:
        block = np.c_[scores[span], anything[span], np.maximum(anything[span], quiet[span])]
        block[:, gap] += leeway.favour[span] if leeway else 0
        block[:, own_noise] = np.maximum(block[:, own_noise], anything[span, None])
        return np.asarray(block, np.float32)

    if long and words:
        earliest, latest = word_start_bounds(
            inventory.untied, words, untied, margin / 2, bool(skips)
        )
        windows = _windows(searched, tokens, earliest, latest, len(scores))
        path = viterbi_within(graph, emissions, list(windows))
    else:
        path = viterbi(graph, emissions(slice(None)))
    if path is None:
        return None
    in_gap, likeliest = path.states == gap, scores.argmax(1)
    in_noise = np.isin(path.states, [noise, *own_noise])
    states = np.where(path.states >= noise, likeliest, path.states).astype(np.int32)
    silent = np.isin(states, silence) & np.isin(likeliest, silence)
    achieved = np.where(in_noise, garbage, scores[np.arange(len(states)), states])
    losses = Losses.of(achieved, best, garbage, silent)
    losses.own[in_gap] = losses.by_chance[in_gap]
    if in_gap.any():
        paused = moving_mean(np.sign(quiet - anything), 2 * PAUSE_SECONDS * framing.rate) > 0
        path = _with_gaps_labelled(path, in_gap, paused, len(tokens))
        tokens += [Token(NOISE_PHONE), Token(inventory.silence)]
    return Alignment(inventory, framing, pauses, gaps, states, path.labels, tokens, in_gap, losses)


def best_and_garbage(inventory: Inventory, scores: Floats) -> tuple[Floats, Floats]:
    # A phone's own states are alike, so the few must be enough to hold a second phone's.
    few = max(round(GARBAGE_SHARE * inventory.size), 2 * inventory.usual_length, 3)
    best, garbage = np.empty((2, len(scores)), np.float32)
    for begin in range(0, len(scores), _BLOCK_FRAMES):
        span = slice(begin, begin + _BLOCK_FRAMES)
        top = np.sort(scores[span], axis=1)[:, -few:]
        best[span], garbage[span] = top[:, -1], top.mean(1)
    return best, garbage


def moving_mean(values: Floats, width: float) -> Floats:
    """Centred on each value, and over fewer near the ends."""
    sums, places = np.r_[0, np.cumsum(values, dtype=np.float64)], np.arange(len(values))
    first = np.maximum(places - int(width / 2), 0)
    last = np.minimum(places + int(width / 2) + 1, len(values))
    means: Floats = (sums[last] - sums[first]) / (last - first)
    return means


def _windows(
    inventory: Inventory, tokens: list[Token], earliest: Ints, latest: Ints, frames: int
) -> Iterator[Window]:
    """A word's nodes run up to the next word's, so they hold the pause and the gap after it."""
    nodes = np.cumsum([1, *(len(inventory.states[token.phone]) for token in tokens)])
    owners = np.maximum.accumulate([token.word or 0 for token in tokens])
    first_node = nodes[np.searchsorted(owners, np.arange(len(earliest) + 1))]
    for begin in range(0, frames, _WINDOW_FRAMES):
        end = min(begin + _WINDOW_FRAMES, frames)
        first = max(int(np.searchsorted(latest, begin)) - 1, 0)
        last = np.searchsorted(earliest, end, "right")
        yield Window(slice(begin, end), slice(first_node[first] - 1, first_node[last]))


def _with_gaps_labelled(path: BestPath, in_gap: Flags, paused: Flags, noise: int) -> BestPath:
    """A gap becomes tokens `noise` and, where it is `paused`, `noise + 1`."""
    kinds = np.where(in_gap, noise + paused, -1)
    begun = np.where(np.diff(kinds, prepend=-1) != 0, kinds, -1)
    return replace(path, labels=np.where(in_gap, begun, path.labels))
