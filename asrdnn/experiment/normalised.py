"""A set's features under the normalisation of stage 2."""

import numpy as np

from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import FeatureSet, training_statistics
from asrdnn.features.cmvn import mean_and_scale
from asrdnn.features.frames import Frames
from asrdnn.kaldi.archives import read_int_vectors, read_matrices
from asrdnn.nnet.batches import UNLABELLED, Labelled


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
    content = np.frombuffer(features.content, np.uint8)
    starts = np.cumsum([0, *features.lengths])
    return features, Frames(content, np.array(features.offsets), starts, means, scales)


def labelled(job: Job, subset: str) -> tuple[Labelled, list[str]]:
    """The set's frames and states, and the speaker of each utterance."""
    features, frames = normalised_frames(job, subset)
    aligned = read_int_vectors(job.inputs["align"] / f"{subset}.ark")
    states = [
        aligned.get(key, np.full(length, UNLABELLED, np.int32))
        for key, length in zip(features.keys, features.lengths, strict=True)
    ]
    return Labelled(frames, np.concatenate(states)), features.speakers
