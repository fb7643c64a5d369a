import re
import sys

import made
import pytest

from asrdnn import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.config import load_config, parse_overrides, read_yaml, save_config
from asrdnn.experiment.directory import check_name, default_name
from asrdnn.layout import recipe_root
from asrdnn.nnet.layerwise import pretrain
from asrdnn.nnet.networks import KINDS
from asrdnn.settings import Config, nested
from asrdnn.settings.fields import Section
from asrdnn.settings.keys import SCARCE_KEYS, USES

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
        ("model.activation=tanh", "must be one of sigmoid, relu, softplus"),
        ("model.kind=lstm", "model.kind=lstm"),
        ("finetune.cost=CE", "must be one of ce, sse, exp"),
        ("finetune.schedule=cosine", "finetune.schedule=cosine"),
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
        (b"model.units: 8\nmodel:\n  units: 9\n", "(?s)twice.*model.units"),
        (b"finetune:\n  init: [a, b]\n", "finetune.init"),
        (b"seed: [1\n", "not valid YAML"),
        (b"extends: mine.yaml\n", "extends itself"),
        (b"format_version: 2\n", "format version 2"),
        (b"seed: !!python/object/apply:os.getpid []\n", "seed"),
        ("seed: 1".encode("utf-16-le"), "UTF-8"),
        (b"#" * (2 << 20), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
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


def test_the_default_preset_has_a_line_for_every_setting():
    preset = read_yaml(recipe_root() / "conf" / "small.yaml")
    declared = nested(dict.fromkeys(USES))
    assert {name: isinstance(own, dict) and set(own) for name, own in preset.items()} == {
        name: isinstance(own, dict) and set(own) for name, own in declared.items()
    }


def test_a_new_setting_leaves_stored_experiments_up_to_date():
    """It needs a default in its declaration, and the same value in conf/small.yaml."""
    assert len(load_config("small").flat(omit_defaults=True)) == 75


@pytest.mark.parametrize(
    ("step", "settings"),
    [
        ("pretrain", []),
        ("pretrain", ["pretrain.method=autoencoder", "pretrain.cost=exp"]),
        ("finetune", ["finetune.stretch=0.1"]),
        ("finetune", [*made.ENSEMBLE, "model.channels=4"]),
    ],
)
def test_training_reads_only_settings_that_are_declared_for_it(monkeypatch, step, settings):
    short = ("features.deltas=0", "finetune.max_epochs=1", "finetune.cost=exp")
    config, read = made.config(*settings, *short), set()
    prefixes = {field.annotation: f"{name}." for name, field in Config.model_fields.items()}

    def noting(section, name):
        if "nnet" in sys._getframe(1).f_globals["__name__"].split("."):
            read.add(prefixes.get(type(section), "") + name)
        return object.__getattribute__(section, name)

    monkeypatch.setattr(made, "config", lambda *_: config)
    monkeypatch.setattr(Section, "__getattribute__", noting)
    if step == "pretrain":
        pretrain(made.TRAIN.frames, config, made.FLOAT32, made.Memory())
    else:
        made.train()
    # These change no weight, or come with a folder that the step reads.
    harmless = {"pretrain.cache_gb", "align.pass_epochs", "model.views"}
    harmless |= {"normalise.context", "pretrain.method"}
    assert "seed" in read
    assert read & USES.keys() <= {*uses.keys(step, config), *harmless}


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        (["finetune.tau=5"], "finetune.tau"),
        (["finetune.tau=5", "finetune.cost=exp"], None),
        (["pretrain.cost=ce"], "pretrain.cost"),
        (["pretrain.method=none", "pretrain.rate=0.1"], "pretrain.rate"),
        (["encoder.tuned=0"], "encoder.tuned"),
        (["decode.lm=lm.arpa", "decode.lm_order=3"], "decode.lm_order"),
        (["device=cpu", "align.passes=1"], None),
    ],
)
def test_a_setting_that_no_step_uses_is_named(caplog, overrides, named):
    given = parse_overrides(overrides)
    config = load_config("small", given)
    uses.warn_of_ignored_settings(config, config, given)
    assert caplog.text.endswith(f"no step uses {named}\n") if named else not caplog.text
