"""Which settings a step uses under a config. A change to any other leaves the step up to date."""

from functools import partial

from asrdnn.model.ready import NAMES as READY_MODELS
from asrdnn.nnet.kinds import KINDS
from asrdnn.settings import Config
from asrdnn.settings.fields import Step
from asrdnn.settings.keys import MODEL_KEYS, USES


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


def ignored_by_kind(config: Config) -> list[str]:
    groups = (None, *KINDS[config.model.kind].groups)
    return [key for key, uses in USES.items() if not any(use.of in groups for use in uses)]


def cmvn_folder_keys(config: Config) -> list[str]:
    """It also holds any adapter, which a model to start from brings along."""
    return keys("compute_cmvn", config) + keys("train_fmllr", config)


prepare_keys = partial(keys, "prepare_data")
feature_keys = partial(keys, "make_features")
cmvn_keys = partial(keys, "compute_cmvn")
align_keys = partial(keys, "align")
pretrain_keys = partial(keys, "pretrain")
finetune_keys = partial(keys, "finetune")
