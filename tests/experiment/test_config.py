import re

import pytest

from asrdnn import AsrdnnError
from asrdnn.experiment.config import load_config, parse_overrides, save_config
from asrdnn.experiment.directory import check_name, default_name
from asrdnn.nnet.kinds import KINDS
from asrdnn.settings.keys import SCARCE_KEYS

for_training_set = KINDS["convolutional"].for_training_set

CLEAN = "extends: paper\nfinetune:\n  rate: 1e-3\ndata:\n  dev_speakers: [007, 19]\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "  \r\n\r\n").rstrip(),
        CLEAN.replace("  ", "\t"),
        "extends: paper\nfinetune.rate: 0.001\ndata.dev_speakers: 007,19\nmodel:\n",
    ],
)
def test_yaml_as_editors_save_it(tmp_path, text):
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    config = load_config(tmp_path / "mine.yaml")
    assert (config.finetune.rate, config.model.units) == (0.001, 2048)
    assert config.data.dev_speakers == ("007", "19")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.unit=3", "did you mean model.units"),
        ("model.units=0", "model.units=0"),
        ("finetune.dropout=1", "finetune.dropout"),
        ("finetune.rate=nan", "finetune.rate"),
        ("finetune.tau=0.01", "at least 0.025"),
        ("pretrain.method=dbn", "revised_rbm"),
        ("model.kind=convolutional", "pretrain.method=none"),
        ("seed", "expected section.key=value"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(AsrdnnError, match=re.escape(message)):
        load_config("small", parse_overrides([override]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed: 1\nseed: 2\n", "line 2.*twice"),
        (b"seed: [1\n", "not valid YAML"),
        (b"extends: mine.yaml\n", "extends itself"),
        (b"format_version: 2\n", "format version 2"),
        (b"seed: !!python/object/apply:os.getpid []\n", "seed"),
        ("seed: 1".encode("utf-16-le"), "UTF-8"),
        (b"#" * (2 << 20), "limit"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(AsrdnnError, match=message):
        load_config(tmp_path / "mine.yaml")


@pytest.mark.parametrize("preset", ["small", "paper", "best"])
def test_a_saved_config_comes_back(tmp_path, preset):
    config = load_config(preset, parse_overrides(["finetune.rate=1e-5", "data.test_speakers=no,1"]))
    save_config(tmp_path / "config.yaml", config)
    assert load_config(tmp_path / "config.yaml") == config


@pytest.mark.parametrize("name", ["a/b", "..", "a..b", ".hidden", "a\nb"])
def test_a_name_cannot_leave_its_folder(name):
    with pytest.raises(AsrdnnError):
        check_name(name)


def test_different_overrides_get_different_names():
    values = ["a,b", "a b", "a_b", "x" * 200, "x" * 201]
    names = {check_name(default_name("demo", "small", {"k": value})) for value in values}
    assert len(names) == len(values)


def test_scarce_values_stand_in_on_a_short_training_set_alone():
    best = load_config("best")
    short, long = for_training_set(best, 29.99), for_training_set(best, 30)
    assert long == best
    assert SCARCE_KEYS["model.units"] == "scarce.units"
    for key, other in SCARCE_KEYS.items():
        stand_in = best.flat()[other]
        assert short.flat()[key] == (best.flat()[key] if stand_in is None else stand_in)


def test_what_the_user_sets_holds_on_a_short_training_set_too(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: best\nmodel:\n  units: 96\n")
    config = load_config(tmp_path / "mine.yaml", {"finetune.max_epochs": "2"})
    save_config(tmp_path / "saved.yaml", config)
    short = for_training_set(load_config(tmp_path / "saved.yaml"), 4)
    assert (short.model.units, short.finetune.max_epochs) == (96, 2)
    assert short.model.layers == config.scarce.layers != config.model.layers
