"""Tied states through the recipe: from a flat start, in a model that aligns, and in a new model."""

import made
import pytest

from asrdnn import Recognizer
from asrdnn.folders.alignments import read_inventory
from asrdnn.folders.description import Description
from asrdnn.hmm import tying
from asrdnn.hmm.contexts import relabelled

QUICK = ("pretrain.method=none", "finetune.max_epochs=8")


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tied")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tying, "FEWEST_FRAMES", 15)  # the corpus is twenty seconds long
        return made.run_stages(made.make_folder(folder / "own"), folder, *QUICK, "align.leaves=26")


def test_they_are_trained_and_decoded(tied):
    inventory = read_inventory(tied.ali / "train")
    assert (inventory.size, inventory.untied.size) == (26, 18)
    assert read_inventory(tied.ali / "dev") == inventory == Description.read(tied.folder).inventory
    assert made.per(tied) < 15
    assert not (tied.folder / "decode_test" / "loglikes.ark").exists()


def test_they_align_a_recording(tied):
    words, labels, samples = made.speak(99)
    found = Recognizer.load(tied.folder).align(samples, " ".join(words))
    spoken = [each for each in found.phones if each.label != "sil"]
    assert [each.label for each in spoken] == [phone for *_, phone in labels[1:-1]]
    assert [each.start for each in spoken] == pytest.approx(
        [start / 16000 for start, *_ in labels[1:-1]], abs=0.05
    )


def test_they_align_a_corpus_and_go_on_training(tied, tmp_path):
    settings = (f"align.model={tied.folder}", f"finetune.init={tied.folder}", "finetune.rate=1e-7")
    e = made.run_stages(tied.config.corpus, tmp_path, *settings, "finetune.max_epochs=1")
    inventory, own = read_inventory(tied.ali / "train"), read_inventory(e.ali / "train")
    assert own == inventory.untied
    first = made.alignments(tied)
    agreement = [
        (states == relabelled(first[key], inventory, own)).mean()
        for key, states in made.alignments(e).items()
    ]
    assert min(agreement) > 0.7
    assert Description.read(e.folder).inventory == inventory
    assert made.per(e) == made.per(tied)
