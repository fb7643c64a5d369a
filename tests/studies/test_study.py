import shutil

import made
import pandas as pd
import pytest

from asrdnn import AsrdnnError
from asrdnn.studies.definition import load_study


def study_in(work):
    options = ["--corpus", work / "tones", "--work", work, "--nj", "1", *made.as_options(made.TINY)]
    return made.asrdnn("study", work / "mine.yaml", *options)


@pytest.mark.usefixtures("warm")
def test_a_study_shares_stages_survives_divergence_and_resumes_elsewhere(corpus, tmp_path):
    work = shutil.copytree(corpus, tmp_path / "work/tones").parent
    (work / "mine.yaml").write_text("seeds: 1\naxes:\n  finetune.rate: [0.002, 1e9]\n")
    done = study_in(work)
    folder = work / "studies/mine"
    results = pd.read_csv(folder / "results.csv")
    assert list(results["status"]) == ["done", "diverged"]
    assert results["test_per"][0] < 15
    assert pd.isna(results["test_per"][1])
    assert done.stderr.index("takes about") < done.stderr.index("1/2 ")
    assert len(list(folder.glob("store/pretrain-*"))) == 1
    assert "1 of 1" in (folder / "report.html").read_text("utf-8")
    assert "0 of 2 runs to do" in study_in(work.rename(tmp_path / "moved")).stderr


def test_each_unit_and_cost_searches_for_its_own_rate_except_in_the_one_rate_arm():
    def tuners(study, table):
        cells = [cell for cell in load_study(study, None, None, []).cells if cell.table == table]
        return len(cells), len({cell.tuner for cell in cells})

    assert tuners("zheng", "table1") == (9, 3)
    assert tuners("amaral", "wrong_labels") == (9, 3)
    assert tuners("amaral", "wrong_labels_one_rate") == (9, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 2", "needs `axes`"),
        ("axes: {model.unit: [8]}", "did you mean model.units"),
        ("axes: {model.units: [8, 0]}", "model.units=0"),
        ("axes: {seed: [1, 2]}", "cannot be an axis"),
    ],
)
def test_a_bad_study_is_refused_before_any_run(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(AsrdnnError, match=message):
        load_study(str(tmp_path / "mine.yaml"), None, None, [])


def test_a_setting_that_a_table_overrules_is_named(caplog):
    load_study("zheng", None, None, ["model.layers=3"])
    assert "the table figure2 keeps its own model.layers" in caplog.text
