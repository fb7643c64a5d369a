"""The PER or WER of one test set, as `steps/score.sh` left it."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from asrdnn.atomic import read_json
from asrdnn.filenames import PER, WER
from asrdnn.kaldi.tables import read_token_table
from asrdnn.progress import shown

Pairs = dict[str, tuple[list[str], list[str]]]
OUTSIDE_AUDIO = "outside audio"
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
