"""Steps as functions of their arguments."""

import json
import math
import re
import shutil
from dataclasses import astuple

import kaldiio
import made
import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner
from made import OWN, ROOT, run, run_step

from asrdnn import AsrdnnError, Recognizer
from asrdnn.cli.main import cli
from asrdnn.cli.steps import step
from asrdnn.experiment.choice import choose_experiment
from asrdnn.experiment.config import load_config
from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.uses import warn_of_ignored_settings
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.kaldi.archives import read_matrices
from asrdnn.model.decoding_weights import phone_rates
from asrdnn.model.trained import TrainedModel
from asrdnn.results.status import Score


@pytest.fixture
def e(work):
    return Experiment.open(work / "exp/e")


def data_dir(folder, corpus, speaker="TEST/DR1/MFFF0"):
    folder.mkdir(parents=True)
    recordings = sorted((corpus / speaker).glob("SI*.WAV"))
    phones = {p: p.with_suffix(".PHN").read_text().split()[2::3] for p in recordings}
    (folder / "wav.scp").write_text("".join(f"{p.stem} {p}\n" for p in recordings))
    (folder / "text").write_text("".join(f"{p.stem} {' '.join(phones[p])}\n" for p in recordings))
    (folder / "utt2spk").write_text("".join(f"{p.stem} somebody\n" for p in recordings))
    return folder


def asrdnn(*arguments):
    return CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False).stdout


def scored(model, data, *options):
    out = data.with_name(f"{data.name}_decoded")
    run_step("decode", *options, model, data, out)
    run_step("score", data, out)
    return (out / "per").read_text()


def rerecorded(corpus, change, rate=16000):
    for path in corpus.glob("TEST/*/*/*.WAV"):
        soundfile.write(path, change(soundfile.read(path)[0]), rate, "FLOAT", format="WAV")


def test_every_step_has_a_script_and_a_module_and_answers_help(tmp_path):
    for name in step.commands:
        (script,) = ROOT.glob(f"*/{name.replace('-', '_')}.sh")
        assert re.search(f'^run_(step|search) .*{name} "\\$@"', script.read_text(), re.M)
        assert (ROOT / "asrdnn/steps" / script.name).with_suffix(".py").exists()
        assert (
            f"Usage: {script.name} [OPTIONS]" in CliRunner().invoke(step, [name, "--help"]).stdout
        )
    for script in ("local/prepare_data.sh", "steps/finetune.sh", "steps/decode.sh"):
        assert "Usage: " in run([ROOT / script, "--help"], cwd=tmp_path).stdout


def test_a_step_notices_changed_tables_and_changed_audio(own_corpus, tmp_path, caplog):
    data, feats = data_dir(tmp_path / "d", own_corpus), tmp_path / "f"

    def lengths():
        run_step("make-features", data, feats)
        return FeatureSet.open(feats).lengths

    first = lengths()
    assert lengths() == first
    assert caplog.text.count("up to date") == 1
    soundfile.write(own_corpus / "TEST/DR1/MFFF0/SI21.WAV", np.ones(1840) / 9, 16000, format="WAV")
    assert lengths() == [10, *first[1:]]
    (data / "wav.scp").write_text((data / "wav.scp").read_text().splitlines()[1])
    assert lengths() == first[1:2]


def test_an_exported_model_scores_a_hand_made_data_directory(e, corpus, tmp_path):
    asrdnn("export", e.folder, tmp_path / "model")
    data = data_dir(tmp_path / "d", corpus)
    run_step("decode", tmp_path / "model", data, tmp_path / "out")
    run_step("score", data, tmp_path / "out")
    assert (tmp_path / "out/per").read_text() == e.per_file("test").read_text()
    (data / "text").write_text("SI21 mask seem\nSI22 calm\n")
    with pytest.raises(AsrdnnError, match="asrdnn evaluate"):
        run_step("score", data, tmp_path / "out")
    assert not (tmp_path / "out/per").exists()


def test_evaluate_gives_the_figure_of_the_two_steps(trained, corpus, tmp_path):
    data = data_dir(tmp_path / "d", corpus)
    (data / "text").write_text(
        (data / "text").read_text().replace(" aa", " ao").replace(" k", " t")
    )
    expected = scored(trained.folder, data)
    assert f"[ {(data / 'text').read_text().count(' t')} / 43," in expected
    asrdnn("evaluate", trained.folder, data, "--out", tmp_path / "out")
    assert (tmp_path / "out/per").read_text() == expected
    options = ("--out", tmp_path / "prepared", "--set", "data.transcripts=phones")
    assert asrdnn("evaluate", trained.folder, data, *options).startswith(expected.split("\n")[0])


