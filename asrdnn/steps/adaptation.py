"""The work of `steps/train_fmllr.sh`."""

from pathlib import Path

from safetensors.numpy import save_file

from asrdnn.alignment.adapter import FEWEST_ALIGNED_FRAMES, SPEAKER_FRAMES, Adapter
from asrdnn.alignment.fmllr import Aligned
from asrdnn.arrays import Floats
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import ADAPTER, TRANSFORMS
from asrdnn.folders.alignments import Alignments
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.normalisation import Normalisation, speakers_places
from asrdnn.kaldi.archives import write_archive
from asrdnn.progress import counted, log, progress
from asrdnn.runner.job import Job

TRAINING_FRAMES = 1_500_000  # which are held in memory


def write_adapter(job: Job, feats: Path, ali: Path, init: Path | None) -> None:
    """A network that training starts from needs the adapter that it was trained with."""
    features, normalisation = FeatureSet.open(feats), Normalisation.read(job.folder, adapted=False)
    frames, places, bins = normalisation.frames(features), speakers_places(features), features.bins
    alignments = Alignments.read(ali, features)

    def aligned(speaker: str) -> list[Aligned]:
        found, left = [], SPEAKER_FRAMES
        for index in places[speaker]:
            if left and features.keys[index] in alignments.states:
                states = alignments.states[features.keys[index]][:left]
                found.append((frames.utterance(index)[:left, :bins].copy(), states))
                left -= len(states)
        return found

    if init:
        adapter = _adapter_of(init)
    else:
        if not alignments.states:
            raise AsrdnnError(f"{ali} aligns none of the utterances in {feats}: check the ids")
        speaker_of = dict(zip(features.keys, features.speakers, strict=True))
        known = sorted({speaker_of[key] for key in alignments.states})
        some = known[:: 1 + min(len(frames), len(known) * SPEAKER_FRAMES) // TRAINING_FRAMES]
        inventory, dims = alignments.inventory, normalisation.settings.adapted_dims(bins)
        silence = inventory.outputs(inventory.silence)
        adapter = Adapter.train([*map(aligned, some)], inventory.size, silence, dims)

    def transform(speaker: str) -> Floats:
        own = [] if init else aligned(speaker)
        if sum(len(states) for _, states in own) >= FEWEST_ALIGNED_FRAMES:
            return adapter.aligned_transform(own)
        return adapter.transform(frames.utterance(index)[:, :bins] for index in places[speaker])

    save_file(adapter.arrays(), job.out / ADAPTER)
    speakers = progress(list(places), "fMLLR", "speaker")
    write_archive(job.out / TRANSFORMS, ((speaker, transform(speaker)) for speaker in speakers))
    log.info(f"fMLLR of {adapter.dims} features, for {counted(len(places), 'speaker')}")


def _adapter_of(model: Path) -> Adapter:
    from asrdnn.model.trained import TrainedModel

    if not (adapter := TrainedModel.load(model).adapter):
        raise AsrdnnError(f"{model} has no fMLLR: compute the CMVN with the same finetune.init")
    return adapter
