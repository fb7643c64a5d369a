"""Which settings a step uses under a config. A change to any other leaves the step up to date."""

from collections.abc import Collection
from typing import get_args

from asrdnn.experiment.config import DEFAULT_PRESET, load_config
from asrdnn.model.ready import NAMES as READY_MODELS
from asrdnn.nnet.networks import KINDS
from asrdnn.progress import log
from asrdnn.settings import Config
from asrdnn.settings.fields import Step
from asrdnn.settings.keys import MODEL_KEYS, STAND_INS, USES


def keys(step: Step, config: Config) -> list[str]:
    if step == "pretrain" and config.pretrain.method == "none":
        return ["pretrain.method"]
    groups = (None, *KINDS[config.model.kind].groups)
    declared = [
        key
        for key, uses in USES.items()
        if any(step in use.steps and use.of in groups and use.when(config) for use in uses)
    ]
    return declared + ready_model_keys(config) if step == "prepare_data" else declared


def ready_model_keys(config: Config) -> list[str]:
    """The settings that name a ready model. It lends its lexicon to a corpus that has none."""
    return [key for key in MODEL_KEYS if config.flat()[key] in READY_MODELS]


def cmvn_folder_keys(config: Config) -> list[str]:
    """It also holds any adapter, which a model to start from brings along."""
    return keys("compute_cmvn", config) + keys("train_fmllr", config)


def without_stand_ins(own: list[str]) -> list[str]:
    """Those that choose other values for a training set count through the values that they set."""
    return [key for key in own if key not in STAND_INS and not key.startswith("scarce.")]


def warn_of_ignored_settings(config: Config, resolved: Config, given: Collection[str]) -> None:
    """`given` are the keys of `--set`. Any other counts if it is not as a preset has it."""
    asked, used = config.flat(), resolved.flat()
    presets = [load_config(DEFAULT_PRESET).flat()]

    def chosen(key: str) -> bool:
        if key not in given and asked[key] != presets[0][key] and len(presets) == 1:
            presets.extend(load_config(each.preset).flat() for each in KINDS.values())
        return key in given or all(asked[key] != preset[key] for preset in presets)

    groups = (None, *KINDS[resolved.model.kind].groups)
    read = {key for step in get_args(Step) for key in keys(step, resolved)}
    # Giving a setting empties its stand-in, which the user did not ask for.
    unread = [key for key in USES if key not in read and asked[key] is not None]
    foreign = [key for key in unread if not any(use.of in groups for use in USES[key])]
    if named := ", ".join(filter(chosen, foreign)):
        log.warning(f"warning: a {resolved.model.kind} model does not use {named}")
    idle = [key for key in unread if key not in foreign and any(use.steps for use in USES[key])]
    if named := ", ".join(key for key in idle if key in given):
        log.warning(f"warning: with the other settings as they are, no step uses {named}")
    replaced = [key for key in asked if asked[key] != used[key] and chosen(key)]
    if replaced and config.finetune.init:
        log.warning(f"warning: the model in finetune.init decides {', '.join(replaced)}")
    for key in ("decode.lexicon", "decode.rescore_lm"):
        if asked[key] and not config.decode.word_lm:
            log.warning(f"warning: {key} is not used without decode.word_lm")
