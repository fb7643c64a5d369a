"""For each step, a stand-in for its work that takes over the files of format 1."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from asrdnn import filenames as files
from asrdnn.atomic import read_json, write_json, write_text
from asrdnn.audio.reading import read_audio
from asrdnn.corpus.named import DEMO
from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.folders.alignments import Alignments, read_inventory
from asrdnn.folders.data import DataDir
from asrdnn.folders.features import FeatureSet
from asrdnn.kaldi.tables import format_table, read_table
from asrdnn.migrations.format1 import OldExperiment
from asrdnn.model.trained import load_weights
from asrdnn.runner.job import Job
from asrdnn.settings.portable import portable
from asrdnn.steps.decoding import write_notes
from asrdnn.steps.extraction import Extractor
from asrdnn.steps.prepare_data import SYNTHETIC, add_caveat
from asrdnn.steps.training import write_provenance

_LEFT_OUT = "not every utterance scored: those with a word in missing_words.txt were left out"


class WrongLabels(AsrdnnError):
    """Format 1 gave phone times the frames of 10 ms, whatever the features had."""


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
        facts = read_json(folder / files.CORPUS)
        own_rule = "timit" if facts["kind"] == "timit" else "plain"
        write_json(job.out / files.CORPUS, facts | {"scoring": own_rule})
        if (job.out / "missing_words.txt").exists():
            add_caveat(job.out, _LEFT_OUT)
        if job.config.corpus == DEMO:
            add_caveat(job.out, SYNTHETIC)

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
        dims = read_json(folder / files.FEATURES)["dims"]
        facts = Extractor(data, config, config.features).facts(dims, lengths)
        if facts.framing != STANDARD_FRAMING:
            if (data.folder / files.PHONE_TIMES).exists() and not config.align.flat_start:
                raise WrongLabels("its labels were for frames of 10 ms, and its features are not")
            facts = replace(
                facts, framing=STANDARD_FRAMING, spans_audio=False
            )  # as its model has it
        facts.write(job.out)

    def compute_cmvn(self, job: Job) -> None:
        job.work(job)  # it is quick, and gives the same statistics

    def align(self, job: Job) -> None:
        folder, data = self.old.folders["align"], DataDir(self.old.experiment.data / "train")
        _take(folder / f"{job.folder.name}.ark", job.out / files.ALIGNMENTS)
        _take_all(folder, (files.STATES, files.INVENTORY), job.out)
        inventory = read_inventory(folder)
        own = (set(inventory.phones), inventory.silence) == (
            set(data.facts["phones"]),
            data.facts["silence"],
        )
        write_json(job.out / files.ALIGNER, {"pauses": not data.marks_silence, "own_phones": own})

    def pretrain(self, job: Job) -> None:
        _take_all(self.old.folders["pretrain"], (files.STACK, files.EPOCHS), job.out)

    def finetune(self, job: Job) -> None:
        _take_all(job.folder, (files.DESCRIPTION, files.TENSORS, files.EPOCHS), job.out)
        features = FeatureSet.open(self.old.experiment.feats / "train")
        write_provenance(
            job, features, Alignments.read(self.old.experiment.ali / "train", features)
        )

    def make_lm(self, job: Job) -> None:
        _take_all(job.folder, (files.LM, files.LEXICON), job.out)

    def tune(self, job: Job) -> None:
        _take_all(self.old.experiment.folder, [files.DECODING], job.out)
        _take_all(job.folder, ["tuning.csv"], job.out)
        self.decode(job)

    def decode(self, job: Job) -> None:
        experiment = self.old.experiment
        _take_all(job.folder, (files.HYPOTHESES, "ctm", files.LOGLIKES), job.out)
        if (job.out / files.HYPOTHESES).exists():
            features = FeatureSet.open(experiment.feats / job.folder.name.removeprefix("decode_"))
            inventory, weights = (
                read_inventory(experiment.ali / "train"),
                load_weights(experiment.folder),
            )
            write_notes(job.out, experiment.folder, inventory, features, weights, "dev", 2)

    def score(self, job: Job) -> None:
        for name in (files.PER, files.FIGURES):  # the same figures, now with their caveats
            (job.folder / name).unlink(missing_ok=True)
        job.work(job)
