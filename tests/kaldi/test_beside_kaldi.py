"""Alignments and features made elsewhere, and our files read by Kaldi."""

import math
import shutil

import kaldiio
import made
import numpy as np
import pytest

from asrdnn.errors import AsrdnnError
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.kaldi.archives import read_int_vectors, read_matrices, write_archive
from asrdnn.kaldi.model import read_transition_model, read_tree
from asrdnn.kaldi.tables import read_table, read_token_table


def alignments(experiment):
    return read_int_vectors(experiment.ali / "train/ali.ark")


@pytest.mark.parametrize("source", ["", "ali.1.gz", "ali_to_pdf.txt.gz"])
def test_kaldis_alignments_keep_their_states_and_phones(sample, reference, tmp_path, source):
    mono = reference / "mono"
    experiment = made.run_stages(sample, tmp_path, f"align.source={mono / source}", last=3)
    np.testing.assert_equal(alignments(experiment), read_int_vectors(mono / "ali_to_pdf.txt.gz"))
    states, numbers = (
        read_inventory(experiment.ali / "train").states,
        read_table(mono / "phones.txt"),
    )
    phone_of = {state: int(numbers[phone]) for phone, own in states.items() for state in own}
    phones = {
        key: [phone_of[state] for state in own] for key, own in alignments(experiment).items()
    }
    np.testing.assert_equal(phones, read_int_vectors(mono / "ali_to_phones_per_frame.txt.gz"))


def test_training_on_kaldis_monophones_holds_out_a_speaker(sample, reference, tmp_path, caplog):
    settings = (
        f"align.source={reference / 'mono'}",
        "pretrain.method=none",
        "finetune.max_epochs=3",
    )
    assert made.per(made.run_stages(sample, tmp_path, *settings), "dev") < 65
    assert "training speakers choose the epoch" in caplog.text


@pytest.fixture
def triphones(reference, tmp_path):
    """Kaldi's monophones, but phone 48 ends in a state of its own before phones 2 and 3."""
    folder = shutil.copytree(reference / "mono", tmp_path / "tri", copy_function=shutil.copyfile)
    text = (folder / "trans_model.txt").read_text().replace("<Triples> 144", "<Triples> 145")
    (folder / "final.mdl").write_text(text.replace("</Triples>", "48 2 144\n</Triples>"))
    tables = " ".join(f"TE -1 3 ( CE {n} CE {n + 1} CE {n + 2} )" for n in range(0, 144, 3))
    tables = tables.replace("CE 143", "SE 2 [ 2 3 ]\n{ CE 144 CE 143 }")
    tree = f"ContextDependency 3 1 ToPdf TE 1 49 ( NULL {tables} )\nEndContextDependency"
    (folder / "tree").write_text(tree)
    return folder


@pytest.mark.parametrize("with_tree", [True, False])
def test_context_dependent_states_get_a_per_and_go_to_kaldi_too(
    sample, triphones, tmp_path, caplog, with_tree
):
    if not with_tree:
        (triphones / "tree").unlink()
    settings = f"align.source={triphones}", "pretrain.method=none", "finetune.max_epochs=3"
    experiment = made.run_stages(sample, tmp_path, *settings)
    assert made.per(experiment, "dev") < 65
    assert ("decode them without context" in caplog.text) != with_tree
    loglikes = read_matrices(experiment.folder / "decode_test" / "loglikes.ark")
    assert loglikes["faem0_si2022"].shape[1] == 145
    if with_tree:
        inventory = read_inventory(experiment.ali / "train")
        assert inventory.states_in("s", "zh", "ae") == (141, 142, 144)
        assert inventory.states_in("ae", "zh", "s") == (141, 142, 143)


def test_kaldis_binary_tree_agrees_with_its_model(reference):
    tree = read_tree(reference / "mono" / "tree")
    for phone, state, pdf, _ in read_transition_model(reference / "mono" / "final.mdl").tuples:
        assert [leaf for leaf, _ in tree.leaves({0: {phone}, -1: {state}})] == [pdf]


