"""A work directory's `RESULTS.md` and `report.html`."""

import os
import re
from pathlib import Path
from typing import Literal

from filelock import FileLock
from tabulate import tabulate

from asrdnn.atomic import set_aside, write_text
from asrdnn.results.status import Result, collect_results
from asrdnn.results.tables import MAIN, result_tables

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

            write_text(page, f"{experiments_page(results)}\n{_MARK}\n")
