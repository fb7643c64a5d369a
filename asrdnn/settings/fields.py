"""What a declaration is made of: types, and marks that say where a setting counts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from asrdnn.errors import AsrdnnError

Value = TypeVar("Value")

UNSET_SPELLINGS = ("", "~", "null", "auto")


def _unset(value: Any) -> Any:
    return None if value in UNSET_SPELLINGS else value


def _listed(value: Any) -> Any:
    """Commas or spaces part them. A quote inside one, as in O'Brien, belongs to it."""
    if not isinstance(value, str):
        return value
    found = re.findall(r"[^\s,\[\]]+", _unset(value) or "")
    return [name for each in found if (name := each.strip("'\""))]


def _names(value: Any) -> Any:
    """Only commas part them, since a tier's name may hold spaces."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\[.*\]", value):  # typed as a list
        return [name for each in value[1:-1].split(",") if (name := each.strip(" '\""))]
    found = (_unset(value) or "").split(",")
    return [each.strip() for each in found if each.strip()]


def _labels(value: Any) -> Any:
    """Commas or spaces part them. Brackets and quotes may belong to a label."""
    if not isinstance(value, str) or re.fullmatch(r"\[[^][]*,[^][]*\]", value):
        return _names(value)
    return re.findall(r"[^\s,]+", _unset(value) or "")


OrUnset = Annotated[Value | None, BeforeValidator(_unset)]
Listed = Annotated[tuple[Value, ...], BeforeValidator(_listed)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Labels = Annotated[tuple[str, ...], BeforeValidator(_labels)]
Grid = Annotated[Listed[Value], Field(min_length=1, max_length=100)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


# The steps, and three parts of steps: `realign` aligns with a given model, `posteriors` runs a
# trained network, and `decode_words` searches for words.
Step = Literal[
    "prepare_data",
    "make_features",
    "compute_cmvn",
    "align",
    "realign",
    "train_fmllr",
    "pretrain",
    "finetune",
    "make_lm",
    "make_graph",
    "posteriors",
    "tune",
    "decode",
    "decode_words",
    "score",
]


class Used:
    """These steps use the setting, so a change to it runs them again.

    `of` limits that to the kinds of network that have this group, and `when` to some configs.
    """

    def __init__(
        self, *steps: Step, of: str | None = None, when: Callable[[Any], object] = lambda _: True
    ) -> None:
        if unknown := set(steps) - set(get_args(Step)):
            raise ValueError(f"{unknown.pop()} is not one of {', '.join(get_args(Step))}")
        self.steps, self.of, self.when = steps, of, when


@dataclass(frozen=True)
class NamesFile:
    """The setting is a path. A step counts the file's content, and the path moves with the work."""

    model: bool = False  # it may also be the name of a ready model


@dataclass(frozen=True)
class Replaces:
    """The setting may take the place of `key`, so a user who gives `key` sets this one to `off`."""

    key: str
    off: object = ""


class Choices(dict[str, Value]):
    """What the names stand for that the setting `key` may have."""

    def __init__(self, key: str, **entries: Value) -> None:
        super().__init__(entries)
        self.key = key

    def __missing__(self, name: str) -> Value:
        raise AsrdnnError(f"bad setting:\n  {self.key}={name}: must be one of {', '.join(self)}")