def test_a_ctm_gives_the_states_that_the_labels_gave(corpus, trained, tmp_path):
    ctm = trained.data / "train" / "phones.ctm"
    np.testing.assert_equal(
        alignments(made.run_stages(corpus, tmp_path, f"align.source={ctm}", last=3)),
        alignments(trained),
    )


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (lambda states: np.append(states, [0, 0]), None),
        (lambda states: states[:-1], None),
        (lambda states: states[:-3], r"faaa0_si1: \d+ frames"),
        (lambda states: states + 183, "faaa0_si1 has a state out of range"),
    ],
)
def test_an_alignment_that_is_off(corpus, trained, tmp_path, caplog, change, refusal):
    good = alignments(trained)
    write_archive(tmp_path / "ali.ark", (good | {"faaa0_si1": change(good["faaa0_si1"])}).items())
    if refusal:
        with pytest.raises(AsrdnnError, match=refusal):
            made.run_stages(corpus, tmp_path, f"align.source={tmp_path}/ali.ark", last=3)
    else:
        np.testing.assert_equal(
            alignments(
                made.run_stages(corpus, tmp_path, f"align.source={tmp_path}/ali.ark", last=3)
            ),
            good,
        )
        assert "trimmed or extended 1 alignment by" in caplog.text


@pytest.mark.parametrize("compression", [None, 2, 3, 5])
def test_an_existing_feats_scp(corpus, trained, tmp_path, compression):
    sets = [FeatureSet.open(trained.feats / subset) for subset in ("train", "dev", "test")]
    static = {key: each.matrix(n)[:, :40] for each in sets for n, key in enumerate(each.keys)}
    kaldiio.save_ark(
        str(tmp_path / "f.ark"), static, str(tmp_path / "feats.scp"), compression_method=compression
    )
    experiment = made.run_stages(
        corpus, tmp_path / "w", f"features.scp={tmp_path}/feats.scp", last=1
    )
    imported = FeatureSet.open(experiment.feats / "test")
    np.testing.assert_allclose(
        imported.matrix(1), sets[2].matrix(1), atol=0.2 if compression else 1e-5
    )


def test_kaldi_reads_our_features(program, trained):
    folder = trained.feats / "dev"
    done = made.run(
        [program("feat-to-len"), f"scp:{folder}/feats.scp", "ark,t:-"], cwd=trained.work
    )
    assert done.stdout.split() == (folder / "utt2num_frames").read_text().split()


def test_kaldi_decodes_our_log_likelihoods(program, trained, tmp_path):
    """Through a phone loop that Kaldi's own programs build, on a model with our state numbers."""
    phones = read_inventory(trained.ali / "train").phones
    states = "".join(
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.5 <Transition> {s + 1} 0.5 </State>\n"
        for s in range(3)
    )
    numbers = " ".join(str(n) for n in range(1, 62))
    (tmp_path / "topo").write_text(
        f"<Topology>\n<TopologyEntry>\n<ForPhones> {numbers} </ForPhones>\n{states}"
        "<State> 3 </State>\n</TopologyEntry>\n</Topology>\n"
    )
    (tmp_path / "loop").write_text(
        "".join(f"0 0 {n} {n} {math.log(61)}\n" for n in range(1, 62)) + "0\n"
    )
    (tmp_path / "ilabels").write_text("62 [ ] " + " ".join(f"[ {n} ]" for n in range(1, 62)))
    for name, *arguments in (
        ["gmm-init-mono", "topo", "1", "mdl", "tree"],
        ["fstcompile", "loop", "G.fst"],
        ["make-h-transducer", "ilabels", "tree", "mdl", "H.fst"],
        ["fstarcsort", "G.fst", "sorted.fst"],
        ["fstcompose", "H.fst", "sorted.fst", "HG.fst"],
        ["add-self-loops", "mdl", "HG.fst", "HCLG.fst"],
        [
            "latgen-faster-mapped",
            "--acoustic-scale=0.5",
            "mdl",
            "HCLG.fst",
            f"ark:{trained.folder}/decode_test/loglikes.ark",
            "ark:lat",
            "ark,t:hyp",
        ],
    ):
        made.run([program(name), *arguments], cwd=tmp_path)
    found = {
        key: [phones[n - 1] for n in own] for key, own in read_int_vectors(tmp_path / "hyp").items()
    }
    assert found == read_token_table(trained.folder / "decode_test" / "phones.txt")
