"""Aligning a text that is not quite what was said: which of its words were spoken, and when.

A search that may skip words proposes those that were not. It is made more reluctant the worse the
model hears the other words. Skipped words are then put back where a sound could be hiding them.
Scores are a network's, through `scaled`, and the costs are in their units at 100 frames a second.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.fit import TOO_SHORT, Verdict, is_high, judge
from asrdnn.alignment.forced import Alignment, Leeway, Losses, align, best_and_garbage
from asrdnn.arrays import Flags, Floats, Ints
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.hmm.frame_labels import untied_scores
from asrdnn.hmm.inventory import Inventory
from asrdnn.phones import SpokenText
from asrdnn.search.graphs import Skips

# Each is a cost for a model that hears perfectly, and its rise with the words' loss in a frame.
GAP, GARBAGE, RUN, PHONE = (40, 40), (1.4, 1.1), (16, 35), (2, 3)
OUTSIDE = 0.3  # the share of garbage's cost that is waived for each second outside a turn
FEW_WORDS = 3  # so few may be mumbled, whatever is heard in their place
UNSURE = (0.1, 2)  # with a clarity between these, even a text that does not fit is placed
UNCLEAR = 0.7  # of the other words' clarity
QUIET_DECIBELS = 36  # below the loud frames
FOUND_SHARE = (0.1, 0.4)  # of the text or of the speech; a search that finds less is not believed
POOR_LOSS = 2.0  # nor is one whose words lose more in a frame; then every word is placed
BESIDE = -1
_SEARCHES, _SETTLED = 3, 0.3
_CHANCE_STATES = 12  # a short word of a wrong text is often found somewhere


def decibels(pieces: Iterable[Floats], framing: Framing) -> Floats:
    """The level of each frame, and of a few more at the end."""
    levels, left = [], np.zeros(0, np.float32)
    for piece in pieces:
        samples = np.concatenate([left, piece])
        whole, left = np.split(samples, [len(samples) // framing.shift * framing.shift])
        levels.append(10 * np.log10(whole.reshape(-1, framing.shift).var(1) + 1e-10))
    return np.concatenate(levels)[1:]  # a frame's centre lies in the block after its first


def quiet_level(levels: Floats) -> float:
    return float(np.percentile(levels, 95)) - QUIET_DECIBELS if len(levels) else 0.0


class RoughText(NamedTuple):
    """A turn. Its `own` words lie between a few of its neighbours', which show where it ends."""

    words: SpokenText
    own: slice
    outside: Floats  # the seconds by which each frame lies outside its rough times


def align_said(
    inventory: Inventory, text: RoughText, scores: Floats, loud: Flags, framing: Framing
) -> tuple[Alignment | None, Verdict]:
    """Tokens count the text's own words. An unsaid one has none, and a neighbour's is `BESIDE`.

    There is no alignment if there is too little sound. `loud` marks the frames with enough sound to
    hide a word, and `scores` may be changed there.
    """
    words, inside = text.words, text.outside <= 0
    numbers, needed = np.full(len(words), BESIDE), np.zeros(len(words), int)
    numbers[text.own] = range(len(words[text.own]))
    needed[text.own] = [inventory.fewest_frames(word) for word in words[text.own]]
    found, loss, leeway = _with_skips(inventory, text, scores, framing)
    if found is None:
        return None, TOO_SHORT
    owners, own, loud = _owners(found), numbers != BESIDE, loud & inside
    said = np.isin(np.arange(len(words)), owners)
    speech = max(int(np.count_nonzero(found.losses.by_chance[inside])), 1)
    share = max(needed[said].sum() / needed.sum(), sum(own[owners[owners >= 0]]) / speech)
    least = FOUND_SHARE[0] + FOUND_SHARE[1] * loss + _CHANCE_STATES / needed.sum()
    doubted = loss > POOR_LOSS or share < min(least, 0.5)
    if doubted and loud.sum() < needed.sum():
        return None, TOO_SHORT
    leeway = _leeway(POOR_LOSS, framing, text.outside) if doubted else leeway
    leeway = leeway._replace(skips=None)
    if not said.all():
        said |= own & (doubted or _hidden(found, owners, needed, scores, loud))
        found = align(inventory, list(compress(words, said)), scores, True, framing, leeway=leeway)
    if found is None:
        return None, TOO_SHORT
    kept = numbers[said].tolist()
    tokens = [t if t.word is None else t._replace(word=kept[t.word]) for t in found.tokens]
    found = replace(found, tokens=tokens)
    verdict = _verdict(found, list(compress(words, said & own)), scores, inside, doubted)
    if verdict.wrong and not UNSURE[0] < _clarity(inventory, scores)[loud].mean() < UNSURE[1]:
        found = align(inventory, [], scores, True, framing, leeway=leeway)
    return found, verdict


