"""The lists of dotted keys that follow from the declarations."""

from collections.abc import Iterator
from typing import Any

from asrdnn.settings import Config, ScarceSettings
from asrdnn.settings.fields import NamesFile, Replaces, Section, Used


def _marks(section: type[Section], inherited: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    for name, field in section.model_fields.items():
        own = any(isinstance(mark, Used) for mark in field.metadata)
        marks = field.metadata if own else [*field.metadata, *inherited]
        if not (own or inherited):
            raise TypeError(f"say which steps use {name}, as in Annotated[int, Used('finetune')]")
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from ((f"{name}.{key}", each) for key, each in _marks(field.annotation, marks))
        else:
            yield name, marks


_MARKS = dict(_marks(Config, []))

USES = {key: [each for each in marks if isinstance(each, Used)] for key, marks in _MARKS.items()}
MODEL_KEYS = [key for key, marks in _MARKS.items() if NamesFile(model=True) in marks]
PATH_KEYS = [key for key, marks in _MARKS.items() if NamesFile() in marks or key in MODEL_KEYS]
# Each setting that a small corpus may replace, and the one under `scarce` that then does.
SCARCE_KEYS = {
    key: f"scarce.{name}"
    for key in _MARKS
    if key.startswith(("normalise.", "model.", "finetune.", "augment."))
    and (name := key.partition(".")[2]) in ScarceSettings.model_fields
}
STAND_INS = {other: Replaces(key) for key, other in SCARCE_KEYS.items()} | {
    key: each for key, marks in _MARKS.items() for each in marks if isinstance(each, Replaces)
}
