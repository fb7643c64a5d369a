"""The PERs and WERs that `score.sh` left: which are current, and why the others are not."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.chain import stale_behind
from asrdnn.experiment.directory import SCORED_SETS, Experiment, InUse, experiment_folders, locked
from asrdnn.experiment.record import load_record, record_path
from asrdnn.experiment.script import Stale, earliest, named
from asrdnn.filenames import PER, WER
from asrdnn.folders.heard import OUTSIDE_AUDIO
from asrdnn.kaldi.tables import read_token_table
from asrdnn.progress import shown
from asrdnn.scoring.rates import Errors, count_errors

Pairs = dict[str, tuple[list[str], list[str]]]
FOR_KALDI = "decode with Kaldi"
OTHER_SETTINGS = "other settings"
_WITHDRAWN = "stale_"


class Measure(NamedTuple):
    file: str
    units: str
    tables: tuple[str, str]  # the references and the hypotheses, as scored

    @property
    def name(self) -> str:
        return self.file.upper()

    @property
    def figures(self) -> str:
        return f"{self.file}.json"


PHONES = Measure(PER, "phones", ("ref.txt", "hyp.txt"))
WORDS = Measure(WER, "words", ("ref_words.txt", "hyp_words.txt"))
_FILES = [name for each in (PHONES, WORDS) for name in (each.file, each.figures)]


@dataclass(frozen=True)
class Score:
    folder: Path
    measure: Measure = PHONES

    @property
    def words(self) -> "Score | None":
        """The WER that stands beside this PER."""
        return Score(self.folder, WORDS) if (self.folder / WER).exists() else None

    @property
    def name(self) -> str:
        return self.folder.name.removeprefix("decode_")

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The `per` or `wer`, the `low` and `high` ends of its interval, sizes and `caveats`."""
        return read_json(self.folder / self.measure.figures)

    @property
    def per(self) -> float:
        """Or the WER, where that is the measure."""
        return float(self.figures[self.measure.file])

    @property
    def caveats(self) -> list[str]:
        """Each in a few words. The PER file has them in full."""
        return list(
            dict.fromkeys(re.split(": |; see ", line)[0] for line in self.figures["caveats"])
        )

    @property
    def outside_audio(self) -> bool:
        return OUTSIDE_AUDIO in self.caveats

    @property
    def interval(self) -> str:
        return f"{self.figures['low']:.1f} to {self.figures['high']:.1f}"

    @property
    def remark(self) -> str:
        """What must stand beside the PER."""
        return f" ({'; '.join(self.caveats)})" if self.caveats else ""

    def line(self) -> str:
        path = self.folder / self.measure.file
        return f"{path.read_text('utf-8').splitlines()[0]}{self.remark}  {shown(path)}"

    def lines(self) -> list[str]:
        """The PER's, and the WER's if there is one."""
        return [each.line() for each in (self, self.words) if each]

    def pairs(self) -> Pairs:
        """Each utterance's reference and hypothesis, as scored."""
        said, heard = (read_token_table(self.folder / name) for name in self.measure.tables)
        return {key: (phones, heard[key]) for key, phones in said.items()}

    def errors(self) -> Errors:
        return count_errors(list(self.pairs().values()))

    def has_references_of(self, other: "Score") -> bool:
        own, others = (read_token_table(e.folder / e.measure.tables[0]) for e in (self, other))
        return own == others

    def withdraw(self) -> bool:
        """Keep the files under names that nothing takes for a result. True if there were any."""
        paths = [path for name in _FILES if (path := self.folder / name).exists()]
        for name in _FILES if paths else ():  # `restore` must not bring back an older WER
            (self.folder / (_WITHDRAWN + name)).unlink(missing_ok=True)
        for path in paths:
            path.replace(path.with_name(_WITHDRAWN + path.name))
        return bool(paths)

    def restore(self) -> None:
        for name in _FILES:
            if (path := self.folder / (_WITHDRAWN + name)).exists():
                path.replace(self.folder / name)


