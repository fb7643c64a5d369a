"""No PER is current once anything that it rests on has changed, and no other change outdates it."""

import os
import shutil

import made
import pytest
from made import OWN, due

from asrdnn.experiment.record import load_record
from asrdnn.fingerprints import stat_of
from asrdnn.results.status import Result, collect_results
from asrdnn.results.summaries import results_markdown


def records(work):
    return {path: load_record(path) for path in work.rglob("records/*.json")}


def steps_that_run(work, corpus, *overrides):
    def written():
        return {path: (each.step, each.made_by) for path, each in records(work).items()}

    before = written()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASRDNN_COMMAND", os.urandom(8).hex())
        made.run_stages(corpus, work, *OWN, *overrides)
    return {step for path, (step, by) in written().items() if before.get(path) != (step, by)}


def test_a_copied_work_directory_is_up_to_date(work, corpus):
    assert due(work) is None
    assert steps_that_run(work, corpus) == set()


@pytest.mark.usefixtures("warm")
def test_a_copy_is_read_once_also_for_the_experiments_that_are_not_run(work, corpus, tmp_path):
    made.run_stages(corpus, work, *OWN, "features.bins=20", name="other")
    copy = shutil.copytree(work, tmp_path / "copy")
    made.run(made.recipe_command(corpus, copy, *made.as_options(OWN)))
    read = [file for each in records(copy).values() for file in each.inputs.values()]
    archives = [file for file in read if file.path.endswith("feats.ark")]
    assert len({file.path for file in archives}) == 6
    assert [file.path for file in archives if file.stat != stat_of(file.path)] == []
    assert due(copy, name="other") is None


@pytest.mark.parametrize(
    ("override", "stage"),
    [
        ("data.test_speakers=faaa0", 0),
        ("features.frontend=kaldi", 1),
        ("normalise.context=1", 2),
        ("align.flat_start=true", 3),
        ("align.states=2", 3),
        ("seed=2", 4),
        ("finetune.cost=sse", 5),
        ("align.passes=1", 5),
        ("decode.prior_scales=1", 6),
        ("decode.lm_order=3", 6),
        ("data.scoring=plain", 6),
    ],
)
def test_a_setting_outdates_its_stage_and_the_per(work, override, stage):
    assert due(work, override) == stage


def test_a_setting_that_no_step_uses_outdates_nothing(work, corpus):
    unused = ("device=cpu", "model.views=1", "pretrain.cache_gb=0", "pretrain.cost=ce")
    unused += ("model.kernel=3", "finetune.tau=3", "augment.noise=1", "scarce.minutes=1")
    assert due(work, *unused) is None
    assert steps_that_run(work, corpus, *unused) == set()


@pytest.mark.parametrize(
    ("override", "steps"),
    [
        ("data.scoring=plain", {"tune", "decode", "score"}),
        ("decode.lm_order=3", {"make_lm", "tune", "decode", "score"}),
    ],
)
def test_scoring_and_language_models_train_nothing(work, corpus, override, steps):
    assert steps - {"decode"} <= steps_that_run(work, corpus, override) <= steps


def test_views_are_chosen_when_decoding(work, corpus):
    settings = (*made.CONVOLUTIONAL, "finetune.max_epochs=2")
    steps_that_run(work, corpus, *settings)
    likelihoods = (work / "exp/e/decode_test/loglikes.ark").read_bytes()
    assert steps_that_run(work, corpus, *settings, "model.views=1") <= {"tune", "decode", "score"}
    assert (work / "exp/e/decode_test/loglikes.ark").read_bytes() != likelihoods


def edit_in_place(path):
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [os.remove, truncate, edit_in_place])
def test_damage_to_any_file_that_a_step_read_or_an_experiment_holds_is_noticed(work, damage):
    every = records(work).values()
    read = {file.path for record in every for file in record.inputs.values()}
    outputs = [work / file.path for record in every for file in record.outputs.values()]
    watched = [path for path in outputs if str(path) in read or path.is_relative_to(work / "exp")]
    assert len(watched) > 60
    for path in watched:
        whole = path.read_bytes()
        damage(path)
        assert Result.of(work / "exp/e").stale, path
        path.write_bytes(whole)
    assert not Result.of(work / "exp/e").stale


def test_a_run_makes_every_damaged_output_again(work, corpus):
    outputs = {
        work / file.path: (work / file.path).read_bytes()
        for record in records(work).values()
        for file in record.outputs.values()
    }
    for path in outputs:
        truncate(path)
    made.run_stages(corpus, work, *OWN)
    assert {path: path.read_bytes() for path in outputs} == outputs


def test_a_deleted_store_is_made_again_with_no_fine_tuning(work, corpus):
    shutil.rmtree(work / "store")
    assert due(work) == 1
    assert "finetune" not in steps_that_run(work, corpus)
    assert due(work) is None


@pytest.mark.parametrize("damage", [truncate, edit_in_place])
def test_a_damaged_record_counts_as_none(work, damage):
    damage(work / "exp/e/decode_test/records/decode.json")
    assert due(work) == 6


def test_a_corpus_that_changed_is_noticed_and_one_only_touched_is_not(own_corpus, tmp_path):
    made.run_stages(own_corpus, tmp_path, last=0)
    audio = own_corpus / "TRAIN/DR1/FAAA0/SI1.WAV"
    audio.touch()
    assert due(tmp_path) == 1
    for path in list(audio.parent.glob("SI1.*")):
        shutil.copy(path, path.with_stem("SI99"))
    assert due(tmp_path) == 0
    for path in list(audio.parent.glob("SI99.*")):
        path.unlink()
    assert due(tmp_path) == 1
    edit_in_place(audio)
    assert due(tmp_path) == 0


@pytest.mark.parametrize("name", ["take 1.lab", "untranscribed.wav"])
def test_a_new_file_that_would_be_read_or_refused_is_noticed(tmp_path, name):
    root = made.make_folder(tmp_path / "mine")
    made.run_stages(root, tmp_path / "w", last=0)
    (root / "FAAA0" / name).write_text("calm")
    assert due(tmp_path / "w") == 0


def test_a_shared_stack_that_comes_out_otherwise_withdraws_a_siblings_per(
    work, corpus, monkeypatch
):
    """As `--stage 4` does on another processor."""
    from asrdnn.nnet import layerwise

    sibling = made.run_stages(corpus, work, *OWN, "finetune.max_epochs=6", name="sibling")
    reseed = layerwise.reseed
    monkeypatch.setattr(layerwise, "reseed", lambda *place, **own: reseed(*place, 1, **own))
    monkeypatch.setenv("ASRDNN_FORCE", "1")
    folders = (sibling.feats / "train", sibling.cmvn, sibling.stack)
    made.run_step("pretrain", "--config", work / "exp/e/config.yaml", *folders)
    assert not list(work.glob("exp/*/decode_*/per*"))
    assert due(work, name="sibling") == 5


def test_the_table_shows_no_stale_per(work):
    shown = f"{made.per(Result.of(work / 'exp/e').current()):.2f}"
    assert shown in results_markdown(collect_results(work))
    (work / "exp/e/model.safetensors").unlink()
    table = results_markdown(collect_results(work))
    assert shown not in table
    assert "needs stage 5" in table


def test_a_name_stays_text_in_the_table(work):
    (work / "exp/e").rename(work / "exp/a|<b>*c*")
    table = results_markdown(collect_results(work))
    assert r"a\|\<b\>\*c\*" in table
    assert "needs" not in table