def _with_skips(
    inventory: Inventory, text: RoughText, scores: Floats, framing: Framing
) -> tuple[Alignment | None, float, Leeway]:
    """Also what its words lose in a frame, and the leeway that suits this."""
    loss = 0.0
    for _ in range(_SEARCHES):
        leeway = _leeway(loss, framing, text.outside)
        if not (found := align(inventory, text.words, scores, True, framing, leeway=leeway)):
            break
        losses = found.losses.own[_owners(found) >= 0]
        assumed, loss = loss, float(losses.mean()) if len(losses) else POOR_LOSS / 2
        if loss < assumed + _SETTLED:
            break
    return found, loss, leeway


def _leeway(loss: float, framing: Framing, outside: Floats) -> Leeway:
    gap, garbage, run, phone = (least + rise * loss for least, rise in (GAP, GARBAGE, RUN, PHONE))
    frames = framing.rate / STANDARD_FRAMING.rate
    # Other speech is expected around a turn, so a gap at either end is nearly free to open.
    favour = garbage * OUTSIDE * np.maximum(outside, -0.1)
    for edge in (slice(1), slice(-1, None)):
        favour[edge] += 0.8 * gap * frames * np.isfinite(outside[edge])
    return Leeway(gap * frames, garbage, favour, Skips(run * frames, phone * frames))


def _verdict(
    found: Alignment, words: SpokenText, scores: Floats, inside: Flags, doubted: bool
) -> Verdict:
    """The speech of other turns is struck from the losses. The judge needs its own alignment."""
    spoken = _owners(found) >= 0
    for losses in found.losses:
        losses *= inside | spoken
    of_words = Losses(*(losses[spoken] for losses in found.losses))
    if not (doubted or is_high(of_words, found.inventory, found.framing)):
        return Verdict(found.losses.misfit())
    first, last = np.flatnonzero(inside | spoken)[[0, -1]]
    own = scores[first : last + 1]
    return judge(align(found.inventory, words, own, True, found.framing, True), words, own, doubted)


def _owners(found: Alignment) -> Ints:
    """Each frame's word, or a negative number."""
    begins = np.flatnonzero(found.labels >= 0)
    words = [found.tokens[label].word for label in found.labels[begins]]
    lengths = np.diff(begins, append=len(found.labels))
    return np.repeat([-1 if word is None else word for word in words], lengths)


def _clarity(inventory: Inventory, scores: Floats) -> Floats:
    """The margin by which each frame is heard as one phone. It is zero where silence is heard."""
    best, garbage = best_and_garbage(inventory.untied, untied_scores(inventory, scores))
    return np.where(
        np.isin(scores.argmax(1), inventory.outputs(inventory.silence)), 0, best - garbage
    )


def _hidden(found: Alignment, owners: Ints, needed: Ints, scores: Floats, loud: Flags) -> Flags:
    """The skipped words that have room between their neighbours, in sound that is not other speech.

    A model takes such sound for silence, so silence is ruled out there.
    """
    silence = found.inventory.outputs(found.inventory.silence)
    clarity = _clarity(found.inventory, scores)
    frames = np.flatnonzero(owners >= 0)
    usual, hidden = clarity[frames].mean(), np.zeros(len(needed), bool)
    spoken, frames = np.r_[-1, owners[frames], len(needed)], np.r_[-1, frames, len(owners)]
    for at in np.flatnonzero(np.diff(spoken) > 1):
        run = slice(spoken[at] + 1, spoken[at + 1])
        room = frames[at] + 1 + np.flatnonzero(loud[frames[at] + 1 : frames[at + 1]])
        if len(room) >= needed[run].sum() > 0 and (
            np.count_nonzero(needed[run]) <= FEW_WORDS or clarity[room].mean() < UNCLEAR * usual
        ):
            hidden[run] = True
            scores[np.ix_(room, silence)] = scores[room].min(1, keepdims=True)
    return hidden
