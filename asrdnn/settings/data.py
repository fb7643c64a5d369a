"""The `data` section: how a corpus is read and split."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from asrdnn.settings.fields import UNSET_SPELLINGS, OrUnset, Section


def _ids(value: Any) -> Any:
    """Commas or spaces part them. A quote inside one, as in O'Brien, belongs to it."""
    if not isinstance(value, str):
        return value
    found = re.findall(r"[^\s,\[\]]+", "" if value in UNSET_SPELLINGS else value)
    return [name for each in found if (name := each.strip("'\""))]


def _names(value: Any) -> Any:
    """Only commas part them, since a tier's name may hold spaces."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\[.*\]", value):  # typed as a list
        return [name for each in value[1:-1].split(",") if (name := each.strip(" '\""))]
    found = ("" if value in UNSET_SPELLINGS else value).split(",")
    return [each.strip() for each in found if each.strip()]


def _labels(value: Any) -> Any:
    """Commas or spaces part them. Brackets and quotes may belong to a label."""
    if not isinstance(value, str) or re.fullmatch(r"\[[^][]*,[^][]*\]", value):
        return _names(value)
    return re.findall(r"[^\s,]+", "" if value in UNSET_SPELLINGS else value)


class DataSettings(Section):
    dev_speakers: Annotated[tuple[str, ...], BeforeValidator(_ids)]
    test_speakers: Annotated[tuple[str, ...], BeforeValidator(_ids)]
    lexicon: OrUnset[str]
    scoring: Literal["auto", "timit", "plain"]
    allow_pipes: bool
    extra_lexicon: OrUnset[str] = None
    transcripts: Literal["auto", "words", "phones"] = "auto"
    silences: Annotated[tuple[str, ...], BeforeValidator(_labels)] = ()
    tiers: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    phone_tiers: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
