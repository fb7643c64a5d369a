"""No PER is current once anything that it rests on has changed."""

import json
import os
import shutil

import made
import pytest

from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.plan import choose_experiment
from asrdnn.experiment.results import Result, collect_results
from asrdnn.experiment.stages import corpus_listing
from asrdnn.experiment.summaries import results_markdown


def stale(work, *overrides):
    corpus_listing.cache_clear()
    return list(choose_experiment(work, "e", None, None, overrides).stale_stages())


def test_a_copied_work_directory_is_up_to_date(work):
    assert stale(work) == []


@pytest.mark.parametrize(
    ("override", "first"),
    [
        ("data.scoring=plain", "prepare"),
        ("features.frontend=kaldi", "features"),
        ("normalise.context=1", "normalise"),
        ("align.flat_start=true", "align"),
        ("seed=2", "pretrain"),
        ("finetune.cost=sse", "finetune"),
        ("decode.prior_scales=1", "decode"),
    ],
)
def test_a_setting_outdates_its_stage_and_the_per(work, override, first):
    found = stale(work, override)
    assert (found[0], found[-1]) == (first, "score")


def edit_in_place(path):
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [os.remove, truncate, edit_in_place])
def test_damage_to_any_output_is_noticed(work, damage):
    outputs = [
        (stage, job.folder / name)
        for stage, job in Experiment.open(work / "exp/e").jobs.items()
        for name in json.loads((job.folder / f"records/{stage}.json").read_text())["outputs"]
    ]
    assert len(outputs) > 50
    for stage, path in outputs:
        whole = path.read_bytes()
        damage(path)
        assert stale(work)[0] == stage, path
        path.write_bytes(whole)
    assert stale(work) == []


def test_a_damaged_record_counts_as_none(work):
    truncate(work / "exp/e/records/decode.json")
    assert stale(work) == ["decode", "score"]


def test_a_corpus_that_changed_is_noticed_and_one_only_touched_is_not(own_corpus, tmp_path):
    made.run_stages(own_corpus, tmp_path, last=0)
    audio = own_corpus / "TRAIN/DR1/FAAA0/SI1.WAV"
    audio.touch()
    assert stale(tmp_path)[0] == "features"
    for path in list(audio.parent.glob("SI1.*")):
        shutil.copy(path, path.with_stem("SI99"))
    assert stale(tmp_path)[0] == "prepare"
    for path in list(audio.parent.glob("SI99.*")):
        path.unlink()
    assert stale(tmp_path)[0] == "features"
    edit_in_place(audio)
    assert stale(tmp_path)[0] == "prepare"


@pytest.mark.parametrize("name", ["take 1.lab", "untranscribed.wav"])
def test_a_new_file_that_would_be_read_or_refused_is_noticed(tmp_path, name):
    root = made.make_folder(tmp_path / "mine")
    made.run_stages(root, tmp_path / "w", last=0)
    (root / "FAAA0" / name).write_text("calm")
    assert stale(tmp_path / "w")[0] == "prepare"


def test_the_table_shows_no_stale_per(work):
    shown = f"{made.per(Result.of(work / 'exp/e').current()):.2f}"
    assert shown in results_markdown(collect_results(work))
    (work / "exp/e/model.safetensors").unlink()
    table = results_markdown(collect_results(work))
    assert shown not in table
    assert "needs stage 5" in table


def test_a_name_stays_text_in_the_table(work):
    (work / "exp/e").rename(work / "exp/a|<b>*c*")
    assert r"a\|\<b\>\*c\*" in results_markdown(collect_results(work))
