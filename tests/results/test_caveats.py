"""Whatever flatters or narrows a PER is shown wherever the PER is."""

import re
import shutil
from itertools import pairwise

import made
import numpy as np
import pytest
import soundfile
import soxr
from made import OWN

from asrdnn.alignment import screening
from asrdnn.features.filterbank import log_filterbanks
from asrdnn.folders.heard import TrainingSpeech, outline
from asrdnn.nnet import training
from asrdnn.results.status import collect_results
from asrdnn.results.summaries import results_markdown

pytestmark = pytest.mark.usefixtures("warm")


def test_test_audio_in_training_is_left_out_and_counted_everywhere(work, own_corpus):
    shutil.copytree(own_corpus / "TEST/DR1/MFFF0", own_corpus / "TRAIN/DR1/MGGG0")
    e = made.run_stages(own_corpus, work, *OWN, name="leaky")
    caveat = "4 of 20 training utterances left out as copies of dev or test audio"
    assert caveat in made.run([made.ROOT / "run.sh", "--work", work, "--exp", "leaky"]).stdout
    for path in (e.per_file("test"), work / "RESULTS.md", work / "report.html"):
        assert caveat in path.read_text()
    for name in ("model.safetensors", "lm.arpa"):
        assert (e.folder / name).read_bytes() == (work / "exp/e" / name).read_bytes()


def test_evaluating_on_the_training_set_says_so(trained, corpus, tmp_path):
    made.asrdnn("export", trained.folder, tmp_path / "model")
    said = made.asrdnn("evaluate", tmp_path / "model", corpus, "--out", tmp_path / "out").stdout
    assert "(16 of 24 utterances are also in training; 4 of 6 speakers were heard in" in said
    assert "4 of 24 utterances were used for tuning" in said
    assert len((tmp_path / "out/hyp.txt").read_text().splitlines()) == 24


def test_a_model_with_outside_audio_has_a_table_of_its_own(work, own_corpus):
    shutil.rmtree(own_corpus / "TRAIN/DR1/FAAA0")
    settings = (f"finetune.init={work}/exp/e", "finetune.max_epochs=1")
    made.run_stages(own_corpus, work, *settings, name="adapted")
    alone, outside = results_markdown(collect_results(work)).split("with outside audio")
    assert "| e " in alone
    assert "| adapted " in outside
    assert "| adapted " not in alone


def test_a_copy_in_another_format_is_known_and_another_reading_is_not(sample, tmp_path):
    settings = made.config().features

    def outlined(samples):
        return outline(log_filterbanks(32768 * samples, settings))

    recordings = [soundfile.read(path)[0] for path in sorted(sample.rglob("sa1.wav"))]
    heard = TrainingSpeech(utterances=[outlined(each) for each in recordings[:8]])
    copies = []
    for samples in recordings[:8]:
        soundfile.write(tmp_path / "copy.mp3", soxr.resample(samples, 16000, 44100) * 3, 44100)
        copies.append(
            outlined(soxr.resample(soundfile.read(tmp_path / "copy.mp3")[0], 44100, 16000))
        )
    assert heard.count_in(copies) == 8
    # The same sentence from other speakers, stretched to the very same lengths.
    others = [
        outlined(np.interp(np.linspace(0, len(b), len(a)), np.arange(len(b)), b))
        for a in recordings[:8]
        for b in recordings[8:]
    ]
    assert heard.count_in(others) == 0


def test_a_wrong_dev_text_is_scored_but_steers_no_weights(work, own_corpus, monkeypatch):
    # Four utterances are too few for the judge, which tests/alignment tries on real speech.
    monkeypatch.setattr(screening, "wrong_texts", lambda verdicts, _: {"feee0_si18"} & {*verdicts})
    labels, other = own_corpus / "DEV/DR1/FEEE0/SI18.PHN", dict(pairwise([*made.TONES, "aa"]))
    labels.write_text(re.sub(r"(?m)[a-z]+$", lambda phone: other[phone[0]], labels.read_text()))
    e = made.run_stages(own_corpus, work, *OWN, name="wrong")
    said, out = e.per_file("dev").read_text(), e.folder / "decode_dev"
    assert "tuned on dev without its 1 text that did not fit" in said
    assert "1 of 4 references do not fit" in said
    assert "si18" in (out / "misfits.txt").read_text().lower()
    assert (
        np.loadtxt(out / "tuning.csv", delimiter=",", skiprows=1)[:, -1].min()
        < 5
        < made.per(e, "dev")
    )


def test_a_rate_that_was_halved_is_named_beside_the_per(work, corpus, monkeypatch):
    costs, evaluate = iter([(np.nan, 0.0)]), training.evaluate
    monkeypatch.setattr(training, "evaluate", lambda *own: next(costs, None) or evaluate(*own))
    e = made.run_stages(corpus, work, *OWN, "finetune.rate=0.004", "finetune.max_epochs=3")
    assert "diverged: from 0.004 to 0.002" in e.per_file("test").read_text()
    assert "rate lowered after training diverged" in results_markdown(collect_results(work))
