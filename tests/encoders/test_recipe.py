import shutil

import kaldiio
import made
import numpy as np
import pytest
from safetensors.numpy import load_file

from asrdnn import Recognizer
from asrdnn.errors import AsrdnnError
from asrdnn.experiment.config import load_config, parse_overrides
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.folders.normalisation import Normalisation
from asrdnn.model.description import Description
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.encoders.front_end import EncoderFrontEnd
from asrdnn.nnet.hardware import Hardware

HEAD = [
    "model.kind=head",
    "pretrain.method=none",
    "finetune.schedule=one_cycle",
    "precision=float32",
]
HEAD += ["finetune.batch_size=512", "finetune.epoch_frames=4096", "finetune.max_epochs=8"]
HEAD += ["finetune.rate=0.01", "features.deltas=0"]


@pytest.fixture(scope="module")
def whisper(corpus, downloaded, tmp_path_factory):
    encoder = [f"encoder.name={downloaded('openai/whisper-tiny')}"]
    encoder += ["encoder.layers=1,2", "encoder.speeds=1.1"]
    return made.run_stages(
        corpus, tmp_path_factory.mktemp("work"), *HEAD, *encoder, "model.members=2"
    )


def test_whisper_tiny_from_a_corpus_to_a_recording(whisper):
    assert made.per(whisper) < 10
    assert "outside audio: the encoder openai/whisper-tiny" in whisper.per_file("test").read_text()
    assert len(Description.read(whisper.folder).encoder.source.revision) == 40
    _, labels, samples = made.speak(99)
    said, recognizer = " ".join(phone for *_, phone in labels), Recognizer.load(whisper.folder)
    assert recognizer.transcribe(samples).text == said
    starts = [phone.start for phone in recognizer.align(samples, said).phones]
    assert starts == pytest.approx([start / 16000 for start, *_ in labels], abs=0.021)


def test_features_take_two_bytes_and_kaldi_can_read_them(whisper):
    folder = whisper.feats / "train"
    features, every = FeatureSet.open(folder), FeatureSet.open(folder, copies=True)
    assert len(every.keys) == 2 * len(features.keys)
    assert not FeatureSet.open(whisper.feats / "dev").facts.copies
    values = sum(every.lengths) * every.dims
    assert (folder / "feats.ark").stat().st_size == pytest.approx(2 * values, rel=0.01)
    theirs = dict(kaldiio.load_ark(str(folder / "feats.ark")))[features.keys[0]]
    facts = features.facts
    exact = EncoderFrontEnd(facts.settings, facts.encoder, Hardware()).compute(made.speak(1)[2])
    assert np.abs(theirs - exact).max() < 1e-3
    assert np.abs(features.matrix(0) - theirs).max() < 1e-5
    frames = Normalisation.read(whisper.cmvn).frames(features)
    expected = (exact - frames.means[0]) * frames.scales[0]
    assert np.abs(frames.splice(np.array([5]), 1) - expected[4:7].ravel()).max() < 0.02


def test_a_model_to_start_from_brings_its_encoder(whisper, corpus, tmp_path):
    further = made.run_stages(corpus, tmp_path, f"finetune.init={whisper.folder}", *HEAD[1:])
    assert Description.read(further.folder).encoder == Description.read(whisper.folder).encoder
    assert made.per(further) < 10


def test_tuned_layers_learn_from_a_flat_start_and_are_kept(random_encoder, tmp_path):
    folder = random_encoder("wavlm")
    settings = [*HEAD, f"encoder.name={folder}", "encoder.tuned=1", "finetune.batch_size=1024"]
    e = made.run_stages(made.make_folder(tmp_path / "words"), tmp_path, *settings)
    assert made.per(e) < 20
    name = "feed_forward.output_dense.weight"
    before = load_file(folder / "model.safetensors")[f"encoder.layers.2.{name}"]
    after = load_file(e.folder / "model.safetensors")[f"network.tuned.stack.layers.0.{name}"]
    assert 0 < np.abs(after - before).mean() < np.abs(before).mean() / 4


def test_the_papers_network_by_one_setting_and_new_weights_outdate_it(
    random_encoder, corpus, tmp_path
):
    folder = random_encoder("hubert")
    e = made.run_stages(corpus, tmp_path, f"encoder.name={folder}")
    assert made.per(e) < 10
    assert (e.stack / "stack.safetensors").exists()
    assert made.due(tmp_path) is None
    shutil.rmtree(folder)
    random_encoder("hubert", seed=1, folder=folder)
    assert made.due(tmp_path) == 1
    with pytest.raises(AsrdnnError, match="other weights"):
        Recognizer.load(e.folder)


@pytest.mark.parametrize(
    ("preset", "overrides", "message"),
    [
        ("pretrained", ["encoder.name="], "set encoder.name"),
        ("best", ["encoder.name=a/b"], "use --config pretrained"),
        ("small", ["encoder.name=a/b", "encoder.tuned=1"], "only a head"),
        ("pretrained", ["features.scp=feats.scp"], "only one of"),
    ],
)
def test_settings_that_do_not_fit(preset, overrides, message):
    with pytest.raises(AsrdnnError, match=message):
        load_config(preset, parse_overrides(overrides))


@pytest.mark.parametrize(
    ("spelling", "overrides", "name"),
    [
        (None, [], "facebook/wav2vec2-base-960h"),
        (dict(zip(made.TONES, "аимск", strict=True)), [], "openai/whisper-small"),
        (None, ["--set", "encoder.name=my/own"], "my/own"),
    ],
)
def test_the_presets_encoder_follows_the_phones(tmp_path, monkeypatch, spelling, overrides, name):
    def choose(chosen, *_):
        raise AsrdnnError(chosen)

    monkeypatch.setattr(Encoder, "choose", choose)
    data = made.run_stages(made.make_folder(tmp_path / "own", spelling), tmp_path, last=0).data
    with pytest.raises(AsrdnnError, match=name):
        made.run_step(
            "make-features", "--config", "pretrained", *overrides, data / "dev", tmp_path / "f"
        )
