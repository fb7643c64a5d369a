"""What flatters or narrows the PER of a set, as far as stage 0 can see it.

A caveat's words up to any colon stand beside the figure, so they must make sense alone.
"""

from collections import Counter

from asrdnn.corpus.listing import some_of
from asrdnn.corpus.opened import Opened
from asrdnn.corpus.references import References, Sets
from asrdnn.errors import AsrdnnError
from asrdnn.phones import NOISE_PHONE, ScoringRule
from asrdnn.progress import counted, log

_NOTABLE_SHARE = 0.01
_TIMITS_UTTERANCES = {"train": 3696, "dev": 400, "test": 192}
_TIMITS_SCORED_PHONES = {"dev": 15_057, "test": 7_215}


def caveats_of(name: str, sets: Sets, references: References) -> list[str]:
    members, training = sets[name], sets.get("train", []) if name != "train" else []
    lines = _of_references(name, references)
    for caveat, count in Counter(each.caveat for each in members if each.caveat).items():
        lines.append(f"{count} of {len(members)} utterances {caveat}")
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


def count_scored_phones(
    name: str, members: list[Opened], references: References, rule: ScoringRule
) -> int:
    """The set's size goes to the log. A set with nothing to score is refused."""
    scored = [phone for each in references.sets[name].values() for phone in rule.apply(each.phones)]
    minutes = sum(each.seconds for each in members) / 60
    speakers = counted(len({each.speaker for each in members}), "speaker")
    if any(each.anonymous for each in members):
        speakers = "speakers unknown"
    log.info(
        f"{name}: {counted(len(members), 'utterance')}, {speakers}, "
        f"{minutes:.1f} min, {len(scored)} scored phones"
    )
    if set(scored) <= {NOISE_PHONE}:
        raise AsrdnnError(
            f"the {name} set has no phone but silence and noise: check its transcripts and lexicon"
        )
    return len(scored)


def unlike_timits_own(name: str, utterances: int, scored: int) -> list[str]:
    standard = _TIMITS_UTTERANCES[name], _TIMITS_SCORED_PHONES.get(name, scored)
    if (utterances, scored) == standard:
        return []
    phones = f" and {standard[1]} scored phones" if name in _TIMITS_SCORED_PHONES else ""
    caveat = (
        f"not TIMIT's standard {name} set: that has {standard[0]} utterances{phones}; "
        "this PER will not compare with published ones"
    )
    log.warning(f"warning: {caveat}")
    return [caveat]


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


def warn_of_heard_speakers(sets: Sets) -> None:
    speakers = {each.speaker for each in sets["train"] if not each.anonymous}
    for name in sorted(sets.keys() - {"train", "dev"}):
        if heard := speakers.intersection(each.speaker for each in sets[name]):
            log.warning(
                f"warning: {name} has {counted(len(heard), 'speaker')} heard in training, so its "
                f"PER will be lower than for a new speaker: {some_of(heard)}"
            )
