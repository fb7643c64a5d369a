"""Starting from a trained model, going on from its last epoch, and aligning with it."""

import shutil

import made
import numpy as np
import pytest
from made import OWN, ROOT, run

from asrdnn import AsrdnnError, Recognizer
from asrdnn.model.description import Description


def test_more_epochs_go_on_from_the_last_and_end_as_one_longer_run(work, corpus, caplog):
    def model(name, epochs):
        caplog.clear()
        settings = (f"finetune.max_epochs={epochs}", "finetune.patience=99")
        e = made.run_stages(corpus, work, *OWN, *settings, last=5, name=name)
        return [(e.folder / name).read_bytes() for name in ("model.safetensors", "epochs.csv")]

    whole, short = model("whole", 12), model("parts", 7)
    assert model("parts", 12) == whole
    assert "epoch 8/12" in caplog.text
    assert "epoch 7/12" not in caplog.text
    assert model("parts", 7) == short


@pytest.mark.parametrize("kind", [[], [*made.CONVOLUTIONAL, "finetune.max_epochs=12"]])
def test_a_model_that_barely_trains_further_is_its_start(work, corpus, kind):
    start = made.run_stages(corpus, work, *OWN, *kind)
    still = ("finetune.max_epochs=1", "finetune.rate=1e-12", "features.deltas=0", "model.units=5")
    e = made.run_stages(corpus, work, f"finetune.init={start.folder}", *still, name="next")
    assert Description.read(e.folder) == Description.read(start.folder)
    assert made.per(e) <= made.per(start) + 5
    assert "outside audio" not in e.per_file("test").read_text()


def test_adapting_keeps_the_phones_that_the_new_speaker_never_says(tmp_path):
    spell = {phone: phone for phone in made.TONES}
    corpus = made.make_folder(tmp_path / "all", spell)
    start = made.run_stages(corpus, tmp_path, "finetune.max_epochs=30", name="start")
    few = made.make_folder(tmp_path / "few", spell | {"iy": "aa"})
    settings = (f"finetune.init={start.folder}", "finetune.max_epochs=1", "finetune.rate=1e-9")
    adapted = made.run_stages(few, tmp_path, *settings, f"decode.lm={start.folder}/lm.arpa")
    recording = next(p for p in corpus.rglob("*.txt") if "iy" in p.read_text()).with_suffix(".wav")
    assert "iy" in Recognizer.load(adapted.folder).transcribe(recording).text.split()


def test_another_phone_set_gets_a_new_output_layer(trained, tmp_path, caplog):
    corpus = made.make_folder(tmp_path / "other", dict(zip(made.TONES, "аимск", strict=True)))
    e = made.run_stages(
        corpus, tmp_path, f"finetune.init={trained.folder}", "finetune.max_epochs=30"
    )
    assert "new output layer" in caplog.text
    assert Description.read(e.folder).inventory.size == 18
    assert made.per(e) < 25
    assert "outside audio" in e.per_file("test").read_text()
    assert "also in training" in e.per_file("test").read_text()


def test_an_experiment_cannot_start_from_itself(work, corpus):
    with pytest.raises(AsrdnnError, match="choose another --exp"):
        made.run_stages(corpus, work, f"finetune.init={work}/exp/e")


def test_a_changed_starting_model_outdates_the_per(work, corpus, tmp_path):
    start = shutil.copytree(work / "exp/e", tmp_path / "start")
    made.run_stages(corpus, work, f"finetune.init={start}", "finetune.max_epochs=1", name="next")
    assert made.due(work, name="next") is None
    (start / "model.safetensors").write_bytes(b"another")
    assert made.due(work, name="next") == 5


@pytest.mark.parametrize("features", [[], ["features.bins=20", "align.states=2"]])
def test_a_model_aligns_as_the_labels_do(corpus, trained, tmp_path, features):
    e = made.run_stages(corpus, tmp_path, f"align.model={trained.folder}", *features, last=3)
    for subset in ("train", "dev"):
        found, truth = (
            np.concatenate(list(made.alignments(each, subset).values())) for each in (e, trained)
        )
        assert np.mean(found // (2 if features else 3) == truth // 3) > 0.93
        assert not np.array_equal(found, truth)


@pytest.mark.usefixtures("warm")
def test_realigning_trains_on_the_networks_own_labels(work):
    options = ("--set", "align.passes=1", "--stop-stage", "5")
    run([ROOT / "run.sh", "--work", work, "--exp", "e", *options])
    e = made.decode_again(work / "exp/e")
    assert "pass1/ali/train/ali.ark" in (work / "exp/e/records/finetune.json").read_text()
    assert made.per(e) < 15
    assert "outside audio" not in e.per_file("test").read_text()
    assert made.due(work) is None
    assert made.due(work, "align.passes=0") == 5
