"""A model's posteriors for a data directory, from stored features or from its audio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError
from asrdnn.features.frames import Frames
from asrdnn.folders.data import DataDir
from asrdnn.folders.features import FeatureFacts, FeatureSet
from asrdnn.folders.normalisation import Normalisation
from asrdnn.model.description import Description
from asrdnn.model.trained import TrainedModel
from asrdnn.nnet.hardware import Hardware
from asrdnn.progress import progress
from asrdnn.runner.job import Job

if TYPE_CHECKING:
    from asrdnn.steps.extraction import Extractor


@dataclass(frozen=True)
class Posteriors:
    model: TrainedModel
    features: FeatureSet

    @classmethod
    def compute(
        cls,
        job: Job,
        folder: Path,
        data: DataDir,
        feats: Path | None,
        settings: Mapping[str, Any] | None = None,
        any_features: bool = False,
    ) -> "Posteriors":
        """With `any_features`, stored features that do not suit the model are passed over."""
        model = TrainedModel.load(folder, settings)
        model.network.to(Hardware.choose(job.config.device, "float32").device)
        if any_features and feats and not FeatureFacts.read(feats).fits(model.description):
            feats = None
        features = FeatureSet.open(feats) if feats else _extracted(job, folder, data)
        if not features.facts.fits(model.description):
            raise AsrdnnError(
                f"the features of {feats or data.folder} are not of the kind that {folder} was "
                "trained on: make them with that model's config"
            )
        return cls(model, features)

    @cached_property
    def _frames(self) -> Frames:
        model = self.model
        settings = model.description.normalise
        return Normalisation(settings, model.statistics, model.adapter).frames(self.features)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.features.keys)}

    def of(self, key: str) -> Floats:
        """(frames, states), as logarithms."""
        return self.model.log_posteriors(self._frames.utterance(self._places[key]))

    def for_kaldi(self) -> Iterator[tuple[str, Floats]]:
        """The log-likelihoods of the network's own outputs."""
        for index, key in enumerate(progress(self.features.keys, "likelihoods", "utt")):
            outputs = self.model.network.log_posteriors(self._frames.utterance(index))
            yield key, outputs - self.model.output_priors

    def only_for(self, keys: Sequence[str]) -> "Posteriors":
        """It reads no other speaker's features."""
        everything = len(keys) == len(self.features.keys)
        return self if everything else replace(self, features=self.features.with_speakers_of(keys))


def _extracted(job: Job, folder: Path, data: DataDir) -> FeatureSet:
    """The step's jobs find the features that the step has made."""
    out = job.scratch / "feats"
    if not out.exists():
        out.mkdir(parents=True)
        extractor_for(job, folder, data).extract(job, out, "feats.ark", torch.get_num_threads())
    return FeatureSet.open(out)


def extractor_for(job: Job, model: Path, data: DataDir) -> "Extractor":
    from asrdnn.steps.extraction import Extractor

    description = Description.read(model)
    settings = description.features
    if settings.scp:
        if not (data.folder / "feats.scp").exists():
            raise AsrdnnError(
                f"the model was trained on imported features, and {data.folder} has no feats.scp"
            )
        settings = settings.model_copy(update={"scp": str(data.folder / "feats.scp")})
    return Extractor(data, job.config, settings, description.encoder)
