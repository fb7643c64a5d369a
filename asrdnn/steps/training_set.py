"""What the steps that train must know of their inputs, before they load any."""

from pathlib import Path

from asrdnn.atomic import read_json
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import Framing
from asrdnn.filenames import ADAPTER, CMVN, FEATURES
from asrdnn.kaldi.tables import read_table
from asrdnn.nnet.kinds import KINDS
from asrdnn.settings import Config, NormaliseSettings


def for_training_set(config: Config, feats: Path) -> Config:
    """The settings that its kind of model takes for so much speech."""
    try:
        frames = sum(map(int, read_table(feats / "utt2num_frames").values()))
        minutes = frames / Framing(**read_json(feats / FEATURES)["framing"]).rate / 60
    except (ValueError, KeyError, TypeError) as error:
        raise AsrdnnError(f"{feats}: its tables are damaged; make the features again") from error
    return KINDS[config.model.kind].for_training_set(config, minutes)


def adapts(cmvn: Path) -> bool:
    return (cmvn / CMVN).exists() and NormaliseSettings(**read_json(cmvn / CMVN)).adapts


def normalisation_needs(cmvn: Path) -> dict[Path, str]:
    """Each file that the folder must have, and the step that writes it."""
    return {cmvn / CMVN: "compute_cmvn"} | ({cmvn / ADAPTER: "train_fmllr"} if adapts(cmvn) else {})
