"""From presets, files and `--set` to one checked `Config`."""

import difflib
import os
from collections.abc import Hashable, Iterable, Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from asrdnn.atomic import FORMAT_VERSION, check_version, write_text
from asrdnn.corpus.named import NAMED_CORPORA
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.layout import recipe_root
from asrdnn.model.ready import NAMES as READY_MODELS
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.networks import KINDS
from asrdnn.nnet.schedules import SCHEDULES
from asrdnn.settings import Config, nested
from asrdnn.settings.fields import UNSET_SPELLINGS
from asrdnn.settings.keys import MODEL_KEYS, PATH_KEYS, STAND_INS, USES
from asrdnn.settings.portable import portable_settings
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


DEFAULT_PRESET = "small"
_REPLACED = "replaced"


def dotted(settings: Mapping[str, Any], folder: Path, origin: object) -> dict[str, Any]:
    """`settings` under dotted keys, with unknown ones refused and paths made absolute."""
    known, flat = list(USES), dict[str, Any]()
    for name, value in settings.items():
        if value == "" and any(key.startswith(f"{name}.") for key in known):
            continue  # a section with nothing in it
        section = value if isinstance(value, dict) else None
        own = {name: value} if section is None else {f"{name}.{k}": v for k, v in section.items()}
        raise_together(f"{origin}: given twice", sorted(own.keys() & flat.keys()))
        flat |= own
    unknown = [
        f"{key} (did you mean {difflib.get_close_matches(key, known, 1, 0)[0]}?)"
        for key in flat
        if key not in known
    ]
    raise_together(f"{origin}: unknown setting", unknown)
    for key in PATH_KEYS:
        if not isinstance(value := flat.get(key), str):
            continue
        not_paths = NAMED_CORPORA if key == "corpus" else UNSET_SPELLINGS
        is_ready = key in MODEL_KEYS and value in READY_MODELS and not (folder / value).is_dir()
        if value not in not_paths and not is_ready:
            flat[key] = str((folder / os.path.expanduser(value)).resolve())
    for key in ("encoder.name", "decode.rescore_lm"):  # a path, or else a name on the hub
        text = flat.get(key)
        if isinstance(text, str) and text and (path := folder / os.path.expanduser(text)).exists():
            flat[key] = str(path.resolve())
    return flat


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    pairs = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise AsrdnnError(f"--set {override}: expected section.key=value")
        pairs[key.strip()] = value.strip()
    return dotted(pairs, Path(), "--set")


def _overridden(base: dict[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """A value given later holds for every size of corpus, so it unsets its stand-in."""
    unset = {other: replaces.off for other, replaces in STAND_INS.items() if replaces.key in later}
    unset |= {"align.leaves": 0} if later.get("align.source") else {}  # they keep their states
    return {**base, **unset, **later}


def _moved_along(settings: dict[str, Any], old_work: Path, path: Path) -> dict[str, Any]:
    """The paths that came with an experiment's work directory when it was moved or copied."""
    experiments = Path(os.path.abspath(path)).parent.parent
    if experiments.name != "exp":
        return {}
    moved = {}
    for key, spelled in portable_settings(settings, old_work).items():
        if spelled != settings[key] and (experiments.parent / spelled).exists():
            moved[key] = str((experiments.parent / spelled).resolve())
    return moved


def _as_asked(settings: dict[str, Any], replaced: Any, path: Path) -> dict[str, Any]:
    """Undo what `save_config` replaced. A value that the user has edited since then stays."""
    try:
        asked = {k: v["asked"] for k, v in replaced.items() if settings.get(k) == v["used"]}
    except (AttributeError, KeyError, TypeError) as error:
        raise AsrdnnError(f"{path}: the `{_REPLACED}` section is damaged; delete it") from error
    edited = {key: settings[key] for key in replaced.keys() & settings.keys() - asked.keys()}
    return _overridden(settings | asked, edited)


def _read_with_bases(
    path: Path, defaults: Mapping[str, Any], seen: tuple[Path, ...] = ()
) -> dict[str, Any]:
    if path.resolve() in seen:
        raise AsrdnnError(f"{path}: extends itself")
    presets, content = recipe_root() / "conf", read_yaml(path)
    name, old_work = content.pop("extends", DEFAULT_PRESET), content.pop("saved_in", None)
    if not isinstance(name, str):
        raise AsrdnnError(f"{path}: `extends` takes one preset or file")
    replaced = content.pop(_REPLACED, {})
    settings = _as_asked(dotted(content, path.parent, path), replaced, path)
    if old_work:
        settings |= _moved_along(settings, Path(str(old_work)), path)
    if path.resolve() == (presets / f"{DEFAULT_PRESET}.yaml").resolve():
        return {**settings, **defaults}
    base = find_yaml(name, presets, path.parent)
    return _overridden(_read_with_bases(base, defaults, (*seen, path.resolve())), settings)


def load_config(
    source: str | Path,
    overrides: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Config:
    """A preset or a file. `overrides` win over it, and `defaults` fill in what it leaves out."""
    path = find_yaml(str(source), recipe_root() / "conf")
    flat = _overridden(_read_with_bases(path, defaults or {}), overrides or {})
    try:
        config = Config.model_validate(nested(flat))
    except ValidationError as error:
        raise AsrdnnError(describe_invalid(error)) from error
    _check_network(config)
    return config


def _check_network(config: Config) -> None:
    """What the declarations cannot check, since it stands in the tables of `nnet`."""
    name, settings = config.model.kind, config.finetune
    kind = KINDS[name]  # each table refuses a name that it lacks
    _ = (
        ACTIVATIONS[config.model.activation],
        COSTS[settings.cost],
        SCHEDULES[settings.schedule_name],
    )
    if "convolutions" in kind.groups and "fmllr" in (config.normalise.cmvn, config.scarce.cmvn):
        raise AsrdnnError("convolutions need the filterbanks too: use speaker+fmllr, not fmllr")
    if settings.init:
        return
    if config.pretrain.method != "none" and not kind.pretrained:
        raise AsrdnnError(f"a {name} model is not pre-trained: set pretrain.method=none")
    if misfit := kind.misfit(bool(config.encoder.name), bool(config.encoder.tuned)):
        raise AsrdnnError(misfit)


def describe_invalid(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        given = f"={problem['input']}" if isinstance(problem["input"], str | int | float) else ""
        message = problem["msg"].removeprefix("Value error, ")
        lines.append(f"{key}{given}: {message}" if key else message)
    return "\n  ".join(["bad setting:", *lines])


def save_config(
    path: Path, config: Config, work: Path | None = None, used: Config | None = None
) -> None:
    """With `work`, the paths inside it will follow the file if the two move together.

    The file shows the values of `used`, and keeps those that they replaced for the next run.
    """
    asked, shown = config.flat(), (used or config).flat()
    content = {"format_version": FORMAT_VERSION, **nested(shown)}
    if changed := [key for key in asked if asked[key] != shown[key]]:
        content[_REPLACED] = {key: {"asked": asked[key], "used": shown[key]} for key in changed}
    if work and portable_settings(asked, work) != asked:
        content["saved_in"] = str(work)
    write_text(path, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
