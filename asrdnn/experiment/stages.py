"""What each stage depends on: its settings, earlier stages and the user's files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from asrdnn.config.portable import portable, portable_settings
from asrdnn.corpus.kinds import list_corpus
from asrdnn.corpus.listing import Listing
from asrdnn.corpus.named import corpus_folder
from asrdnn.kaldi.features import feature_files
from asrdnn.kaldi.locate import alignment_files
from asrdnn.layout import recipe_root
from asrdnn.settings import Config
from asrdnn.settings.data import DataSettings

_IN_RECIPES = "<recipes>/"


@dataclass(frozen=True)
class Stage:
    number: int
    name: str
    keys: tuple[str, ...]  # whole settings, or sections
    inputs: tuple[str, ...]
    shared: bool = True

    def settings(self, config: Config, work: Path) -> dict[str, Any]:
        """A setting added after a release has its old behaviour as the default of its class.

        Such defaults are left out here, so that stored stages keep their folders and stay current.
        """
        keys = self.keys
        if self.name == "pretrain" and config.pretrain.method == "none":
            keys = ("pretrain.method",)
        return {
            key: value
            for key, value in portable_settings(config.flat(omit_defaults=True), work).items()
            if key in keys or key.partition(".")[0] in keys
        }

    def sources(self, config: Config, work: Path) -> list[str]:
        """The user's files that the stage reads, named so that the work directory and the
        installation may move. `source_path` finds them again.
        """
        files = []
        if self.name == "prepare":
            files = corpus_listing(config.corpus, config.data, work).files()
        if self.name == "features" and config.features.scp:
            files = feature_files(Path(config.features.scp))
        if self.name == "align" and config.align.source:
            files = alignment_files(config.align).all()
        return [_source_name(path, work) for path in files]

    def problems(self, config: Config, work: Path) -> list[str]:
        """Faults that a look at the user's folders shows, which the stage would refuse."""
        if self.name != "prepare":
            return []
        return corpus_listing(config.corpus, config.data, work).problems

    def __str__(self) -> str:
        return f"stage {self.number} ({self.name})"


def _source_name(path: Path, work: Path) -> str:
    recipes = recipe_root() / "recipes"
    if path.is_relative_to(recipes):
        return f"{_IN_RECIPES}{path.relative_to(recipes)}"
    return portable(path, work)


def source_path(name: str, work: Path) -> Path:
    if name.startswith(_IN_RECIPES):
        return recipe_root() / "recipes" / name.removeprefix(_IN_RECIPES)
    return work / name


@cache
def corpus_listing(corpus: str, data: DataSettings, work: Path) -> Listing:
    return list_corpus(corpus_folder(corpus, work), data)


_TRAINING = ("seed", "device", "precision", "model")
_FRAMES = ("prepare", "features", "normalise")

STAGES = {
    stage.name: stage
    for stage in (
        Stage(0, "prepare", ("corpus", "data"), ()),
        Stage(1, "features", ("features",), ("prepare",)),
        Stage(2, "normalise", ("normalise",), ("prepare", "features")),
        Stage(3, "align", ("align",), ("prepare", "features")),
        Stage(4, "pretrain", (*_TRAINING, "pretrain"), _FRAMES),
        Stage(
            5,
            "finetune",
            (*_TRAINING, "finetune", "augment", "scarce"),
            (*_FRAMES, "align", "pretrain"),
            False,
        ),
        Stage(6, "decode", ("decode",), (*_FRAMES, "finetune"), False),
        Stage(7, "score", (), ("prepare", "decode"), False),
    )
}
