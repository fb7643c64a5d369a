import json
import platform

import made
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import STANDARD_FRAMING
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.nnet.encoders.families import LONGEST, STEPS, load_network
from asrdnn.nnet.encoders.front_end import CONTEXT, EncoderFrontEnd, in_pieces
from asrdnn.nnet.hardware import Hardware

FAMILIES = ["wav2vec2", "xls-r", "mms", "hubert", "wavlm", "wavlm-large", "whisper"]
SPEECH = made.speak(1)[2].astype(np.float32)
BINS = 40


def front_end(encoder, hardware=None, rough=False):
    settings = made.config("features.deltas=0").features
    return EncoderFrontEnd(settings, encoder, hardware or Hardware(), rough)


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_the_mean_of_the_whole_models_layers(random_encoder, family):
    import transformers

    folder = random_encoder(family)
    # Whisper's own model pads to 30 s, so it needs a long recording to agree.
    samples = np.resize(SPEECH, (19 if family == "whisper" else 3) * 16000)
    unit = (samples - samples.mean()) / samples.std()
    whole = transformers.AutoModel.from_pretrained(folder).eval()
    if family == "whisper":
        mels = transformers.WhisperFeatureExtractor(128)(0.05 * unit[200:], sampling_rate=16000)
        whole, inputs = whole.encoder, torch.tensor(np.array(mels.input_features))
    else:
        inputs = torch.from_numpy(unit)[None]
    with torch.no_grad():
        layers = whole(inputs, output_hidden_states=True).hidden_states
    expected = np.mean([torch.layer_norm(layers[n][0], [16]).numpy() for n in (1, 3)], 0)
    found = front_end(Encoder.choose(str(folder), (3, 1))).compute(samples)[::2, BINS:]
    # Whisper's own model attends to its padding too.
    assert np.abs(found - expected[: len(found)])[:-2].max() < (
        0.05 if family == "whisper" else 1e-3
    )