@pytest.mark.parametrize(
    ("change", "rate", "caveat"),
    [
        (lambda x: soxr.resample(x, 16000, 8000), 8000, "have only a telephone's band"),
        (lambda x: np.clip(x, -0.1, 0.1), 16000, "are clipped"),
    ],
    ids=["telephone", "clipped"],
)
def test_the_per_names_what_is_wrong_with_the_audio(
    trained, own_corpus, tmp_path, change, rate, caveat
):
    rerecorded(own_corpus, change, rate)
    assert f"4 of 4 utterances {caveat}" in scored(
        trained.folder, data_dir(tmp_path / "d", own_corpus)
    )


def test_audio_that_is_cut_off_is_refused_and_audio_that_has_gone_is_named(
    trained, own_corpus, tmp_path
):
    rerecorded(own_corpus, lambda x: x)
    data, path = data_dir(tmp_path / "d", own_corpus), own_corpus / "TEST/DR1/MFFF0/SI21.WAV"
    run_step("make-features", "--config", trained.folder / "config.yaml", data, tmp_path / "f")
    path.write_bytes(path.read_bytes()[:40_000])
    with pytest.raises(AsrdnnError, match=r"SI21\.WAV: cut off"):
        scored(trained.folder, data)
    path.unlink()
    shutil.rmtree(tmp_path / "f/records")
    per = scored(trained.folder, data, "--feats", tmp_path / "f")
    assert "1 of 4 utterances have audio that cannot be read now" in per


def test_a_quiet_test_set_is_heard_as_a_recognizer_hears_it(trained, own_corpus, tmp_path):
    rerecorded(own_corpus, lambda x: x / 5000)
    data = data_dir(tmp_path / "d", own_corpus)
    run_step("make-features", "--config", trained.folder / "config.yaml", data, tmp_path / "f")
    options = ("--feats", tmp_path / "f", "--set", "decode.loglikes=true")
    assert scored(trained.folder, data, *options) == trained.per_file("test").read_text()
    paths = sorted(own_corpus.glob("TEST/*/*/SI*.WAV"))
    recognizer = Recognizer.load(trained.folder).for_speaker(paths)
    stored = read_matrices(tmp_path / "d_decoded/loglikes.ark")[paths[0].stem]
    posteriors = np.exp(stored + recognizer.listener.model.log_priors)
    np.testing.assert_allclose(posteriors, recognizer.posteriors(paths[0]), atol=1e-5)


def test_what_the_alignments_left_out_is_not_trained_on_and_the_per_says_so(e, corpus, tmp_path):
    ali, kept = shutil.copytree(e.ali / "train", tmp_path / "ali"), made.alignments(e)
    kept = {key: np.array(kept[key]) for key in sorted(kept)[:-3]}
    kaldiio.save_ark(str(ali / "ali.ark"), kept)
    facts = json.loads((ali / "aligner.json").read_text()) | {"caveats": ["3 were left out"]}
    (ali / "aligner.json").write_text(json.dumps(facts))
    dev = ("--dev-feats", e.feats / "dev", "--dev-ali", e.ali / "dev")
    options = made.as_options([*made.TINY, "finetune.max_epochs=1"])
    run_step("finetune", *options, *dev, e.feats / "train", e.cmvn, ali, model := tmp_path / "m")
    counts = np.bincount(np.concatenate(list(kept.values())))
    priors = TrainedModel.load(model).log_priors[: len(counts)][counts > 10]
    assert np.exp(priors - priors[0]) == pytest.approx(
        counts[counts > 10] / counts[counts > 10][0], 1e-4
    )
    run_step("make-lm", "--model", model, e.data / "train", model)
    assert "\n3 were left out\n" in scored(model, data_dir(tmp_path / "d", corpus))


def test_a_hypothesis_that_is_missing_counts_as_deleted(e, tmp_path):
    (tmp_path / "out").mkdir()
    first, *_ = (e.data / "test/text").read_text().splitlines()
    (tmp_path / "out/phones.txt").write_text(first)
    run_step("score", e.data / "test", tmp_path / "out")
    said = (tmp_path / "out/per").read_text()
    assert f"[ {43 - len(first.split()[1:])} / 43," in said
    assert "3 utterances have no hypothesis" in said


