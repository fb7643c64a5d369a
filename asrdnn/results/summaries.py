"""A work directory's `RESULTS.md` and `report.html`, the tables in both, and comparing two rows."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from filelock import FileLock
from tabulate import tabulate

from asrdnn.atomic import set_aside, write_text
from asrdnn.corpus.named import shown_name
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import SCORED_SETS, Experiment
from asrdnn.folders.heard import OUTSIDE_AUDIO, OUTSIDE_TEXT, RATE_LOWERED
from asrdnn.progress import counted, log
from asrdnn.results.status import OTHER_SETTINGS, Result, Score, collect_results
from asrdnn.scoring.rates import paired_difference

Row = dict[str, str]

MAIN = "Phone error rates"
_OF_WORDS = ("dev WER", "test WER", "WER", "WER interval", "unknown words")
_OF_THE_MODEL = {
    OUTSIDE_AUDIO,
    OUTSIDE_TEXT,
    RATE_LOWERED,
    OTHER_SETTINGS,
}  # caveats that leave the test alike


def _about(score: Score, shown: str = "") -> Row:
    figures = score.figures
    return {
        "95% interval": score.interval,
        "note": "; ".join(caveat for caveat in score.caveats if f"({caveat})" not in shown),
        "test set": f"{counted(figures['utterances'], 'utterance')}, {figures['phones']} phones",
    }


def _words(score: Score | None, column: str) -> Row:
    if not (words := score and score.words):
        return {column: "", "WER interval": "", "unknown words": ""}
    figures = words.figures
    return {
        column: f"{words.per:.2f}" + f" ({OUTSIDE_TEXT})" * (OUTSIDE_TEXT in words.caveats),
        "WER interval": words.interval,
        "unknown words": f"{figures['oov']:.1f}% of {figures['words']}" if "oov" in figures else "",
    }


def _main_row(result: Result) -> Row:
    corpus = shown_name(result.experiment.config.corpus) if result.experiment else ""
    row = {"experiment": result.name, "corpus": corpus, "dev PER": "", "test PER": ""}
    row |= {"95% interval": "", "dev WER": ""} | _words(result.scores.get("test"), "test WER")
    row |= {"note": result.why_no_per or "", "test set": ""}
    if test := result.scores.get("test"):
        row |= {"test PER": f"{test.per:.2f}"} | _about(test, corpus)
        if dev := result.scores.get("dev"):
            own = [f"dev: {caveat}" for caveat in dev.caveats if caveat not in test.caveats]
            row |= {
                "dev PER": f"{dev.per:.2f}",
                "dev WER": _words(dev, "WER")["WER"],
                "note": "; ".join(filter(None, [row["note"], *own])),
            }
    return row


def _rows(result: Result) -> Iterator[tuple[str, bool, Row]]:
    test = result.scores.get("test")
    yield MAIN, bool(test and test.outside_audio), _main_row(result)
    for name, score in result.scores.items():
        if name not in SCORED_SETS:
            row = {"experiment": result.name, "set": name, "PER": f"{score.per:.2f}"}
            row |= {"95% interval": ""} | _words(score, "WER")
            yield "Further test sets", score.outside_audio, row | _about(score)


def result_tables(results: list[Result]) -> dict[str, list[Row]]:
    """By title. A model that heard outside audio never shares a column with one that did not."""
    rows = [row for result in results for row in _rows(result)]
    tables: dict[str, list[Row]] = {}
    for title, outside, row in sorted(rows, key=lambda each: (each[0] != MAIN, each[1])):
        tables.setdefault(title + ", with outside audio" * outside, []).append(row)
    return {title: _without_empty_columns(own) for title, own in tables.items()}


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    """Those of words, which most experiments do not decode."""
    empty = [column for column in _OF_WORDS if not any(row.get(column) for row in rows)]
    return [{column: row[column] for column in row if column not in empty} for row in rows]


_MARK = "<!-- Written by asrdnn, which will replace it. -->"


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no markup, and escaping it would make names hard to copy.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def results_markdown(results: list[Result]) -> str:
    parts = ["# Results"]
    for title, rows in result_tables(results).items():
        cells = [list(map(_markdown_text, row.values())) for row in rows]
        parts += [f"## {title}"] * (title != MAIN)
        parts.append(tabulate(cells, list(rows[0]), "pipe", disable_numparse=True))
    return "\n\n".join([*parts, _MARK]) + "\n"


def _ours(path: Path) -> Path:
    """`path`, after any file of the user's own has been moved out of its way."""
    if path.is_file() and not path.read_bytes().rstrip().endswith(_MARK.encode()):
        set_aside(path)
    return path


def update_summaries(
    work: Path, report: Literal["no", "if missing", "anew"], sound: set[Path] | None = None
) -> None:
    """Bring `RESULTS.md` up to date, and redo or remove a `report.html` that it outdates."""
    if os.environ.get("ASRDNN_IN_STUDY") or not (work / "exp").is_dir():
        return
    with FileLock(work / "exp" / ".results.lock"):
        results = collect_results(work, sound)
        table, page = _ours(work / "RESULTS.md"), _ours(work / "report.html")
        if not results:
            table.unlink(missing_ok=True)
        if not results or write_text(table, results_markdown(results)) or report == "anew":
            page.unlink(missing_ok=True)
        any_per = any(result.why_no_per is None for result in results)
        if report != "no" and any_per and not page.exists():
            from asrdnn.results.report import experiments_page

            write_text(page, f"{experiments_page(results, result_tables(results))}\n{_MARK}\n")


def comparison(experiments: Sequence[Experiment], subset: str) -> Iterator[str]:
    """Lines that say whether two experiments differ by more than noise."""
    first, second = (Result.of(each.folder).score(subset) for each in experiments)
    if not first.has_references_of(second):
        names = " and ".join(each.name for each in experiments)
        raise AsrdnnError(f"{names} were scored on different {subset} sets, so they do not compare")
    yield from _compared(experiments, first, second)
    if first.words and second.words and first.words.has_references_of(second.words):
        yield from _compared(experiments, first.words, second.words)
    elif first.words or second.words:
        log.info("The WERs are not compared: only one has a WER, or their references differ.")


def _compared(experiments: Sequence[Experiment], first: Score, second: Score) -> Iterator[str]:
    for experiment, score in zip(experiments, (first, second), strict=True):
        line, corpus = score.errors().line(score.measure.name), Path(experiment.config.corpus).name
        yield f"{line}  {experiment.name}, on {corpus}{score.remark}"
    gap = paired_difference([first.errors()], [second.errors()])
    better = f"{experiments[gap.points > 0].name} is better, by more than noise"
    verdict = better if gap.real else "within noise"
    if unlike := ({*first.caveats} ^ {*second.caveats}) - _OF_THE_MODEL:
        verdict = f"no verdict, since the two are not alike ({'; '.join(sorted(unlike))})"
    yield f"difference {gap.points:+.2f} +/- {gap.margin:.2f} points, p = {gap.p:.3f}: {verdict}"
