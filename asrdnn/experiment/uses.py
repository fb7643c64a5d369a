"""Which settings each step uses. A change to any other setting leaves the step up to date."""

from collections.abc import Iterable

from asrdnn.model.ready import NAMES as READY_MODELS
from asrdnn.nnet.kinds import KINDS
from asrdnn.settings import MODEL_KEYS, Config

_NETWORK = ("seed", "precision", "model.kind", "model.layers", "model.units")


def keys_in(config: Config, names: Iterable[str], without: Iterable[str] = ()) -> list[str]:
    """The dotted keys of these settings and sections."""
    wanted, unwanted = set(names), set(without)
    return [
        key
        for key in config.flat()
        if {key, key.partition(".")[0]} & wanted and key not in unwanted
    ]


def ignored_by_kind(config: Config) -> list[str]:
    own = KINDS[config.model.kind]
    every = [key for kind in KINDS.values() for key in (*kind.training_keys, *kind.decoding_keys)]
    return keys_in(config, every, keys_in(config, (*own.training_keys, *own.decoding_keys)))


def ready_model_keys(config: Config) -> list[str]:
    """The settings that name a ready model. It lends its lexicon to a corpus that has none."""
    return [key for key in MODEL_KEYS if config.flat()[key] in READY_MODELS]


def prepare_keys(config: Config) -> list[str]:
    return keys_in(config, ("corpus", "data", *ready_model_keys(config)), ["data.scoring"])


def feature_keys(config: Config) -> list[str]:
    unused = ("frontend", "bins") if config.features.scp else ("frame_shift",)
    used = ("features", "encoder", "precision") if config.encoder.name else ("features",)
    return keys_in(config, used, ["encoder.context", *(f"features.{name}" for name in unused)])


def cmvn_keys(config: Config) -> list[str]:
    by_size = ["scarce.cmvn", "scarce.minutes"] if config.scarce.cmvn else []
    return keys_in(config, ["normalise", *by_size], ignored_by_kind(config))


def cmvn_folder_keys(config: Config) -> list[str]:
    """It also holds any adapter, which a model to start from brings along."""
    return [*cmvn_keys(config), *["finetune.init"] * config.normalise.adapts]


def align_keys(config: Config) -> list[str]:
    return keys_in(config, ["align"], ["align.passes", "align.pass_epochs"])


def pretrain_keys(config: Config) -> list[str]:
    settings = config.pretrain
    if settings.method == "none":
        return ["pretrain.method"]
    unused = ["pretrain.cache_gb"]
    if settings.method != "autoencoder":
        unused += ["pretrain.cost", "pretrain.tau"]
    elif settings.cost != "exp":
        unused += ["pretrain.tau"]
    return keys_in(config, (*_NETWORK, "model.activation", "pretrain"), unused)


def finetune_keys(config: Config) -> list[str]:
    unused = [*ignored_by_kind(config), "normalise.context"]  # that one comes with the CMVN
    if config.finetune.cost != "exp":
        unused += ["finetune.tau"]
    own = [*KINDS[config.model.kind].training_keys, *["normalise.cmvn"] * bool(config.scarce.cmvn)]
    return keys_in(config, (*_NETWORK, "finetune", *own), unused)