@pytest.mark.usefixtures("warm")
def test_a_further_test_set_gets_its_own_per(own_corpus, tmp_path):
    for name, speaker in (("train", "TRAIN/DR1/FAAA0"), ("dev", "DEV/DR1/FEEE0")):
        data_dir(tmp_path / "k" / name, own_corpus, speaker)
    data_dir(tmp_path / "k/test", own_corpus)
    noisy = shutil.copytree(own_corpus, tmp_path / "noisy")
    for path in noisy.glob("TEST/*/*/*.WAV"):
        hiss = np.random.default_rng(0).normal(0, 0.1, soundfile.info(path).frames)
        soundfile.write(path, hiss, 16000, format="WAV")
    data_dir(tmp_path / "k/test_noisy", noisy)
    e = made.run_stages(tmp_path / "k", tmp_path / "w", "finetune.max_epochs=40")
    assert made.per(e) < 30 < made.per(e, "test_noisy")
    done = run([ROOT / "run.sh", "--work", e.work, "--exp", "e"])
    assert re.search(r"^test_noisy %PER .*decode_test_noisy/per", done.stdout, re.M)
    assert re.search(r"\| e +\| test_noisy +\|", (e.work / "RESULTS.md").read_text())
    with pytest.raises(AsrdnnError, match="holds the features of"):
        run_step("decode", "--feats", e.feats / "test", e.folder, e.data / "test_noisy", tmp_path)


def test_an_edited_language_model_is_kept_and_can_be_given(e, corpus, caplog):
    lm = e.folder / "lm.arpa"
    mine = re.sub(r"(?m)^\S+(\t(\S+ )?iy\b)", r"-900\1", lm.read_text())
    lm.write_text(mine)
    made.run_stages(corpus, e.work, *OWN)
    assert (e.folder / "lm.arpa.~1~").read_text() == mine
    assert "give that file in decode.lm" in caplog.text
    assert " iy" in (e.folder / "decode_test/hyp.txt").read_text()
    made.run_stages(corpus, e.work, *OWN, f"decode.lm={lm}.~1~")
    assert " iy" not in (e.folder / "decode_test/hyp.txt").read_text()
    assert "epoch" not in caplog.text


@pytest.mark.parametrize("every_point", [True, False])
@pytest.mark.parametrize("best", [(2, 0, 0.5), (16, 6, 1), (0.25, -8, 0), (4, -2, 0.5)])
def test_the_grid_grows_until_the_best_weights_lie_inside(best, every_point):
    grid = [(1, 2, 4), (-2, 0, 2), (0, 0.5, 1)]
    rates = phone_rates(grid, lambda w: math.dist(astuple(w), best), every_point, threads=1)
    assert astuple(min(rates, key=rates.get)) == best
    assert {each.prior_scale for each in rates} <= {0, 0.5, 1}
    if every_point:
        assert (len(rates) == 27) == (best == (2, 0, 0.5))


def test_a_file_edited_by_hand_is_an_input_and_the_per_says_so(e):
    heard = e.folder / "decode_test/phones.txt"
    heard.write_text(heard.read_text().replace(" iy", " aa"))
    run_step("score", "--config", e.folder / "config.yaml", e.data / "test", heard.parent)
    assert "(edited by hand)" in Score(heard.parent).line()
    assert made.per(e) > 0


def test_a_copy_of_an_alignment_folder_is_the_users_own(e, tmp_path):
    mine = shutil.copytree(e.ali / "train", e.work / "mine")
    config = ("--config", e.folder / "config.yaml")
    run_step("finetune", *config, e.feats / "train", e.cmvn, mine, e.folder)
    run_step("make-lm", *config, "--model", e.folder, e.data / "train", e.folder)
    run_step("tune", *config, "--update-model", e.folder, e.data / "dev", e.folder / "decode_dev")
    run_step("decode", *config, e.folder, e.data / "test", e.folder / "decode_test")
    run_step("score", *config, e.data / "test", e.folder / "decode_test")
    assert made.due(e.work) is None
    assert made.per(e) < 15
    run_step("make-lm", "--set", "decode.lm_order=1", e.data / "train", e.folder)
    run_step("tune", *config, "--update-model", e.folder, e.data / "dev", e.folder / "decode_dev")
    run_step("decode", *config, e.folder, e.data / "test", e.folder / "decode_test")
    run_step("score", *config, e.data / "test", e.folder / "decode_test")
    assert "did not use the experiment's decode.lm_order" in e.per_file("test").read_text()


