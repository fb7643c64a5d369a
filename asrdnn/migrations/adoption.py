"""The steps that now do the work of format 1's stages, and stand-ins that take over its files."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from asrdnn import filenames
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.audio.reading import read_audio
from asrdnn.cores import usable_cores
from asrdnn.corpus.named import DEMO
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.directory import Experiment
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.folders.alignments import read_inventory
from asrdnn.folders.data import DataDir
from asrdnn.folders.extraction import Extractor
from asrdnn.folders.features import FeatureSet
from asrdnn.folders.hypotheses import write_notes
from asrdnn.folders.training_set import AlignedSet
from asrdnn.kaldi.tables import format_table, read_table
from asrdnn.migrations.format1 import INPUTS, OldExperiment
from asrdnn.model.description import read_tuning
from asrdnn.runner.context import Context
from asrdnn.runner.job import Job
from asrdnn.settings.portable import portable
from asrdnn.steps import (
    align,
    compute_cmvn,
    decode,
    finetune,
    make_features,
    make_lm,
    prepare_data,
    pretrain,
    score,
    train_fmllr,
    tune,
)

_LEFT_OUT = "not every utterance scored: those with a word in missing_words.txt were left out"


class WrongLabels(AsrdnnError):
    """Format 1 gave phone times the frames of 10 ms, whatever the features had."""


def usual_folders(experiment: Experiment) -> dict[str, Path]:
    shared = (experiment.data, experiment.feats, experiment.cmvn, experiment.ali, experiment.stack)
    return dict(zip(INPUTS, [*shared, *[experiment.folder] * 3], strict=True))


def steps_of(stage: str, context: Context, folders: Mapping[str, Path]) -> list[Callable[[], Job]]:
    """Each is planned when the one before it has finished."""
    data, out = folders["prepare"], folders[stage]
    tests = ["test", *sorted(path.parent.name for path in data.glob("test?*/wav.scp"))]
    if stage == "prepare":
        return [partial(prepare_data.job, context, out)]
    if stage == "score":
        return [partial(score.job, context, data / s, out / f"decode_{s}") for s in ("dev", *tests)]
    feats = folders["features"]
    train, dev = feats / "train", feats / "dev"
    if stage == "features":
        sets, context = ("train", "dev", *tests), replace(context, jobs=usable_cores())
        return [partial(make_features.job, context, data / s, out / s) for s in sets]
    if stage == "normalise":
        return [partial(compute_cmvn.job, context, train, out)]
    if stage == "align":
        return [
            partial(align.job, context, data / "train", train, out / "train"),
            partial(align.job, context, data / "dev", dev, out / "dev", like=out / "train"),
        ]
    if stage == "pretrain":
        return [partial(pretrain.job, context, train, folders["normalise"], out)]
    if stage == "finetune":
        ali, cmvn = folders["align"], folders["normalise"]
        plan = finetune.Plan(train, cmvn, ali / "train", folders["pretrain"], dev, ali / "dev")
        adapting = [partial(train_fmllr.job, context, train, ali / "train", cmvn)]
        return [
            *adapting * context.config.normalise.adapts,
            partial(finetune.job, context, plan, out),
        ]
    plans = {s: decode.Plan(out, DataDir(data / s), feats=feats / s) for s in ("dev", *tests)}
    return [
        partial(make_lm.job, context, data / "train", out, out),
        partial(tune.job, context, plans["dev"], out / "decode_dev", update_model=True),
        *(partial(decode.job, context, plans[s], out / f"decode_{s}") for s in tests),
    ]


def _take(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _take_all(folder: Path, names: Iterable[str], out: Path) -> None:
    for name in names:
        if (folder / name).exists():
            _take(folder / name, out / name)


@dataclass(frozen=True)
class Adoption:
    """Each method has the name of a step."""

    old: OldExperiment

    def prepare_data(self, job: Job) -> None:
        folder = self.old.folders["prepare"]
        _take_all(folder, self.old.records["prepare"]["outputs"], job.out)
        facts = read_json(folder / filenames.CORPUS)
        own_rule = "timit" if facts["kind"] == "timit" else "plain"
        write_json(job.out / filenames.CORPUS, facts | {"scoring": own_rule})
        if (job.out / "missing_words.txt").exists():
            prepare_data.add_caveat(job.out, _LEFT_OUT)
        if job.config.corpus == DEMO:
            prepare_data.add_caveat(job.out, prepare_data.SYNTHETIC)

    def make_features(self, job: Job) -> None:
        folder, config = self.old.folders["features"], job.config
        own, data = folder / job.folder.name, DataDir(self.old.experiment.data / job.folder.name)
        _take_all(own, ("feats.ark", "utt2num_frames"), job.out)
        archive = portable(job.folder / "feats.ark", job.work_directory)
        index = {
            k: f"{archive}:{v.rpartition(':')[2]}" for k, v in read_table(own / "feats.scp").items()
        }
        write_text(job.out / "feats.scp", format_table(index))
        write_text(job.out / "utt2spk", format_table(data.speakers))
        frames = read_table(own / "utt2num_frames") if config.features.scp else {}
        lengths = {
            key: (int(count), len(read_audio(data.audio[key], config.data.allow_pipes)))
            for key, count in frames.items()
        }
        dims = read_json(folder / filenames.FEATURES)["dims"]
        facts = Extractor(data, config, config.features).facts(dims, lengths)
        if facts.framing != STANDARD_FRAMING:
            if (data.folder / filenames.PHONE_TIMES).exists() and not config.align.flat_start:
                raise WrongLabels("its labels were for frames of 10 ms, and its features are not")
            # As its model has it.
            facts = replace(facts, framing=STANDARD_FRAMING, spans_audio=False)
        facts.write(job.out)

    def compute_cmvn(self, job: Job) -> None:
        job.work(job)  # it is quick, and gives the same statistics

    def align(self, job: Job) -> None:
        folder, data = self.old.folders["align"], DataDir(self.old.experiment.data / "train")
        _take(folder / f"{job.folder.name}.ark", job.out / filenames.ALIGNMENTS)
        _take_all(folder, (filenames.STATES, filenames.INVENTORY), job.out)
        inventory = read_inventory(folder)
        own = (set(inventory.phones), inventory.silence) == (
            set(data.facts["phones"]),
            data.facts["silence"],
        )
        write_json(
            job.out / filenames.ALIGNER, {"pauses": not data.marks_silence, "own_phones": own}
        )

    def pretrain(self, job: Job) -> None:
        _take_all(self.old.folders["pretrain"], (filenames.STACK, filenames.EPOCHS), job.out)

    def finetune(self, job: Job) -> None:
        _take_all(job.folder, (filenames.DESCRIPTION, filenames.TENSORS, filenames.EPOCHS), job.out)
        experiment = self.old.experiment
        AlignedSet.open(experiment.feats / "train", experiment.ali / "train").write_provenance(
            job.out
        )

    def make_lm(self, job: Job) -> None:
        _take_all(job.folder, (filenames.LM, filenames.LEXICON), job.out)

    def tune(self, job: Job) -> None:
        _take_all(self.old.experiment.folder, [filenames.DECODING], job.out)
        _take_all(job.folder, ["tuning.csv"], job.out)
        self.decode(job)

    def decode(self, job: Job) -> None:
        experiment = self.old.experiment
        _take_all(job.folder, (filenames.HYPOTHESES, "ctm", filenames.LOGLIKES), job.out)
        if (job.out / filenames.HYPOTHESES).exists():
            features = FeatureSet.open(experiment.feats / job.folder.name.removeprefix("decode_"))
            stored = read_tuning(experiment.folder / filenames.DECODING, experiment.folder)
            write_notes(job.out, experiment.folder, features, stored, {"lm_order": 2})

    def score(self, job: Job) -> None:
        for name in (filenames.PER, filenames.FIGURES):  # the same figures, now with their caveats
            (job.folder / name).unlink(missing_ok=True)
        job.work(job)
