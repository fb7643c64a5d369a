"""Steps in several jobs, with a stand-in for Slurm that runs each where it is."""

import made
import pytest
from made import ROOT, run

from asrdnn.errors import AsrdnnError
from asrdnn.hmm import tying
from asrdnn.kaldi import archives

pytestmark = pytest.mark.usefixtures("warm")

SETTINGS = ("pretrain.method=none", "finetune.max_epochs=8", "align.leaves=26")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tying, "FEWEST_FRAMES", 15)
        settings = (*SETTINGS, "normalise.cmvn=speaker", "decode.word_lm=auto")
        return made.run_stages(made.make_folder(folder / "own"), folder, *settings)


@pytest.fixture
def in_jobs(finished, tmp_path):
    """Runs a step in two jobs, and returns what each call of srun was for."""
    (tmp_path / "srun").write_text(
        '#!/bin/bash\necho "$*" >>"$(dirname "$0")/calls"\n'
        'while [[ $1 == -* ]]; do shift; done\nexec "$@"\n'
    )
    (tmp_path / "srun").chmod(0o755)

    def call(step, *arguments, **variables):
        options = ("--config", finished.folder / "config.yaml", "--nj", "2")
        variables |= {f"ASRDNN_{name}_CMD": "slurm" for name in ("FEATURE", "ALIGN", "DECODE")}
        path = f"{tmp_path}:{made.environment()['PATH']}"
        run([ROOT / "steps" / step, *options, *arguments, tmp_path / "out"], PATH=path, **variables)
        return (tmp_path / "calls").read_text().splitlines()

    return call


def assert_same(one, other, *names):
    assert all((one / name).read_bytes() == (other / name).read_bytes() for name in names)


def tasks(calls):
    return [call.split()[-3] for call in calls]


def test_features(finished, in_jobs, tmp_path):
    arguments = ("make_features.sh", "--set", "device=cuda", finished.data / "train")
    calls = in_jobs(*arguments, SLURM_JOB_ID="1", SLURM_MEM_PER_NODE="4096")
    assert not any("--gres=none" in call for call in calls)  # the card was asked for
    assert tasks(calls) == ["features"] * 2
    assert all({"--exact", "--mem=0"} <= set(call.split()) for call in calls)
    assert_same(tmp_path / "out", finished.feats / "train", "feats.ark", "utt2num_frames")


@pytest.mark.parametrize(
    ("where", "variables", "cards"),
    [
        ("slurm", {"SLURM_JOB_ID": "1"}, ["--gres=none"]),
        ("slurm", {"SLURM_JOB_ID": "1", "SLURM_GPUS": "1"}, ["--gres=none"]),
        ("slurm --gres=gpu:1", {"SLURM_JOB_ID": "1"}, ["--gres=gpu:1"]),
        ("slurm --gpus=1", {"SLURM_JOB_ID": "1"}, ["--gpus=1"]),
        ("slurm", {"SLURM_JOB_ID": "1", "ASRDNN_JOBS_NEED_CARD": "1"}, []),
        ("slurm", {"SLURM_JOB_ID": ""}, []),
    ],
)
def test_in_an_allocation_only_jobs_that_ask_for_a_card_take_one(tmp_path, where, variables, cards):
    (tmp_path / "srun").write_text('#!/bin/sh\necho "$@" ${SLURM_GPUS:+--gpus=$SLURM_GPUS}\n')
    (tmp_path / "srun").chmod(0o755)
    launch = ["bash", ROOT / "steps/launch.sh", where, tmp_path / "log", "true"]
    said = run(launch, PATH=f"{tmp_path}:{made.environment()['PATH']}", **variables).stdout
    assert [option for option in said.split() if option.startswith("--g")] == cards


def test_alignment_by_mixtures_and_then_by_tied_ones(finished, in_jobs, tmp_path):
    e = finished
    calls = in_jobs("align.sh", "--like", e.ali / "train", e.data / "dev", e.feats / "dev")
    assert tasks(calls) == ["aligning"] * 2 + ["realigning"] * 2
    assert_same(tmp_path / "out", e.ali / "dev", "ali.ark", "fit.txt")


@made.SLOW
def test_alignment_by_a_network(finished, in_jobs, tmp_path):
    e = finished
    arguments = (
        "--model",
        e.folder,
        "--like",
        e.ali / "train",
        e.data / "train",
        e.feats / "train",
    )
    made.run_step("align", "--config", e.folder / "config.yaml", *arguments, tmp_path / "alone")
    assert tasks(in_jobs("align.sh", *arguments)) == ["aligning"] * 2
    assert_same(tmp_path / "out", tmp_path / "alone", "ali.ark", "fit.txt")


def test_decoding_from_the_audio(finished, in_jobs, tmp_path):
    calls = in_jobs("decode.sh", finished.folder, finished.data / "test")
    assert tasks(calls) == ["features"] * 2 + ["decoding"] * 2
    names = ("phones.txt", "ctm", "decoded_words.txt", "words.ctm")
    assert_same(tmp_path / "out", finished.folder / "decode_test", *names)


def test_the_recipes_own_alignments_are_not_held_to_the_limit_on_inputs(finished, monkeypatch):
    def refuse(path):
        raise AsrdnnError(f"{path}: past the limit")

    monkeypatch.setattr(archives, "read_bytes", refuse)
    states = made.alignments(finished)
    assert states
    assert not any(each.flags.owndata for each in states.values())
