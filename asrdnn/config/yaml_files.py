"""Finding and reading the YAML of configs and studies."""

from collections.abc import Hashable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from asrdnn.atomic import FORMAT_VERSION, check_version
from asrdnn.errors import AsrdnnError
from asrdnn.textfiles import read_text

MAX_YAML_BYTES = 1 << 20


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, so that `1e-3` is a rate and speaker `007` keeps its zeros."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
        return mapping


@lru_cache
def _parsed(text: str) -> Any:
    return yaml.load(text.expandtabs(2), _TextLoader) or {}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = deepcopy(_parsed(read_text(path, MAX_YAML_BYTES)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise AsrdnnError(f"{path}, line {line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise AsrdnnError(f"{path}: not valid YAML") from error
    if not isinstance(content, dict):
        raise AsrdnnError(f"{path}: expected lines of the form `key: value`")
    check_version(path, content.pop("format_version", FORMAT_VERSION))
    return content


def find_yaml(name: str, folder: Path, relative_to: Path = Path()) -> Path:
    """The file that ships in `folder` under this name, or else the user's file."""
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = shipped.get(name, relative_to / name)
    if not path.is_file():
        raise AsrdnnError(f"{name}: no such file, and not one of {', '.join(shipped)}")
    return path
