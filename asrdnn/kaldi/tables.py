"""Kaldi's text tables: a key, then the rest of the line."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from asrdnn.errors import raise_together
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