def test_whispers_layers_are_those_of_transformers(random_encoder):
    import transformers

    folder = random_encoder("whisper")
    whole = transformers.AutoModel.from_pretrained(folder).eval().requires_grad_(False)
    for weight in whole.encoder.layers.parameters():  # as they start, they hardly attend
        weight.normal_(0, 0.3)
    (folder / "model.safetensors").unlink()
    whole.save_pretrained(folder, max_shard_size="200KB")
    samples = np.resize(SPEECH, 30 * 16000) / 32768
    mels = transformers.WhisperFeatureExtractor(128)(samples, sampling_rate=16000).input_features
    expected = whole.encoder(torch.tensor(np.array(mels)), output_hidden_states=True).hidden_states
    found = load_network(folder, 3).model(torch.from_numpy(samples))
    torch.testing.assert_close(found, expected[1:4], rtol=0, atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_upper_layers_go_on_from_the_frozen_ones(random_encoder, family):
    network = load_network(random_encoder(family), 3)
    assert len(network.layers) == 3
    outputs = network(torch.from_numpy(SPEECH / SPEECH.std()))
    steps = outputs[0].shape[1]
    continued = network.upper(2)(outputs[0].repeat(2, 1, 1))[1]
    assert continued.shape == (steps, 16)
    assert torch.allclose(continued, outputs[2][0], atol=0.01 if family == "whisper" else 1e-5)


@pytest.mark.parametrize("family", ["wav2vec2", "whisper"])
def test_any_length_level_and_precision(random_encoder, family):
    encoder = Encoder.choose(str(random_encoder(family)))
    front = front_end(encoder)
    for length in (0, 399, 400, 559, 560, 719, 720, 880, 5000):
        for samples in (SPEECH[:length], np.zeros(length, np.float32)):
            frames = front.compute(samples)
            assert frames.shape == (STANDARD_FRAMING.count(length), BINS + 16)
            assert np.isfinite(frames).all()
    loud = front.compute(SPEECH)
    assert np.abs(front.compute(SPEECH / 1000) - loud).max() < 0.01
    rough = front_end(encoder, Hardware(dtype=torch.bfloat16)).compute(SPEECH)
    assert 0 < np.abs(rough - loud).mean() < 0.02


needs_eight_bits = pytest.mark.skipif(platform.machine() != "x86_64", reason="they are oneDNN's")


@needs_eight_bits
def test_eight_bits_are_near_float32(random_encoder):
    encoder = Encoder.choose(str(random_encoder("whisper")))
    exact, rough = (front_end(encoder, rough=each) for each in (False, True))
    assert 0 < np.abs(rough.compute(SPEECH) - exact.compute(SPEECH)).mean() < 0.01
    assert np.isfinite(rough.compute(np.zeros(400, np.float32))).all()


@needs_eight_bits
def test_eight_bits_do_not_overflow_on_avx2_nor_lose_a_quiet_row():
    program = """
import torch
from asrdnn.nnet.eight_bits import EightBitLinear
layer = torch.nn.Linear(64, 32, bias=False).requires_grad_(False)
layer.weight[:16], layer.weight[16:] = 1, torch.tensor([-1, -0.5]).repeat(32)
x = torch.logspace(-4, 4, 20)[:, None].repeat(1, 64)
torch.testing.assert_close(EightBitLinear(layer)(x), layer(x), rtol=0.01, atol=0)
"""
    made.run([made.PYTHON, "-c", program], ONEDNN_MAX_CPU_ISA="AVX2")


@pytest.mark.parametrize("steps", [1000, 1001, 1800, 1801, 7777])
def test_pieces_are_bounded_and_join_without_a_seam(steps):
    def encode(piece):
        count = STEPS.count(len(piece))
        assert count <= LONGEST
        room = np.minimum(np.arange(count), np.arange(count)[::-1])
        return np.column_stack([piece[:: STEPS.shift][:count], room])

    found = in_pieces(encode, np.arange(320.0 * steps + 200))
    assert found[:, 0].tolist() == list(range(0, 320 * steps, 320))
    assert found[CONTEXT:-CONTEXT, 1].min() >= CONTEXT


def test_other_weights_are_refused_and_a_moved_copy_is_taken(random_encoder, tmp_path, monkeypatch):
    encoder = Encoder.choose(str(random_encoder("hubert", folder=tmp_path / "a")))
    before = front_end(encoder).compute(SPEECH)
    (tmp_path / "a").rename(tmp_path / "b")
    with pytest.raises(AsrdnnError, match="not there; set ASRDNN_ENCODER"):
        front_end(encoder)
    random_encoder("hubert", seed=1, folder=tmp_path / "a")
    with pytest.raises(AsrdnnError, match="trained on other weights"):
        front_end(encoder)
    monkeypatch.setenv("ASRDNN_ENCODER", str(tmp_path / "b"))
    assert np.array_equal(front_end(encoder).compute(SPEECH), before)


def _edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def _drop_a_tensor(path):
    save_file({k: v for k, v in load_file(path).items() if "layers.0.final" not in k}, path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda weights: weights.rename(weights.with_name("pytorch_model.bin")), "could run code"),
        (lambda weights: weights.write_bytes(weights.read_bytes()[:5000]), "damaged"),
        (_drop_a_tensor, "the weights lack encoder.layers.0"),
        (lambda weights: weights.with_name("config.json").unlink(), "no config.json"),
        (lambda weights: weights.with_name("config.json").write_text("{"), "not a model's JSON"),
        (lambda weights: _edit_config(weights.parent, model_type="bert"), "type bert"),
        (lambda weights: _edit_config(weights.parent, hidden_size=32), "do not fit"),
        (lambda weights: _edit_config(weights.parent, num_hidden_layers=2), "has 2 layers"),
    ],
)
def test_a_bad_folder_is_refused(random_encoder, damage, message):
    folder = random_encoder("hubert")
    damage(folder / "model.safetensors")
    with pytest.raises(AsrdnnError, match=message):
        front_end(Encoder.choose(str(folder), (3,)))


def test_code_beside_the_weights_is_not_run(random_encoder, tmp_path):
    folder = random_encoder("hubert")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    _edit_config(folder, auto_map={"AutoModel": "own.Model", "AutoConfig": "own.Config"})
    assert len(front_end(Encoder.choose(str(folder))).compute(SPEECH))
    assert not (tmp_path / "ran").exists()
