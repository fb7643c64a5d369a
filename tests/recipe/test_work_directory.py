"""Work directories that are linked, moved and shared, and that hold the user's own files."""

import shutil

import made
import pytest
import soundfile
from made import ROOT, recipe_command, run

from asrdnn import AsrdnnError, Recognizer
from asrdnn.experiment.choice import choose_experiment
from asrdnn.experiment.directory import Experiment
from asrdnn.layout import copy_recipe
from asrdnn.results.status import Result
from asrdnn.results.summaries import update_summaries

pytestmark = pytest.mark.usefixtures("warm")


@made.SLOW
def test_its_folders_may_be_links_to_another_disk(corpus, tmp_path):
    work = tmp_path / "work"
    shutil.copytree(corpus, work / "tones")
    for name in ("data", "store", "exp"):
        (tmp_path / "disk" / f"my {name}").mkdir(parents=True)
        (work / name).symlink_to(tmp_path / "disk" / f"my {name}")
    assert "%PER" in run(recipe_command(work / "tones", work, "--nj", "1")).stdout
    assert "needs" not in (work / "RESULTS.md").read_text()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_corpus_inside_it_goes_along(corpus, tmp_path, carry):
    old, new = tmp_path / "old", tmp_path / "new"
    made.run_stages(shutil.copytree(corpus, old / "demo"), old, last=1)
    carry(old, new)
    experiment = Experiment.open(new / "exp/e")
    assert experiment.config.corpus == str(new / "demo")
    assert made.due(new) == 2


def test_an_experiment_linked_from_another_work_directory_keeps_its_per(work, tmp_path):
    (tmp_path / "other/exp").mkdir(parents=True)
    (tmp_path / "other/exp/base").symlink_to(work / "exp/e")
    assert not Result.of(tmp_path / "other/exp/base").why_no_per


def test_a_default_name_does_not_change_with_the_work_directorys_place(tmp_path):
    old, new = (
        choose_experiment(work, None, None, None, [f"data.lexicon={work}/words"]).name
        for work in (tmp_path / "old", tmp_path / "new")
    )
    assert old == new


def test_two_config_files_of_one_name_are_two_experiments(tmp_path):
    files = [tmp_path / name for name in ("a/my.yaml", "b/my.yaml", "my.yaml", "small.yaml")]
    for path in files:
        path.parent.mkdir(exist_ok=True)
        path.write_text("seed: 2")
    names = [choose_experiment(tmp_path, None, None, str(c), []).name for c in (*files, "small")]
    assert len(set(names)) == 5
    assert {"demo_my", "demo_small"} < set(names)


@pytest.mark.parametrize("named", [False, True])
def test_a_config_file_keeps_the_remembered_corpus_unless_it_names_one(work, corpus, named):
    (work / "my.yaml").write_text("corpus: demo" if named else "seed: 2")
    chosen = choose_experiment(work, "e", None, str(work / "my.yaml"), []).config.corpus
    assert chosen == ("demo" if named else str(corpus))


def test_a_changed_corpus_withdraws_the_pers_of_all_its_experiments(own_corpus, tmp_path):
    other = made.run_stages(own_corpus, tmp_path / "w", "pretrain.method=none", name="other")
    command = recipe_command(own_corpus, tmp_path / "w", "--stop-stage", "0")
    (own_corpus / "TEST/DR1/MFFF0/SI21.PHN").unlink()
    run(command, 1)
    assert other.per_file("test").exists()  # the fault may yet be undone
    (own_corpus / "TEST/DR1/MFFF0/SI21.WAV").unlink()
    run(command)
    assert not other.per_file("test").exists()


def test_the_users_own_results_page_is_kept(work):
    for name in ("RESULTS.md", "report.html"):
        (work / name).write_text("mine")
    for _ in range(2):
        update_summaries(work, "no")
    assert "| e " in (work / "RESULTS.md").read_text()
    assert [path.read_text() for path in work.glob("*~")] == ["mine", "mine"]


def test_another_programs_experiment_is_not_written_into(corpus, tmp_path):
    (tmp_path / "exp/e").mkdir(parents=True)
    (tmp_path / "exp/e/final.mdl").touch()
    assert "choose another --exp" in run(recipe_command(corpus, tmp_path), 1).stderr


def test_a_corpus_recipe_run_from_its_own_folder_leaves_its_results_page(corpus, tmp_path):
    copy_recipe(tmp_path)
    command = ["./run.sh", "--corpus", corpus, "--stop-stage", "0"]
    run(command, cwd=tmp_path / "recipes/timit")
    assert (tmp_path / "RESULTS.md").exists()
    page = "recipes/timit/RESULTS.md"
    assert (tmp_path / page).read_bytes() == (ROOT / page).read_bytes()


def test_a_model_is_kept_when_its_name_is_used_again(work, tmp_path, corpus):
    folder, recording = work / "exp/e", corpus / "TEST/DR1/MFFF0/SI21.WAV"
    heard = Recognizer.load(folder).posteriors(recording)
    other = made.make_folder(tmp_path / "other", dict(zip(made.TONES, "аимск", strict=True)))
    for _ in range(2):
        made.run_stages(other, work, "finetune.max_epochs=1", "pretrain.method=none")
    (kept,) = folder.glob("replaced/*")
    assert "iy" not in (folder / "lm.arpa").read_text()
    assert (Recognizer.load(kept).posteriors(recording) == heard).all()
    assert "iy" in (kept / "lm.arpa").read_text()


def test_steps_run_by_hand_refuse_a_recording_that_has_changed(own_corpus, tmp_path):
    e = made.run_stages(own_corpus, tmp_path / "w", "pretrain.method=none")
    data, out = e.data / "test", e.folder / "decode_test"
    recording = own_corpus / "TEST/DR1/MFFF0/SI21.WAV"
    soundfile.write(recording, soundfile.read(recording)[0][::-1], 16000, format="NIST")
    for arguments in (
        ("decode", "--feats", e.feats / "test", e.folder, data, out),
        ("score", data, out),
        ("decode", "--feats", e.feats / "test", e.folder, data, tmp_path / "elsewhere"),
    ):
        with pytest.raises(AsrdnnError, match=r"SI21\.WAV was changed.\nRun stage 0"):
            made.run_step(*arguments)
        assert not (out / "per").exists()
    mine = shutil.copytree(data, tmp_path / "mine")  # the model itself is still of use
    made.run_step("decode", e.folder, mine, tmp_path / "elsewhere")
    made.run_step("score", mine, tmp_path / "elsewhere")
    assert float((tmp_path / "elsewhere/per").read_text().split()[1]) > 5
