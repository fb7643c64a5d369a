"""Which utterances of a set are fit to train on, by the verdicts of `fit.py`."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrdnn.alignment.fit import HIGH, TOO_SHORT, Verdict, judge_labels, wrong_texts
from asrdnn.alignment.flat_start import to_learn_from, train_mixtures
from asrdnn.alignment.forced import is_long_enough
from asrdnn.alignment.set_aligner import SetAligner, Speech
from asrdnn.arrays import Computed, Ints
from asrdnn.errors import AsrdnnError
from asrdnn.hmm.gmm import Mixtures
from asrdnn.hmm.inventory import Inventory
from asrdnn.progress import counted, log

ROUNDS = 3
FEWEST_FITTING = 0.2  # of a training set
NEIGHBOUR_BETTER = 0.6  # a neighbour's text fits if its misfit is under this share of the own one's
LABELS_TO_LEARN = 500_000  # frames, which are enough for one Gaussian a state

Judged = tuple[Mapping[str, Ints], Mapping[str, Verdict]]
Run = Callable[[SetAligner, Sequence[str]], Judged]  # aligns these utterances, perhaps in jobs


class Round(NamedTuple):
    """What one model made of a set."""

    states: Mapping[str, Ints]
    verdicts: Mapping[str, Verdict]
    learned: Sequence[str] = ()  # the utterances of the set that the model was trained on
    aligner: SetAligner | None = None


@dataclass(frozen=True)
class Screening:
    round: Round
    utterances: Sequence[str]  # all of the set's, also those that have no labels
    wrong: Mapping[str, str | None]  # each with a neighbour whose transcript fits it

    @classmethod
    def of(cls, found: Round, speakers: Mapping[str, str]) -> "Screening":
        verdicts = {key: found.verdicts[key] for key in found.states}
        wrong: dict[str, str | None] = dict.fromkeys(wrong_texts(verdicts, speakers))
        keys = sorted(found.verdicts)
        for index, key in enumerate(keys):
            if found.aligner and key in verdicts and verdicts[key].against_shuffled:
                limit = min(NEIGHBOUR_BETTER * verdicts[key].misfit, HIGH)
                for other in keys[max(index - 1, 0) : index + 2]:
                    if other != key and found.aligner.misfit(key, other) < limit:
                        wrong[key] = other
        return cls(found, list(speakers), wrong)

    @property
    def states(self) -> Mapping[str, Ints]:
        kept = (key for key in self.round.states if key not in self.wrong)
        return Computed(kept, self.round.states.__getitem__)

    def require_enough(self, data: Path) -> None:
        verdicts, kept = self.round.verdicts, len(self.states)
        if not self.round.states:
            why = "too short for their transcripts" if verdicts else "without labels"
            raise AsrdnnError(
                f"{data}: all utterances are {why}: check that the ids and audio are right"
            )
        if kept < FEWEST_FITTING * len(verdicts):
            shifted = [f", and that of {b} fits {a}" for a, b in self.wrong.items() if b]
            raise AsrdnnError(
                f"{data}: the transcript fits the audio in only {kept} of "
                f"{counted(len(verdicts), 'utterance')}{''.join(shifted[:1])}. Check that each "
                "transcript, with any times or imported alignment, belongs to its recording, and "
                "that the lexicon and any align.model are of its language"
            )

    def table(self) -> str:
        """A line for each utterance: the doubtful ones first, and the worst first among them."""
        rows = []
        for key in self.utterances:
            verdict = self.round.verdicts.get(key, Verdict(math.inf))
            remark = self._remark(key, verdict)
            line = f"{key} {verdict.misfit:.2f} {f'doubtful ({remark})' if remark else 'ok'}\n"
            rows.append((not remark, -verdict.misfit, line))
        return "".join(line for *_, line in sorted(rows))

    def _remark(self, key: str, verdict: Verdict) -> str:
        if key not in self.round.verdicts:
            return "left out: it has no labels"
        if key not in self.round.states:
            return "left out: too short for its transcript"
        if key in self.wrong:
            other = self.wrong[key]
            return f"left out: the transcript of {other} fits it" if other else "left out"
        if verdict.spans:
            return f"seconds {', '.join(f'{a:.0f} to {b:.0f}' for a, b in verdict.spans)}"
        return "kept: it is heard badly" if verdict.suspect else ""

    def caveats(self, name: str, listed_in: Path) -> list[str]:
        """Sentences for the notes on a result."""
        verdicts, total = self.round.verdicts, counted(len(self.utterances), "utterance")
        partly = sum(bool(verdicts[key].spans) for key in self.states)
        counts = {
            "left out of training, as the transcript does not fit the audio": len(self.wrong),
            "left out of training, as too short for the transcript": (
                len(verdicts) - len(self.round.states)
            ),
            "left out of training, for lack of labels": len(self.utterances) - len(verdicts),
            "used in training, although a stretch of the transcript does not fit": partly,
        }
        return [
            f"{count} of {name}'s {total} {'was' if count == 1 else 'were'} {how}; see {listed_in}"
            for how, count in counts.items()
            if count
        ]


def screen_transcripts(aligner: SetAligner, run: Run) -> Screening:
    """With a model that is trained already."""
    return Screening.of(_aligned(aligner, run), aligner.speech.speakers)


def screen_flat_start(speech: Speech, inventory: Inventory, run: Run) -> Screening:
    def attempt(trusted: Sequence[str]) -> Round:
        texts = Computed(trusted, speech.transcripts.__getitem__)
        mixtures = train_mixtures(inventory, texts, speech.cepstra, speech.pauses, speech.framing)
        learned = to_learn_from(inventory, texts, speech.lengths.__getitem__, speech.framing)
        return _aligned(SetAligner.by_mixtures(speech, inventory, mixtures), run, learned)

    keys, too_short = _by_length(speech, inventory)
    if not keys:
        return Screening.of(Round({}, too_short), speech.speakers)
    return _in_rounds(keys, attempt, speech.speakers)


def _by_length(speech: Speech, inventory: Inventory) -> tuple[list[str], dict[str, Verdict]]:
    """The utterances that are long enough for their transcripts, and a verdict on the others."""
    texts = speech.transcripts
    known = {key: frames for key, frames in speech.lengths.items() if key in texts}
    short = {k: TOO_SHORT for k, n in known.items() if not is_long_enough(inventory, texts[k], n)}
    return [key for key in known if key not in short], short


def _aligned(aligner: SetAligner, run: Run, learned: Sequence[str] = ()) -> Round:
    keys, too_short = _by_length(aligner.speech, aligner.inventory)
    states, verdicts = run(aligner, keys)
    return Round(states, {**too_short, **verdicts}, learned, aligner)


def _in_rounds(
    keys: Sequence[str], attempt: Callable[[Sequence[str]], Round], speakers: Mapping[str, str]
) -> Screening:
    """`attempt` trains a model on some of the utterances, and judges them all with it.

    Wrong texts spoil a model, which also learns them a little. So it is trained again without the
    suspects. If they all prove sound, the first model stands.
    """
    first = last = attempt(keys)
    for number in range(1, ROUNDS + 1):
        suspects = _suspects(keys, last.verdicts, speakers)
        trusted = [key for key in keys if key not in suspects]
        if len(trusted) < FEWEST_FITTING * len(keys):
            found = Screening.of(last, speakers)
            return Screening(
                last, found.utterances, {k: found.wrong.get(k) for k in sorted(suspects)}
            )
        if number == ROUNDS or suspects.isdisjoint(last.learned):
            break
        log.info(f"learning again, without {counted(len(suspects), 'utterance')} that may not fit")
        last = attempt(trusted)
    found = Screening.of(last, speakers)
    return found if found.wrong else Screening(first, found.utterances, {})


def _suspects(
    keys: Sequence[str], verdicts: Mapping[str, Verdict], speakers: Mapping[str, str]
) -> set[str]:
    """If most of a speaker's utterances are suspect, the rest may have been learned by heart."""
    votes = Counter[str]()
    for key in keys:
        votes[speakers[key]] += 1 if verdicts[key].suspect else -1
    return {key for key in keys if verdicts[key].suspect or votes[speakers[key]] > 0}


def screen_labels(speech: Speech, inventory: Inventory, given: Mapping[str, Ints]) -> Screening:
    """For labels that came with their times, by one Gaussian a state that learns from them."""
    cepstra, speakers, framing = speech.cepstra, speech.speakers, speech.framing
    untied, own_state = inventory.untied, np.zeros(inventory.size, np.int32)
    for phone, positions in inventory.choices.items():
        for state, outputs in zip(untied.states[phone], positions, strict=True):
            own_state[outputs] = state

    def attempt(trusted: Sequence[str]) -> Round:
        some = trusted[:: 1 + sum(speech.lengths[key] for key in trusted) // LABELS_TO_LEARN]
        frames = np.concatenate([cepstra(key) for key in some])
        states = own_state[np.concatenate([given[key] for key in some])]
        mixtures = Mixtures.flat(untied.size, frames.shape[1]).reestimated(frames, states)
        verdicts = {
            key: judge_labels(
                untied, own_state[own], mixtures.log_likelihoods(cepstra(key)), framing
            )
            for key, own in given.items()
        }
        return Round(given, verdicts, some)

    if not given:
        return Screening.of(Round({}, {}), speakers)
    return _in_rounds(list(given), attempt, speakers)
