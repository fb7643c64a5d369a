"""The results of a work directory. A PER is shown only while all that it rests on is unchanged."""

from dataclasses import dataclass
from pathlib import Path

from asrdnn.corpus.named import shown_name
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, SCORED_SETS, Experiment
from asrdnn.experiment.stages import STAGES
from asrdnn.kaldi.tables import read_token_table
from asrdnn.scoring.errors import Phones


@dataclass(frozen=True)
class Result:
    name: str
    experiment: Experiment | None  # None if its settings cannot be read
    why_no_per: str | None

    @classmethod
    def of(cls, folder: Path, known: dict[Path, str | None] | None = None) -> "Result":
        try:
            experiment = Experiment.open(folder)
            stale = experiment.stale_stages(known)
        except AsrdnnError:
            return cls(folder.name, None, "not readable by this asrdnn")
        if stale:
            return cls(folder.name, experiment, f"needs {STAGES[next(iter(stale))]}")
        scored = experiment.per_file("test").exists()
        return cls(folder.name, experiment, None if scored else "decode with Kaldi")

    def current(self) -> Experiment:
        if self.experiment is None or self.why_no_per:
            raise AsrdnnError(f"{self.name} has no current PER: {self.why_no_per}")
        return self.experiment

    def row(self) -> dict[str, str]:
        corpus = self.experiment.config.corpus if self.experiment else ""
        row = {"experiment": self.name, "corpus": shown_name(corpus)}
        row |= {"dev PER": "", "test PER": "", "95% interval": "", "note": self.why_no_per or ""}
        if not self.why_no_per:
            dev, test = map(self.current().figures, SCORED_SETS)
            row["dev PER"], row["test PER"] = f"{dev['per']:.2f}", f"{test['per']:.2f}"
            row["95% interval"] = f"{test['low']:.1f} to {test['high']:.1f}"
        return row


def collect_results(work: Path) -> list[Result]:
    known: dict[Path, str | None] = {}
    return [
        Result.of(path.parent, known) for path in sorted((work / "exp").glob(f"*/{CONFIG_FILE}"))
    ]


def scored_pairs(experiment: Experiment, subset: str) -> dict[str, tuple[Phones, Phones]]:
    folder = experiment.per_file(subset).parent
    hypotheses = read_token_table(folder / "hyp.txt")
    return {
        key: (phones, hypotheses[key])
        for key, phones in read_token_table(folder / "ref.txt").items()
    }
