"""Kaldi's text tables, which have a key and then the rest of the line: their keys and paths."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.textfiles import numbered_lines


def read_table(path: Path) -> dict[str, str]:
    table, problems = {}, []
    for number, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            problems.append(f"line {number}: {key} is there already; keep one line for each key")
        table[key] = "".join(rest)
    raise_together(f"{path} has a duplicate key", problems)
    return table


def read_token_table(path: Path) -> dict[str, list[str]]:
    return {key: list(map(sys.intern, value.split())) for key, value in read_table(path).items()}


def format_table(table: Mapping[str, str | Iterable[str]]) -> str:
    """In C sort order, which for UTF-8 is the order of code points."""
    return "".join(
        " ".join([key, *([value] if isinstance(value, str) else value)]) + "\n"
        for key, value in sorted(table.items())
    )


def match_ids(theirs: Collection[str], ours: Collection[str]) -> dict[str, str]:
    """Our id for each of theirs that has one: Kaldi's `FAEM0_SI1392` is our `faem0_si1392`.

    The same spelling wins. Otherwise case and separators are ignored, where that leaves no doubt.
    """
    same = {key: key for key in theirs if key in ours}
    their_forms, our_forms = (_unique_forms(keys) for keys in (theirs, ours))
    return {key: our_forms[form] for form, key in their_forms.items() if form in our_forms} | same


def _unique_forms(keys: Collection[str]) -> dict[str, str]:
    forms = {key: re.sub("[-/]", "_", unicodedata.normalize("NFC", key).lower()) for key in keys}
    counts = Counter(forms.values())
    return {form: key for key, form in forms.items() if counts[form] == 1}


def resolve(name: str, table: Path) -> Path:
    """Kaldi reads a relative path from the recipe's folder, somewhere above the table."""
    folders = [*table.parents, Path.cwd()]
    return next(
        (folder / name for folder in folders if (folder / name).exists()), folders[0] / name
    )


def existing(paths: list[Path], setting: str) -> list[Path]:
    for path in paths:
        if not path.is_file():
            raise AsrdnnError(f"{setting}: {path} is needed, and is not there")
    return paths
