"""From the options of `run.sh` to an experiment and the stages that it has to run."""

from collections.abc import Sequence
from pathlib import Path

from asrdnn.config.loading import DEFAULT_PRESET, dotted, load_config, parse_overrides
from asrdnn.config.portable import portable, portable_settings
from asrdnn.config.yaml_files import find_yaml
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import CONFIG_FILE, Experiment, check_name, default_name
from asrdnn.experiment.records import digest_of
from asrdnn.experiment.stages import STAGES, Stage
from asrdnn.layout import recipe_root


def choose_experiment(
    work: Path, name: str | None, corpus: str | None, preset: str | None, overrides: Sequence[str]
) -> Experiment:
    """Options win over what a named experiment remembers, and that wins over the defaults."""
    changes = parse_overrides(overrides)
    chosen = changes if corpus is None else changes | dotted({"corpus": corpus}, Path(), "--corpus")
    if name is not None:
        folder = work / "exp" / check_name(name)
        if not (folder / CONFIG_FILE).is_file():
            return Experiment(folder, load_config(preset or DEFAULT_PRESET, chosen))
        if preset is None:
            return Experiment(folder, load_config(folder / CONFIG_FILE, chosen))
        remembered = {} if "corpus" in chosen else {"corpus": Experiment.open(folder).config.corpus}
        return Experiment(folder, load_config(preset, chosen, defaults=remembered))
    config = load_config(preset or DEFAULT_PRESET, chosen)
    label = _config_label(preset or DEFAULT_PRESET, work)
    folder = work / "exp" / default_name(config.corpus, label, portable_settings(changes, work))
    # Two corpora whose folders have one name must not overwrite each other's results.
    if (folder / CONFIG_FILE).is_file() and _corpus_of(folder) not in (None, config.corpus):
        folder = folder.with_name(f"{folder.name}_{digest_of(config.corpus)[:6]}")
    return Experiment(folder, config)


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


def stages_to_run(stale: dict[str, str], first: int | None, last: int) -> list[Stage]:
    wanted = [stage for stage in STAGES.values() if stage.number <= last]
    if first is None:
        return [stage for stage in wanted if stage.name in stale]
    for stage in wanted[:first]:
        if stage.name in stale:
            raise AsrdnnError(
                f"cannot start at stage {first}: {stage} is out of date: {stale[stage.name]}.\n"
                f"Start from it with --stage {stage.number}, or leave --stage out."
            )
    return wanted[first:]
