"""What a mistyped option would get wrong, found before it can replace the remembered settings."""

from collections.abc import Collection
from pathlib import Path

from asrdnn.corpus.named import NAMED_CORPORA, corpus_folder, obtain_corpus
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.config import DEFAULT_PRESET, load_config
from asrdnn.experiment.corpus_survey import corpus_listing, untouched_since
from asrdnn.experiment.directory import CONFIG_FILE, Experiment
from asrdnn.model.description import Description, find_model
from asrdnn.nnet.kinds import KINDS
from asrdnn.progress import log
from asrdnn.settings import AUTO, MODEL_KEYS, PATH_KEYS


def refuse_a_foreign_folder(folder: Path) -> None:
    ours = (folder / CONFIG_FILE).exists() or (folder / "records").exists()
    if not ours and any(path.suffix not in (".log", ".out") for path in folder.glob("[!.]*")):
        raise AsrdnnError(f"{folder} holds files that asrdnn did not write: choose another --exp")


def check_files(experiment: Experiment) -> None:
    settings = experiment.config.flat()
    for key in (key for key in PATH_KEYS if key != "corpus" and settings[key] not in (None, AUTO)):
        if key in MODEL_KEYS:
            if find_model(settings[key]).resolve() == experiment.folder.resolve():
                raise AsrdnnError(
                    f"{key} names the model that this run would replace: choose another --exp"
                )
            Description.read(find_model(settings[key]))
        elif not Path(settings[key]).exists():
            raise AsrdnnError(f"{key}: {settings[key]} is needed, and is not there")


def check_corpus(experiment: Experiment, obtain: bool) -> None:
    config, work = experiment.config, experiment.work
    if obtain:
        obtain_corpus(config.corpus, work)
    elif config.corpus in NAMED_CORPORA and not corpus_folder(config.corpus, work).is_dir():
        return
    if not untouched_since(experiment.data, config.corpus, config.data, work):
        from asrdnn.corpus.kinds import check_listing

        check_listing(corpus_listing(config.corpus, config.data, work), config.data, work)


def warn_of_ignored_settings(experiment: Experiment, given: Collection[str]) -> None:
    """`given` are the keys of `--set`. Any other counts if it is not as a preset has it."""
    asked, used = experiment.config.flat(), experiment.resolved.flat()
    kind = experiment.resolved.model.kind
    presets = [load_config(DEFAULT_PRESET).flat()]

    def chosen(key: str) -> bool:
        if key not in given and asked[key] != presets[0][key] and len(presets) == 1:
            presets.extend(load_config(each.preset).flat() for each in KINDS.values())
        return key in given or all(asked[key] != preset[key] for preset in presets)

    ignored = [key for key in uses.ignored_by_kind(experiment.resolved) if chosen(key)]
    # Giving a setting empties its stand-in, which the user did not ask for.
    if ignored := [key for key in ignored if asked[key] is not None]:
        log.warning(f"warning: a {kind} model does not use {', '.join(ignored)}")
    replaced = [key for key in asked if asked[key] != used[key] and chosen(key)]
    if replaced and experiment.config.finetune.init:
        log.warning(f"warning: the model in finetune.init decides {', '.join(replaced)}")
    if asked["decode.lexicon"] and not asked["decode.word_lm"]:
        log.warning("warning: decode.lexicon is not used without decode.word_lm")
    if asked["decode.lm"] and "decode.lm_order" in given:
        log.warning("warning: decode.lm_order is not used with decode.lm; add --set decode.lm=")
