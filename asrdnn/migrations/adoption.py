"""The steps that now do the work of format 1's stages, and stand-ins that take over its files."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from asrdnn import filenames
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.audio.reading import read_audio
from asrdnn.cores import usable_cores
from asrdnn.corpus.named import DEMO
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.record import contents
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.folders.data import DataDir
from asrdnn.folders.extraction import Extractor
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.hypotheses import write_notes
from asrdnn.folders.training_set import AlignedSet
from asrdnn.kaldi.tables import format_table, read_table
from asrdnn.migrations.format1 import KEPT, OldExperiment
from asrdnn.model.description import read_tuning
from asrdnn.progress import log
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
    tune,
)
from asrdnn.studies.outcome import mark_diverged

_LEFT_OUT = "not every utterance scored: those with a word in missing_words.txt were left out"


class WrongLabels(AsrdnnError):
    """Format 1 gave phone times the frames of 10 ms, whatever the features had."""


def take_over(old: OldExperiment) -> None:
    """The config is saved last, so an upgrade that is killed starts again."""
    experiment, diverged = old.experiment, old.diverged
    log.info(f"upgrading the records of {experiment.name} from format 1")
    # Scoring is done again in any case, so an upgrade that is killed there loses nothing.
    stages = [*old.current, "score"] if old.current[-1] == "decode" else old.current
    if "finetune" in stages:
        old.record_file("finetune").rename(old.record_file("finetune").with_suffix(KEPT))
    try:
        for stage in stages:
            made_by = old.records.get(stage, {}).get("made_by")
            for job in _jobs(stage, old):
                if stage in old.deleted:
                    if not job.is_current():
                        job.perform()
                elif job.record is None:  # or a sibling has brought it along
                    job.perform(getattr(Adoption(old), job.step), made_by)
                elif stage == "prepare" and not _same_tables(job, old):
                    raise AsrdnnError(f"{job.folder} has been prepared again since it was trained")
    except WrongLabels as error:
        log.warning(f"warning: {experiment.name} must be trained again: {error}")
    if diverged:
        mark_diverged(experiment)
    experiment.save_config()
    for stage in {"finetune", "decode", "score"} & set(stages):
        old.record_file(stage).unlink(missing_ok=True)


def _jobs(stage: str, old: OldExperiment) -> Iterator[Job]:
    """Each is planned when the one before it has finished."""
    e = old.experiment
    context, model = replace(Context.of(e), jobs=usable_cores()), e.folder
    tests = ["test", *sorted(path.parent.name for path in e.data.glob("test?*/wav.scp"))]
    (data, feats, ali), dev = ([p / s for p in (e.data, e.feats, e.ali)] for s in ("train", "dev"))
    if stage == "prepare":
        yield _with_old_corpus(prepare_data.job(context, e.data), old)
    elif stage == "features":
        for name in ("train", "dev", *tests):
            yield make_features.job(context, e.data / name, e.feats / name)
    elif stage == "normalise":
        yield compute_cmvn.job(context, feats, e.cmvn)
    elif stage == "align":
        yield align.job(context, data, feats, ali)
        yield align.job(context, dev[0], dev[1], dev[2], like=ali)
    elif stage == "pretrain":
        yield pretrain.job(context, feats, e.cmvn, e.stack)
    elif stage == "finetune":
        yield finetune.job(context, feats, e.cmvn, ali, model, e.stack, dev[1], dev[2])
    elif stage == "decode":
        plans = {s: decode.Plan(model, e.data / s, feats=e.feats / s) for s in ("dev", *tests)}
        yield make_lm.job(context, data, model, model)
        yield tune.job(context, plans["dev"], model / "decode_dev", update_model=True)
        yield from (decode.job(context, plans[s], model / f"decode_{s}") for s in tests)
    else:
        yield from (score.job(context, e.data / s, model / f"decode_{s}") for s in ("dev", *tests))


def _with_old_corpus(job: Job, old: OldExperiment) -> Job:
    """Files that format 1 passed over do not outdate it. Files that were added since then do."""
    known, written = old.records["prepare"]["sources"], old.record_file("prepare").stat().st_mtime
    kept = {
        role: path
        for role, path in job.sources.items()
        if role in known or not os.path.exists(path) or os.path.getmtime(path) <= written
    }
    return replace(job, sources=kept)


def _same_tables(job: Job, old: OldExperiment) -> bool:
    now = contents(job.record.outputs) if job.record else {}
    before = old.records["prepare"]["outputs"]
    return all(now.get(name) == known["sha256"] for name, known in before.items() if "/" in name)


def _take(folder: Path, names: Iterable[str], out: Path) -> None:
    for name in (name for name in names if (folder / name).exists()):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(folder / name, out / name)
        except OSError:
            shutil.copyfile(folder / name, out / name)


@dataclass(frozen=True)
class Adoption:
    """Each method has the name of a step."""

    old: OldExperiment

    def prepare_data(self, job: Job) -> None:
        folder = self.old.folders["prepare"]
        _take(folder, self.old.records["prepare"]["outputs"], job.out)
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
        _take(own, ("feats.ark", "utt2num_frames"), job.out)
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
        archive = f"{job.folder.name}.ark"
        _take(folder, (archive, filenames.STATES, filenames.INVENTORY), job.out)
        (job.out / archive).rename(job.out / filenames.ALIGNMENTS)
        inventory = read_inventory(folder)
        phones, silence = data.facts["phones"], data.facts["silence"]
        own = set(inventory.phones) == set(phones) and inventory.silence == silence
        facts = {"pauses": not data.marks_silence, "own_phones": own}
        write_json(job.out / filenames.ALIGNER, facts)

    def pretrain(self, job: Job) -> None:
        _take(self.old.folders["pretrain"], (filenames.STACK, filenames.EPOCHS), job.out)

    def finetune(self, job: Job) -> None:
        _take(job.folder, (filenames.DESCRIPTION, filenames.TENSORS, filenames.EPOCHS), job.out)
        feats, ali = self.old.experiment.feats, self.old.experiment.ali
        AlignedSet.open(feats / "train", ali / "train").write_provenance(job.out)

    def make_lm(self, job: Job) -> None:
        _take(job.folder, (filenames.LM, filenames.LEXICON), job.out)

    def tune(self, job: Job) -> None:
        _take(self.old.experiment.folder, [filenames.DECODING], job.out)
        _take(job.folder, ["tuning.csv"], job.out)
        self.decode(job)

    def decode(self, job: Job) -> None:
        experiment = self.old.experiment
        _take(job.folder, (filenames.HYPOTHESES, "ctm", filenames.LOGLIKES), job.out)
        if (job.out / filenames.HYPOTHESES).exists():
            features = FeatureSet.open(experiment.feats / job.folder.name.removeprefix("decode_"))
            stored = read_tuning(experiment.folder / filenames.DECODING, experiment.folder)
            write_notes(job.out, experiment.folder, features, stored, {"lm_order": 2})

    def score(self, job: Job) -> None:
        for name in (filenames.PER, filenames.FIGURES):  # the same figures, now with their caveats
            (job.folder / name).unlink(missing_ok=True)
        job.work(job)
