"""The types that settings of every section are made of."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Value = TypeVar("Value")

UNSET_SPELLINGS = ("", "~", "null", "auto")


def _unset(value: Any) -> Any:
    return None if value in UNSET_SPELLINGS else value


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return re.findall(r"[^\s,\[\]'\"]+", _unset(value) or "")
    return value


OrUnset = Annotated[Value | None, BeforeValidator(_unset)]
Listed = Annotated[tuple[Value, ...], BeforeValidator(_listed)]
Grid = Annotated[Listed[Value], Field(min_length=1, max_length=100)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