def test_kaldis_alignment_folder_is_an_argument_too(sample, reference, tmp_path):
    e = made.run_stages(sample, tmp_path, last=2)
    options = (
        "--set",
        "model.units=64",
        "--set",
        "model.layers=1",
        "--set",
        "finetune.max_epochs=2",
    )
    run_step("finetune", *options, e.feats / "train", e.cmvn, reference / "mono", tmp_path / "m")
    run_step("make-lm", "--model", tmp_path / "m", e.data / "train", tmp_path / "m")
    run_step("decode", tmp_path / "m", e.data / "dev", tmp_path / "out")
    run_step("score", e.data / "dev", tmp_path / "out")
    said = (tmp_path / "out/per").read_text()
    assert float(said.split()[1]) < 70
    assert "weights, not tuned" in said


def test_imported_features_keep_their_own_frame_shift(corpus, trained, tmp_path):
    sets = [FeatureSet.open(trained.feats / subset) for subset in ("train", "dev", "test")]
    coarse = {k: m[::3] for each in sets for k, m in zip(each.keys, each.statics(), strict=True)}
    kaldiio.save_ark(str(tmp_path / "f.ark"), coarse, str(tmp_path / "feats.scp"))
    settings = (f"features.scp={tmp_path}/feats.scp", "finetune.max_epochs=40")
    e = made.run_stages(corpus, tmp_path, *settings, "finetune.patience=40")
    assert made.per(e) == 0
    ends = [
        float(line[2]) + float(line[3])
        for folder, name in ((e.folder / "decode_test", "ctm"), (e.data / "test", "phones.ctm"))
        for line in map(str.split, (folder / name).read_text().splitlines())
    ]
    np.testing.assert_allclose(*np.split(np.array(ends), 2), atol=0.05)
    with pytest.raises(AsrdnnError, match=r"features\.frame_shift"):
        made.run_stages(corpus, tmp_path, *settings, "features.frame_shift=10", last=3)


def test_timit_scoring_needs_transcripts_that_mark_silence(trained, corpus, tmp_path):
    data = data_dir(tmp_path / "d", corpus)
    (data / "text").write_text((data / "text").read_text().replace(" h#", ""))
    with pytest.raises(AsrdnnError, match=r"set data\.scoring=plain"):
        run_step("tune", "--set", "data.scoring=timit", trained.folder, data, tmp_path / "out")


@pytest.mark.parametrize(
    ("preset", "overrides", "warning"),
    [
        ("small", ["model.kernel=3"], "a feedforward model does not use model.kernel"),
        (
            "best",
            ["model.activation=softplus"],
            "convolutional model does not use model.activation",
        ),
        ("best", ["model.units=8"], None),
        ("paper", ["finetune.dropout=0"], None),
    ],
)
def test_a_setting_that_the_kind_ignores_is_named(tmp_path, caplog, preset, overrides, warning):
    experiment = choose_experiment(tmp_path, None, None, preset, overrides)
    warn_of_ignored_settings(
        experiment.config, experiment.resolved, [each.partition("=")[0] for each in overrides]
    )
    assert warning in caplog.text if warning else not caplog.text


def test_the_saved_config_shows_the_values_used_and_remembers_those_asked(work, corpus):
    asked = ("model.units=77", "scarce.units=12", "finetune.max_epochs=1", *made.CONVOLUTIONAL)
    e = made.run_stages(corpus, work, *OWN, *asked, last=5, name="s")
    path = e.folder / "config.yaml"
    assert "\n  units: 12\n" in path.read_text().partition("\nmodel:")[2].partition("pretrain")[0]
    assert "\n  rate: 0.006\n" in path.read_text()
    assert load_config(path) == e.config
    path.write_text(path.read_text().replace("units: 12", "units: 20", 1))
    assert (load_config(path).model.units, load_config(path).scarce.units) == (20, None)


@pytest.mark.parametrize(("options", "order"), [((), 2), (("--set", "decode.lm_order=3"), 3)])
def test_best_has_a_bigram_for_a_short_text_unless_asked(trained, tmp_path, options, order):
    made.run_step("make-lm", "--config", "best", *options, trained.data / "train", tmp_path)
    assert (tmp_path / "lm.arpa").read_text().count("-grams:") == order
