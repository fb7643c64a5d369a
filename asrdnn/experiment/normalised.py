"""A set's features under the normalisation of stage 2."""

import numpy as np

from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import FeatureSet, training_statistics
from asrdnn.features.cmvn import mean_and_scale
from asrdnn.features.frames import Frames
from asrdnn.kaldi.archives import read_matrices


def normalised_frames(job: Job, subset: str) -> tuple[FeatureSet, Frames]:
    features = FeatureSet.open(job, subset)
    if job.config.normalise.cmvn == "speaker":
        statistics = read_matrices(job.inputs["normalise"] / "speakers.ark")
    else:
        statistics = dict.fromkeys(features.speakers, training_statistics(job))
    norms = {speaker: mean_and_scale(statistics[speaker]) for speaker in set(features.speakers)}
    means, scales = (
        np.array([norms[speaker][part] for speaker in features.speakers]) for part in (0, 1)
    )
    content, starts = np.frombuffer(features.content, np.uint8), np.cumsum([0, *features.lengths])
    return features, Frames(content, np.array(features.offsets), starts, means, scales)
