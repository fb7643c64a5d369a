"""What flatters or narrows the PER of a set, as far as stage 0 can see it.

A caveat's words up to any colon stand beside the figure, so they must make sense alone.
"""

import filecmp
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from asrdnn.corpus.opened import Opened
from asrdnn.corpus.references import References, Sets
from asrdnn.phones import NOISE_PHONE, ScoringRule
from asrdnn.progress import counted, log

_NOTABLE_SHARE = 0.01
_SAMPLE_BYTES = 4096
_SHOWN = 3


def caveats_of(name: str, sets: Sets, references: References) -> list[str]:
    members, training = sets[name], sets.get("train", []) if name != "train" else []
    lines = _of_references(name, references)
    if any(map(_is_anonymous, [*members, *training])) and name != "train":
        lines.append("speakers unknown, and perhaps heard in training")
    trained_on = {(each.audio.source, each.speaker) for each in training}
    if cut := sum((each.audio.source, each.speaker) in trained_on for each in members):
        lines.append(f"{cut} of {len(members)} utterances are from recordings that were trained on")
    return lines


def _is_anonymous(each: Opened) -> bool:
    """Where Kaldi's users know no speaker, they give each utterance its own id as one."""
    return each.anonymous or each.speaker == each.id


def _of_references(name: str, references: References) -> list[str]:
    sentences = [each.words for each in references.sets[name].values()]
    unsaid = {word for word, way in references.guesses.items() if way[0].lower() == NOISE_PHONE}
    lines = []
    if references.spelled:
        lines.append("letters stand for phones: with no lexicon, the references are spellings")
    for words, what in (
        (references.guesses.keys() - unsaid, "guessed pronunciations"),
        (unsaid, f"{NOISE_PHONE} for unknown words"),
    ):
        counts = [sum(word in words for word in sentence) for sentence in sentences]
        if any(counts):
            lines.append(
                f"{what} in {len(counts) - counts.count(0)} of {len(counts)} references: "
                f"{sum(counts)} of the set's {sum(map(len, sentences))} words"
            )
    return lines


def warn_of_unheard_phones(references: References, rule: ScoringRule) -> None:
    counts = {
        name: Counter(phone for each in own.values() for phone in rule.apply(each.phones))
        for name, own in references.sets.items()
    }
    for name, own in counts.items():
        unheard = [phone for phone, _ in own.most_common() if phone not in counts["train"]]
        if (share := sum(map(own.__getitem__, unheard)) / own.total()) > _NOTABLE_SHARE:
            log.warning(
                f"warning: {share:.0%} of {name}'s phones never occur in training, and will be "
                f"errors; check their spelling: {' '.join(unheard[:10])}"
            )


def warn_of_what_was_heard(sets: Sets) -> None:
    speakers = {each.speaker for each in sets["train"] if not each.anonymous}
    copies = defaultdict(list)
    for each in sets["train"]:
        copies[_likeness(each)].append(each.audio.source)
    for name in sorted(sets.keys() - {"train"}):
        heard = sorted(speakers.intersection(each.speaker for each in sets[name]))
        if heard and name != "dev":
            log.warning(
                f"warning: {name} has {counted(len(heard), 'speaker')} heard in training, so its "
                f"PER will be lower than for a new speaker: {_some(heard)}"
            )
        shared = [
            f"{each.audio.source} is {original}"
            for each in sets[name]
            for original in copies.get(_likeness(each), [])[:1]
            if original == each.audio.source or filecmp.cmp(original, each.audio.source, False)
        ]
        if shared:
            log.warning(
                f"warning: {name} has the same audio as train in "
                f"{counted(len(shared), 'utterance')}, which flatters its PER: {_some(shared)}"
            )


def _likeness(each: Opened) -> Hashable:
    """The same for copies of a file, and quick to find."""
    audio = each.audio
    content: Hashable = audio.source
    if not audio.is_pipe and os.path.isfile(audio.source):
        size = os.path.getsize(audio.source)
        with open(audio.source, "rb") as stream:
            stream.seek(size // 2)
            content = size, hash(stream.read(_SAMPLE_BYTES))
    return content, audio.start, audio.end, audio.channel


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + ", ..." * (len(names) > _SHOWN)
