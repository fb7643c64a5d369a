"""Stage 3: one HMM state for each frame of train and dev."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np

from asrdnn.arrays import Ints
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.errors import AsrdnnError, raise_together
from asrdnn.experiment.job import Job
from asrdnn.experiment.outputs import FeatureSet
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.hmm.inventory import Inventory
from asrdnn.hmm.ngram import estimate_ngram
from asrdnn.hmm.segments import phones_from_states, states_from_segments
from asrdnn.kaldi.alignments import import_alignments
from asrdnn.kaldi.archives import write_archive
from asrdnn.kaldi.arpa import format_arpa
from asrdnn.kaldi.ctm import read_ctm
from asrdnn.kaldi.locate import alignment_files
from asrdnn.progress import counted, log
from asrdnn.stages.learned_alignments import learn_alignments

ALIGNED_SETS = ("train", "dev")
FRAME_SLACK = 2  # front ends differ by this much in how they treat a recording's ends


def run(job: Job) -> None:
    data, settings = job.inputs["prepare"], job.config.align
    facts = read_json(data / "corpus.json")
    own = inventory = Inventory.left_to_right(facts["phones"], facts["silence"])
    sets = {subset: FeatureSet.open(job, subset) for subset in ALIGNED_SETS}
    lengths = {
        key: n for each in sets.values() for key, n in zip(each.keys, each.lengths, strict=True)
    }
    if settings.source:
        inventory, found = import_alignments(alignment_files(settings), own, lengths)
        aligned = _fitted(found, lengths, Path(settings.source))
    elif (data / "train" / "phones.ctm").exists() and not settings.flat_start:
        times = {
            key: each for name in sets for key, each in read_ctm(data / name / "phones.ctm").items()
        }
        aligned = {
            key: states_from_segments(times[key], count, own)
            for key, count in lengths.items()
            if count
        }
    else:
        aligned = learn_alignments(job, sets, own)
    _write_alignments(job, sets, aligned)
    training = [aligned[key] for key in sets["train"].keys if key in aligned]
    log.info(
        f"{len(np.unique(np.concatenate(training)))} of {inventory.size} states occur in training"
    )
    write_text(job.out / "states.txt", inventory.table())
    write_json(job.out / "inventory.json", asdict(inventory))
    if set(inventory.phones) == set(own.phones) and inventory.silence == own.silence:
        shutil.copyfile(data / "lang" / "lm.arpa", job.out / "lm.arpa")
    elif inventory.states:
        log.info(
            "the imported phones are not the corpus's, so the bigram comes from the alignments"
        )
        sentences = [phones_from_states(states, inventory) for states in training]
        write_text(job.out / "lm.arpa", format_arpa(estimate_ngram(sentences, inventory.phones, 2)))


def _write_alignments(job: Job, sets: dict[str, FeatureSet], aligned: dict[str, Ints]) -> None:
    imported = job.config.align.source
    why = "with no imported alignment" if imported else "too short for their transcripts"
    for subset, features in sets.items():
        keys = [key for key in features.keys if key in aligned]
        if subset == "train" and not keys:
            raise AsrdnnError(
                f"all training utterances are {why}: check that the ids and audio are right"
            )
        write_archive(job.out / f"{subset}.ark", ((key, aligned[key]) for key in keys))
        left_out = len(features.keys) - len(keys)
        remark = f"; left out {left_out} {why}" if left_out else ""
        log.info(f"{subset}: {counted(len(keys), 'utterance')} aligned{remark}")


def _fitted(found: dict[str, Ints], lengths: dict[str, int], source: Path) -> dict[str, Ints]:
    off = {
        key: len(found[key]) - count for key, count in lengths.items() if len(found.get(key, ()))
    }
    problems = [
        f"{key}: {len(found[key])} frames, but {lengths[key]} of features"
        for key, difference in off.items()
        if abs(difference) > FRAME_SLACK
    ]
    raise_together(
        f"{source} does not fit; align the same audio at {STANDARD_FRAMING.rate:g} frames a second",
        problems,
    )
    if changed := np.count_nonzero(list(off.values())):
        log.info(
            f"trimmed or extended {counted(int(changed), 'alignment')} by a frame or two, to fit"
        )
    return {key: np.pad(found[key], (0, FRAME_SLACK), "edge")[: lengths[key]] for key in off}
