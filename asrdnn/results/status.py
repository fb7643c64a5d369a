"""Which PERs of an experiment are current, and why the others are not."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.chain import stale_behind
from asrdnn.experiment.directory import SCORED_SETS, Experiment, InUse, experiment_folders, locked
from asrdnn.experiment.record import load_record, record_path
from asrdnn.experiment.script import Stale, earliest, named
from asrdnn.filenames import PER, WER
from asrdnn.results.scores import Score

FOR_KALDI = "decode with Kaldi"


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
            why = f"needs {named(stale.step)}" if stale else self.why_no_per or "it has no such set"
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