@dataclass(frozen=True)
class Result:
    folder: Path
    experiment: Experiment | None = None  # None if its settings cannot be read
    scores: dict[str, Score] = field(default_factory=dict)  # the current ones, by set
    stale: dict[Path, Stale] = field(default_factory=dict)  # the other folders of hypotheses
    why_no_per: str | None = None  # on the set named test

    @classmethod
    def of(cls, folder: Path, sound: set[Path] | None = None) -> "Result":
        try:
            experiment = Experiment.open(folder)
        except AsrdnnError:
            return cls(folder, why_no_per="not readable by this asrdnn")
        try:
            return cls._checked(experiment, set() if sound is None else sound)
        except AsrdnnError as error:  # such as a finetune.init that is gone
            stale = dict.fromkeys(_scored(experiment), Stale("finetune", folder, str(error)))
            return cls(folder, experiment, {}, stale, f"needs {named('finetune')}")

    @classmethod
    def _checked(cls, experiment: Experiment, sound: set[Path]) -> "Result":
        scores, stale, test = {}, {}, experiment.per_file("test").parent
        for folder in _scored(experiment):
            record = load_record(record_path(folder, "score"))
            found = stale_behind([record], experiment, sound) if record else []
            if first := earliest(found) if record else _first_due(experiment, folder, sound):
                stale[folder] = first
            elif (folder / PER).exists():
                scores[Score(folder).name] = Score(folder)
        why = f"needs {named(stale[test].step)}" if test in stale else FOR_KALDI
        return cls(experiment.folder, experiment, scores, stale, None if "test" in scores else why)

    @property
    def name(self) -> str:
        return self.folder.name

    def current(self) -> Experiment:
        if self.experiment is None or self.why_no_per:
            raise AsrdnnError(f"{self.name} has no current PER: {self.why_no_per}")
        return self.experiment

    def score(self, subset: str) -> Score:
        if subset not in self.scores:
            stale = self.stale.get(self.folder / f"decode_{subset}")
            why = self.why_no_per or "it has no such set"
            if stale:
                why = f"needs {named(stale.step)}, as {stale.reason}"
            raise AsrdnnError(f"{self.name} has no current PER on {subset}: {why}")
        return self.scores[subset]

    def withdraw(self) -> list[Score]:
        """Those of its PERs that are out of date. Returns the ones that were still in place."""
        return [score for score in map(Score, self.stale) if score.withdraw()]


def _scored(experiment: Experiment) -> list[Path]:
    usual = [experiment.per_file(subset).parent for subset in SCORED_SETS]
    others = sorted(path.parents[1] for path in experiment.folder.glob("*/records/score.json"))
    return list(dict.fromkeys([*usual, *others]))


def _first_due(experiment: Experiment, decoded: Path, sound: set[Path]) -> Stale | None:
    """For a set that was never scored: how far the usual steps have come."""
    usual = [
        ("prepare_data", experiment.data),
        ("make_features", experiment.feats / "train"),
        ("compute_cmvn", experiment.cmvn),
        ("align", experiment.ali / "train"),
        *[("train_fmllr", experiment.cmvn)] * experiment.resolved.normalise.adapts,
        ("pretrain", experiment.stack),
        ("finetune", experiment.folder),
        ("tune", experiment.per_file("dev").parent),
        ("score", decoded),
    ]
    records = [load_record(record_path(folder, step)) for step, folder in usual]
    trained = [step for step, _ in usual].index("finetune")
    start = trained if records[trained] else 0  # it may have had other inputs than the usual
    missing = [
        Stale(step, folder, "it has not finished with these settings")
        for (step, folder), record in zip(usual[start:], records[start:], strict=True)
        if record is None
    ]
    return earliest([*stale_behind(filter(None, records[start:]), experiment, sound), *missing])


def collect_results(work: Path, sound: set[Path] | None = None) -> list[Result]:
    """`sound` has shared records that have just been checked."""
    sound = set() if sound is None else sound
    return [Result.of(folder, sound) for folder in experiment_folders(work)]


def withdraw_outdated(work: Path, running: Path | None) -> None:
    """From every experiment, after a step replaced what they may share. The caller is part of
    `running`. Any other experiment that is running sees to its own PERs.
    """
    for result in collect_results(work):
        if result.folder == running:
            result.withdraw()
        elif any((folder / name).exists() for folder in result.stale for name in (PER, WER)):
            with suppress(InUse), locked(result.folder, "withdrawing a PER"):
                Result.of(result.folder).withdraw()  # it may have finished since
