"""Hypotheses and their times for one data directory."""

from dataclasses import dataclass
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir
from asrdnn.folders.description import Description
from asrdnn.folders.files import (
    DECODING,
    DESCRIPTION,
    FEATURE_FILES,
    FEATURES,
    LM,
    NETWORK_FILES,
    TENSORS,
)
from asrdnn.records.chain import producer_of
from asrdnn.steps.context import Context, require
from asrdnn.steps.job import Job, roles
from asrdnn.steps.make_features import feature_sources


@dataclass(frozen=True)
class Plan:
    model: Path
    data: DataDir
    lm: Path | None = None  # in place of the model's
    feats: Path | None = None

    @property
    def lm_file(self) -> Path:
        return self.lm or self.model / LM

    def files(self) -> tuple[dict[str, Path], dict[str, Path]]:
        """The inputs, and the user's own files."""
        needed = {self.data.folder / "wav.scp": "prepare_data"}
        needed |= {self.feats / FEATURES: "make_features"} if self.feats else {}
        require(needed | {self.model / name: "finetune" for name in (DESCRIPTION, TENSORS)})
        description = Description.read(self.model)
        if description.inventory.states:
            require({self.lm_file: "make_lm"})
        inputs = roles("model", self.model, NETWORK_FILES) | self.data.audio_tables()
        inputs |= {LM: self.lm_file}
        if self.feats:
            self._check_that_they_belong(self.feats)
            return inputs | roles("feats", self.feats, FEATURE_FILES), {}
        scp = self.data.folder / "feats.scp"
        imported = {"scp": str(scp) if description.features.scp and scp.exists() else None}
        return inputs, feature_sources(self.data, description.features.model_copy(update=imported))

    def _check_that_they_belong(self, feats: Path) -> None:
        """A noisy copy of a set has the same ids, so the ids alone do not tell."""
        made = producer_of(feats / FEATURES)
        table = made.inputs.get("wav.scp") if made else None
        ours = table and table._replace(path=str(self.data.folder / "wav.scp"))
        if table and ours and ours.path != table.path and ours.changed():
            raise AsrdnnError(f"{feats} holds the features of {table.path}, not of {ours.path}")


def job(context: Context, plan: Plan, out: Path, weights: Path | None = None) -> Job:
    """`weights` is the folder that tuning wrote, in place of the model's own weights."""
    inputs, sources = plan.files()
    require({weights / DECODING: "tune"} if weights else {})
    tuning = (weights or plan.model) / DECODING

    def write(job: Job) -> None:
        from asrdnn.steps.decoding import decode

        decode(job, plan, tuning)

    return Job(
        "decode", context, out, write, ["decode.loglikes"], inputs | {DECODING: tuning}, sources
    )
