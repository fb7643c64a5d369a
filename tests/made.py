"""Corpora that the tests make themselves, and two ways to run the recipe on them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from asrdnn.cli.steps import step
from asrdnn.experiment import code
from asrdnn.experiment.choice import choose_experiment, with_shared_folders
from asrdnn.experiment.config import load_config, parse_overrides
from asrdnn.experiment.corpus_survey import look_again
from asrdnn.experiment.directory import Experiment
from asrdnn.features.splicing import Frames
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.archives import read_int_vectors
from asrdnn.model.description import Description
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.training import finetune
from asrdnn.progress import log
from asrdnn.results.status import Result
from asrdnn.runner.invocation import check_corpus

ROOT = Path(__file__).resolve().parents[1]
PYTHON = sys.executable  # the fixture `warm` replaces it
COLD = {"ASRDNN_PYTHON": sys.executable}
OWN = ("normalise.cmvn=speaker", "decode.loglikes=true")  # the settings of `trained` and `work`
TONES = {"aa": 350, "iy": 800, "m": 1400, "s": 2200, "k": 3200}
WORDS = {"mask": "m aa s k", "seem": "s iy m", "key": "k iy", "calm": "k aa m", "ask": "aa s k"}
SPEAKERS = {"TRAIN": ["FAAA0", "MBBB0", "FCCC0", "MDDD0"], "DEV": ["FEEE0"], "TEST": ["MFFF0"]}
TINY = [
    *("model.layers=2", "model.units=32", "normalise.context=2", "finetune.max_epochs=20"),
    *("pretrain.first_epochs=3", "pretrain.upper_epochs=2", "finetune.batch_size=64"),
    *("decode.lm_weights=1,3", "decode.insertion_penalties=0", "decode.prior_scales=0.5"),
]
CONVOLUTIONAL = ["model.kind=convolutional", "pretrain.method=none", "finetune.epoch_frames=2304"]
CONVOLUTIONAL += ["finetune.batch_size=384", "finetune.schedule=one_cycle"]
ENSEMBLE = [*CONVOLUTIONAL, "model.members=2", "model.front_layers=1", "augment.jumps=0.02"]
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA card")
SLOW = pytest.mark.skipif(
    not os.environ.get("ASRDNN_TEST_SLOW"), reason="ASRDNN_TEST_SLOW is unset"
)


def speak(seed):
    """Words, their phones with times in samples, and audio in which each phone is a tone."""
    random = np.random.default_rng(seed)
    words = [str(word) for word in random.permutation(list(WORDS))[:3]]
    labels, parts, at = [], [], 0
    for phone in ["h#", *" ".join(WORDS[word] for word in words).split(), "h#"]:
        if labels and labels[-1][2] == phone:
            return speak(seed + 1000)  # two equal tones in a row could not be told from one
        length = int(random.integers(1400, 2600))
        parts.append(0.3 * np.sin(2 * np.pi * TONES.get(phone, 0) * np.arange(length) / 16000))
        labels.append((at, at + length, phone))
        at += length
    samples = np.concatenate(parts) + random.normal(0, 0.003, at)
    return words, labels, (samples * 32768).astype(np.int16)


def utterances():
    speakers = [(part, speaker) for part, own in SPEAKERS.items() for speaker in own]
    for index, (part, speaker) in enumerate(speakers):
        for number in range(4 * index + 1, 4 * index + 5):
            yield part, speaker, number, *speak(number)


def make_timit(root):
    for part, speaker, number, _, labels, samples in utterances():
        folder = root / part / "DR1" / speaker
        folder.mkdir(parents=True, exist_ok=True)
        for name in (f"SI{number}", "SA1"):
            soundfile.write(folder / f"{name}.WAV", samples, 16000, format="NIST")
            (folder / f"{name}.PHN").write_text("".join(f"{a} {b} {p}\n" for a, b, p in labels))
    return root


def make_folder(root, spell=None):
    """Words and a lexicon, or with `spell`, phones spelled by that table."""
    for _, speaker, number, words, labels, samples in utterances():
        (root / speaker).mkdir(parents=True, exist_ok=True)
        soundfile.write(root / speaker / f"take {number}.wav", samples, 16000)
        text = (
            " ".join(spell[p] for *_, p in labels[1:-1])
            if spell
            else " ".join(words).capitalize() + "."
        )
        (root / speaker / f"take {number}.txt").write_text(text, "utf-8")
    if not spell:
        (root / "lexicon.txt").write_text("".join(f"{w.upper()} {p}\n" for w, p in WORDS.items()))
    return root


def config(*overrides):
    return load_config("small", parse_overrides([*TINY, *overrides]))


def run_step(name, *arguments):
    """One step in this process, with the arguments of its script."""
    look_again()
    handlers = log.handlers[:]
    try:
        step.main([name, *map(str, arguments)], standalone_mode=False)
    finally:
        log.handlers = handlers


def run_stages(corpus, work, *overrides, last=7, name="e"):
    """The lines of `run.sh` in this process, which is much quicker."""
    look_again()
    e = with_shared_folders(
        choose_experiment(work, name, str(corpus), "small", [*TINY, *overrides])
    )
    check_corpus(e, obtain=True)
    e.save_config()

    def run(stage, name, *arguments):
        if stage <= last:
            run_step(name, "--config", e.folder / "config.yaml", *arguments)

    run(0, "prepare-data", e.data)
    tests = sorted(path.name for path in e.data.glob("test*"))
    run(1, "make-features", "--copies", e.data / "train", e.feats / "train")
    for subset in ("dev", *tests):
        run(1, "make-features", e.data / subset, e.feats / subset)
    (data, feats, ali), dev = ([p / s for p in (e.data, e.feats, e.ali)] for s in ("train", "dev"))
    run(2, "compute-cmvn", feats, e.cmvn)
    run(3, "align", data, feats, ali)
    run(3, "align", "--like", ali, *dev)
    if e.resolved.normalise.adapts:
        run(3, "train-fmllr", feats, ali, e.cmvn)
    run(4, "pretrain", feats, e.cmvn, e.stack)
    options = ("--stack", e.stack, "--dev-feats", dev[1], "--dev-ali", dev[2])
    run(5, "finetune", *options, feats, e.cmvn, ali, e.folder)
    run(6, "make-lm", "--model", e.folder, data, e.folder)
    if e.config.decode.word_lm:
        run(6, "make-graph", "--data", data, e.folder, e.folder / "graph")
    run(6, "tune", "--update-model", "--feats", dev[1], e.folder, dev[0], e.folder / "decode_dev")
    for subset in tests:
        out = e.folder / f"decode_{subset}"
        run(6, "decode", "--feats", e.feats / subset, e.folder, e.data / subset, out)
    for subset in ("dev", *tests):
        run(7, "score", e.data / subset, e.folder / f"decode_{subset}")
    e.save_config()
    return e


def decode_again(folder):
    """Stages 6 and 7 of an experiment in this process, even if they are up to date."""
    e, config = Experiment.open(folder), ("--config", folder / "config.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASRDNN_FORCE", "1")
        run_step("make-lm", *config, "--model", folder, e.data / "train", folder)
        if e.config.decode.word_lm:
            run_step("make-graph", *config, "--data", e.data / "train", folder, folder / "graph")
        for subset, command in (("dev", ["tune", "--update-model"]), ("test", ["decode"])):
            data, out = e.data / subset, folder / f"decode_{subset}"
            run_step(*command, *config, "--feats", e.feats / subset, folder, data, out)
            run_step("score", *config, data, out)
    return e


def forget_the_release():
    """As a new process would, after the package was installed or pulled."""
    for each in (code._release, code._last_pull, code._before_edits, code._shipped_code):
        each.cache_clear()
    look_again()


def due(work, *overrides, name="e"):
    """The stage that the experiment needs first with these settings, or None."""
    look_again()
    experiment = choose_experiment(work, name, None, None, overrides)
    experiment.save_config()
    why = Result.of(experiment.folder).why_no_per
    return why and int(why.split()[2])


def alignments(experiment, subset="train"):
    return read_int_vectors(experiment.ali / subset / "ali.ark")


def per(experiment: Experiment, subset="test"):
    return float(experiment.per_file(subset).read_text().split()[1])


def environment(**variables):
    # Without its bytecode, each of a run's many processes would compile the package again.
    own = {"ASRDNN_PYTHON": PYTHON, "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    return os.environ | own | variables


def as_options(overrides):
    return [word for each in overrides for word in ("--set", each)]


def recipe_command(corpus, work, *options):
    places = ["--corpus", corpus, "--work", work, "--exp", "e"]
    return [ROOT / "run.sh", *places, *as_options(TINY), *options]


def run(command, status=0, cwd=None, **variables):
    done = subprocess.run(
        command,
        env=environment(**variables),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def asrdnn(*arguments, **options):
    return run([PYTHON, "-m", "asrdnn", *arguments], **options)


class Memory:
    """A checkpoint that can stop training, as a kill would, after its nth save."""

    def __init__(self, stop_after=None):
        self.saved, self.stop_after = None, stop_after

    def load(self):
        return self.saved

    def save(self, tensors, notes):
        self.saved = (
            {k: v.clone() for k, v in tensors.items()},
            notes | {"rows": list(notes["rows"])},
        )
        if len(notes["rows"]) == self.stop_after:
            raise KeyboardInterrupt


def task(seed, frames):
    """Six states, each a noisy pattern that lasts ten frames."""
    random = np.random.default_rng(seed)
    states = random.integers(6, size=frames // 10).repeat(10)
    patterns = np.random.default_rng(0).normal(size=(6, 4)).repeat(4, 1)
    return Labelled(Frames.of(patterns[states] + random.normal(0, 0.5, (frames, 16))), states)


TRAIN, DEV = task(1, 3000), task(2, 600)
FLOAT32 = Hardware()


def train(*overrides, data=TRAIN, checkpoint=None, hardware=FLOAT32):
    own = config("features.deltas=0", "model.kernel=5", *overrides)
    description = Description(
        own.features, own.normalise, own.model, 16, Inventory.left_to_right("ab", "a")
    )
    return finetune(
        lambda: description.build(0.1), {}, data, DEV, own, hardware, checkpoint or Memory()
    )
