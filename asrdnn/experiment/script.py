"""The stages that `run.sh` states. They are read only to check options and to word messages."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from asrdnn.layout import recipe_root

_WORD = r"""("[^"]*"|'[^']*'|[^\s;]+)"""
_STAGE = re.compile(rf"^\s*(?:if\s+)?stage +{_WORD}(?: +{_WORD})?", re.M)
_NUMBER = re.compile(r"\d+(\.\d+)?")


@dataclass(frozen=True)
class Stage:
    label: str  # its number as written
    title: str
    steps: frozenset[str]

    @property
    def number(self) -> float:
        """Infinite for one that the script computes."""
        return float(self.label) if _NUMBER.fullmatch(self.label) else math.inf

    def __str__(self) -> str:
        return f"stage {self.label} ({self.title.partition(':')[0]})"


@dataclass(frozen=True)
class Stale:
    """A step that has to run, and why."""

    step: str
    folder: Path
    reason: str


def running_script() -> Path:
    return Path(os.environ.get("ASRDNN_RECIPE") or recipe_root() / "run.sh")


@cache
def read_stages(script: Path) -> list[Stage]:
    text = script.read_text("utf-8", "replace") if script.is_file() else ""
    _, *parts = _STAGE.split(re.sub(r"(?m)^\s*#.*", "", text))
    return [
        Stage(
            label.strip("\"'"),
            (title or "").strip("\"'"),
            frozenset(re.findall(r"(\w+)\.sh\b", block)),
        )
        for label, title, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def stage_of(step: str) -> Stage | None:
    return next((each for each in read_stages(running_script()) if step in each.steps), None)


def earliest(found: Iterable[Stale]) -> Stale | None:
    def place(stale: Stale) -> float:
        return stage.number if (stage := stage_of(stale.step)) else math.inf

    return min(found, key=place, default=None)


def named(step: str) -> str:
    return str(stage_of(step) or f"{step}.sh")


def why_refused(start: str | None, stale: Stale | None) -> str | None:
    """`run.sh --stage N` cannot use what a stage before N has yet to make."""
    stage = stale and stage_of(stale.step)
    if not (start and stale and stage and stage.number < float(start)):
        return None
    return (
        f"cannot start at stage {start}: {stage} is out of date: {stale.reason}.\n"
        f"Start from it with --stage {stage.label}, or leave --stage out."
    )
