"""The results of a work directory. A PER is shown only while all that it rests on is unchanged."""

import re
from dataclasses import dataclass
from pathlib import Path

from asrdnn.corpus.named import DEMO
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.atomic import read_json
from asrdnn.experiment.directory import CONFIG_FILE, Experiment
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
        return cls(
            folder.name,
            experiment,
            None if experiment.per_file("test").exists() else "decode with Kaldi",
        )

    def current(self) -> Experiment:
        if self.experiment is None or self.why_no_per:
            raise AsrdnnError(f"{self.name} has no current PER: {self.why_no_per}")
        return self.experiment

    def row(self) -> dict[str, str]:
        corpus = self.experiment.config.corpus if self.experiment else ""
        row = {
            "experiment": self.name,
            "corpus": Path(corpus).name + " (synthetic speech)" * (corpus == DEMO),
        }
        if self.why_no_per:
            return row | {
                "dev PER": "",
                "test PER": "",
                "95% interval": "",
                "note": self.why_no_per,
            }
        dev, test = (
            read_json(self.current().per_file(name).with_suffix(".json"))
            for name in ("dev", "test")
        )
        interval = f"{test['low']:.1f} to {test['high']:.1f}"
        return row | {
            "dev PER": f"{dev['per']:.2f}",
            "test PER": f"{test['per']:.2f}",
            "95% interval": interval,
            "note": "",
        }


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


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no markup, and escaping it would make names hard to copy.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def results_markdown(results: list[Result]) -> str:
    import pandas as pd

    table = pd.DataFrame([result.row() for result in results]).map(_markdown_text)
    return f"# Results\n\n{table.to_markdown(index=False, disable_numparse=True)}\n"
