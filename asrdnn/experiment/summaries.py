"""A work directory's `RESULTS.md` and `report.html`."""

import os
import re
from pathlib import Path
from typing import Literal

from filelock import FileLock

from asrdnn.experiment.atomic import write_text
from asrdnn.experiment.results import Result, collect_results


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no markup, and escaping it would make names hard to copy.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def results_markdown(results: list[Result]) -> str:
    import pandas as pd

    table = pd.DataFrame([result.row() for result in results]).map(_markdown_text)
    return f"# Results\n\n{table.to_markdown(index=False, disable_numparse=True)}\n"


def update_summaries(work: Path, report: Literal["no", "if missing", "anew"]) -> None:
    """Bring `RESULTS.md` up to date, and redo or remove a `report.html` that it outdates."""
    if os.environ.get("ASRDNN_IN_STUDY"):
        return
    with FileLock(work / "exp" / ".results.lock"):
        results, page = collect_results(work), work / "report.html"
        changed = results and write_text(work / "RESULTS.md", results_markdown(results))
        if changed or report == "anew":
            page.unlink(missing_ok=True)
        if (
            report != "no"
            and not page.exists()
            and any(result.why_no_per is None for result in results)
        ):
            from asrdnn.reports.experiments import experiments_page

            write_text(page, experiments_page(results))
