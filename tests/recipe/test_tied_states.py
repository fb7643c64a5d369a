"""Tied states through the recipe: from a flat start, in a model that aligns, and in a new model."""

import re
import shutil

import made
import pytest

from asrdnn import Recognizer
from asrdnn.experiment.config import load_config, parse_overrides
from asrdnn.experiment.record import load_record
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.hmm import tying
from asrdnn.hmm.frame_labels import relabelled
from asrdnn.model.description import Description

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


def test_smbr_raises_the_expected_accuracy(tied, tmp_path, caplog):
    work = shutil.copytree(tied.work, tmp_path / "work")
    e = made.run_stages(
        tied.config.corpus, work, *QUICK, "align.leaves=26", "finetune.smbr_epochs=3"
    )
    shares = [*map(float, re.findall(r"sMBR epoch \d/3: ([\d.]+)%", caplog.text))]
    assert shares[0] < shares[-1]
    assert made.per(e) <= made.per(tied)
    used = [load_record(each.folder / "records/finetune.json").code.modules for each in (e, tied)]
    assert ["asrdnn.search.lattice" in modules for modules in used] == [True, False]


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


def test_a_recognizer_names_their_columns_and_keeps_their_graph(tied, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    _, labels, samples = made.speak(99)
    recognizer = Recognizer.load(tied.folder)
    assert sorted(state for own in recognizer.states.values() for state in own) == list(range(26))
    heard = recognizer.transcribe(samples)
    assert heard.text.replace("sil", "").split() == [phone for *_, phone in labels[1:-1]]
    (graph,) = tmp_path.rglob("HCLG.fst")
    written = graph.stat().st_mtime_ns
    assert Recognizer.load(tied.folder).transcribe(samples) == heard
    assert graph.stat().st_mtime_ns == written
    monkeypatch.setenv("XDG_CACHE_HOME", str(graph))  # no folder can be made there
    assert Recognizer.load(tied.folder).transcribe(samples) == heard


def test_a_short_corpus_is_not_tied_where_a_least_length_is_set(tied, tmp_path, monkeypatch):
    monkeypatch.setattr(tying, "FEWEST_FRAMES", 15)
    settings = ("align.leaves=26", "align.tying_minutes=1")
    e = made.run_stages(tied.config.corpus, tmp_path, *settings, last=3)
    assert read_inventory(e.ali / "train").size == read_inventory(e.ali / "dev").size == 18


def test_imported_alignments_keep_their_states_unless_leaves_are_given_too():
    def leaves(*given):
        return load_config("best", parse_overrides(given)).align.leaves

    assert leaves() > 0
    assert (leaves("align.source=x"), leaves("align.source=x", "align.leaves=9")) == (0, 9)
