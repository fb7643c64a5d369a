"""A data directory's transcripts as they are scored against one model's hypotheses."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import TEXT
from asrdnn.folders.data import DataDir
from asrdnn.phones import (
    NOISE_PHONE,
    SILENCE,
    TIMIT_SILENCE,
    ScoringRule,
    bare,
    is_arpabet,
    respelled,
)

HOPELESS_PER = 90
_CLOSURES = {"cl", "vcl", "bcl", "dcl", "gcl", "pcl", "tcl", "kcl"}


def _has_closures(phones: Iterable[str]) -> bool:
    """TIMIT's phones do, and its rule scores them as silence. CMUdict's have none."""
    return not _CLOSURES.isdisjoint(map(str.lower, phones))


def _usual_rule(data: DataDir, used: Collection[str]) -> Literal["timit", "plain"]:
    """TIMIT's phones, all 61 or Kaldi's 48, get TIMIT's rule in whatever form they came."""
    marked = TIMIT_SILENCE in used or (_has_closures(used) and data.marks_silence)
    as_timit = marked and is_arpabet(set(used) - {data.facts["silence"], NOISE_PHONE})
    return "timit" if as_timit or data.facts["scoring"] == "timit" else "plain"


@dataclass(frozen=True)
class ScoredText:
    rule: ScoringRule
    model_silence: str
    # Between TIMIT's phones and CMUdict's, only the 39 phones without silence are common ground.
    across_sets: bool = False
    phones: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: DataDir,
        phones: Collection[str],
        silence: str,
        asked: Literal["auto", "timit", "plain"],
    ) -> "ScoredText":
        """`phones` and `silence` are the model's."""
        if asked == "timit" and not data.marks_silence:
            raise AsrdnnError(
                "data.scoring=timit scores silence, which these transcripts do not mark: "
                "set data.scoring=plain"
            )
        used = {phone for sentence in data.text.values() for phone in sentence}
        name = _usual_rule(data, used) if asked == "auto" else asked
        spelling = {phone: respelled(phone, phones) for phone in used}
        spoken = [bare(phone) for phone in used if phone != data.facts["silence"]]
        arpabet = 2 * sum(is_arpabet([phone]) for phone in spoken) > len(spoken)
        timit_text = name == "timit" and _has_closures(used)
        across = (
            asked == "auto"
            and arpabet
            and (
                (timit_text and not _has_closures(phones))
                or (name == "plain" and _has_closures(phones) and not _has_closures(used))
            )
        )
        empty = cls(
            ScoringRule("timit" if across else name, data.facts["silence"]), silence, across
        )
        text = {key: empty.scored(map(spelling.__getitem__, own)) for key, own in data.text.items()}
        known, said = set(empty.scored(phones)), [phone for own in text.values() for phone in own]
        if not said:
            raise AsrdnnError(f"{data.folder / TEXT} has no phone but silence: check it")
        if 2 * len(foreign := [phone for phone in said if phone not in known]) > len(said):
            raise AsrdnnError(
                f"{data.folder / TEXT} is not in the model's phones: it has "
                f"{' '.join(list(dict.fromkeys(foreign))[:5])}. For transcripts in words, use "
                "`asrdnn evaluate`, which reads them with a lexicon"
            )
        return cls(empty.rule, silence, across, text)

    def scored(self, phones: Iterable[str]) -> list[str]:
        own = [self.rule.silence if phone == self.model_silence else phone for phone in phones]
        if not self.across_sets:
            return self.rule.apply(own)
        spoken = (bare(phone) for phone in own if phone != self.rule.silence)
        return [phone for phone in self.rule.apply(spoken) if phone != SILENCE]

    def __str__(self) -> str:
        return "folded to 39 phones, silence not scored" if self.across_sets else str(self.rule)

    @property
    def caveats(self) -> list[str]:
        line = "another phone set: the model's and the transcripts' are folded to 39 phones"
        return [line] if self.across_sets else []
