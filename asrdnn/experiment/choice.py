"""From the options of `run.sh` to an experiment, and to the shared folders that it may use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import DEFAULT_PRESET, dotted, find_yaml, load_config, parse_overrides
from asrdnn.experiment.directory import (
    CONFIG_FILE,
    SHARED,
    Experiment,
    check_name,
    default_name,
    experiment_folders,
)
from asrdnn.experiment.record import Record, load_record
from asrdnn.fingerprints import digest_of
from asrdnn.layout import recipe_root
from asrdnn.model.description import Description, find_model
from asrdnn.nnet.networks import KINDS
from asrdnn.settings.fields import UNSET_SPELLINGS
from asrdnn.settings.portable import portable, portable_settings


def choose_experiment(
    work: Path, name: str | None, corpus: str | None, preset: str | None, overrides: Sequence[str]
) -> Experiment:
    """Options win over what a named experiment remembers, and that wins over the defaults."""
    changes = parse_overrides(overrides)
    chosen = changes if corpus is None else changes | dotted({"corpus": corpus}, Path(), "--corpus")
    if name is not None:
        folder = work / "exp" / check_name(name)
        if not (folder / CONFIG_FILE).is_file():
            return Experiment(folder, load_config(preset or _default_preset(changes), chosen))
        if preset is None:
            return Experiment(folder, load_config(folder / CONFIG_FILE, chosen))
        remembered = {} if "corpus" in chosen else {"corpus": Experiment.open(folder).config.corpus}
        return Experiment(folder, load_config(preset, chosen, defaults=remembered))
    config = load_config(preset or _default_preset(changes), chosen)
    label = _config_label(preset or _default_preset(changes), work)
    folder = work / "exp" / default_name(config.corpus, label, portable_settings(changes, work))
    # Two corpora whose folders have one name must not overwrite each other's results.
    if (folder / CONFIG_FILE).is_file() and _corpus_of(folder) not in (None, config.corpus):
        folder = folder.with_name(f"{folder.name}_{digest_of(config.corpus)[:6]}")
    return Experiment(folder, config)


def _default_preset(changes: Mapping[str, Any]) -> str:
    """A model that is trained further needs the training settings of its own kind."""
    if changes.get("finetune.init") in (None, *UNSET_SPELLINGS):
        return DEFAULT_PRESET
    return KINDS[Description.read(find_model(changes["finetune.init"])).model.kind].preset


def _config_label(preset: str, work: Path) -> str:
    """Two config files of one name must not overwrite each other's models."""
    presets = (recipe_root() / "conf").resolve()
    path = find_yaml(preset, presets).resolve()
    if path.parent == presets or (path.parent == work and not (presets / path.name).exists()):
        return path.stem
    return f"{path.stem}-{digest_of(portable(path, work))[:6]}"


def _corpus_of(folder: Path) -> str | None:
    try:
        return Experiment.open(folder).config.corpus
    except AsrdnnError:
        return None


def with_shared_folders(experiment: Experiment) -> Experiment:
    """It keeps the folders that it has, until their code is edited while others rest on them.

    Any other folder that it takes was computed by today's code, or is still to be computed.
    """
    names = _names_in_use(experiment.folder)
    for kind in SHARED:
        usual = replace(experiment, chosen=names).usual_folder(kind)
        if usual.name not in names or _must_leave(usual.with_name(names[usual.name]), experiment):
            folders = (usual.with_name(usual.name + f"-{n}" * (n > 1)) for n in count(1))
            names[usual.name] = next(filter(_has_only_todays_work, folders)).name
    return replace(experiment, chosen=names)


def _names_in_use(folder: Path) -> dict[str, str]:
    with suppress(AsrdnnError):
        stored = Experiment.open(folder)  # earlier releases stored no names, and used the usual
        return dict(stored.shared_names) or {n: n for n in (stored.shared(k).name for k in SHARED)}
    return {}


def _records_in(folder: Path) -> list[Record | None]:
    paths = (*folder.glob("records/*.json"), *folder.glob("*/records/*.json"))
    return list(map(load_record, paths))


def _has_only_todays_work(folder: Path) -> bool:
    return all(record and record.code.is_todays() for record in _records_in(folder))


def _must_leave(folder: Path, experiment: Experiment) -> bool:
    others = (each for each in experiment_folders(experiment.work) if each != experiment.folder)
    edited = any(record and record.code.edited() for record in _records_in(folder))
    return edited and any(folder.name in _names_in_use(each).values() for each in others)
