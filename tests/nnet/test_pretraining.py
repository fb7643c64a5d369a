import made
import numpy as np
import pytest
import torch
from scipy.special import expit

from asrdnn.errors import TrainingDiverged
from asrdnn.features.splicing import Frames
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.autoencoder import AutoEncoder, reconstruction_cost
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.layerwise import pretrain
from asrdnn.nnet.rbm import LEAST_SCALE, SCALE_RATE, Rbm
from asrdnn.nnet.schedules import layer_epochs, rate_and_momentum

RANDOM = np.random.default_rng(0)
FRAMES = Frames.of(RANDOM.normal(size=(4000, 3)) @ RANDOM.normal(size=(3, 12)) / 3**0.5)
UNITS = {
    "sigmoid": expit,
    "relu": lambda x: np.maximum(x, 0),
    "softplus": lambda x: np.logaddexp(0, x),
}


class KnownNoise:
    def __init__(self, draws):
        self.draws = iter(draws)

    def like(self, _):
        return torch.tensor(next(self.draws), dtype=torch.float32)


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("revised", [True, False])
@pytest.mark.parametrize("units", list(UNITS))
def test_one_update_equals_the_papers_equations(units, revised, first):
    random, rate, momentum = np.random.default_rng(1), 0.01, 0.5
    v, noise = random.uniform(size=(8, 6)), random.uniform(size=(2, 8, 4))
    rbm = Rbm(torch.tensor(v).float(), 4, ACTIVATIONS[units], first, revised, 8, Hardware())
    for name, tensor in rbm.state().items():
        if revised or "scale" not in name:
            tensor += torch.tensor(random.normal(0, 0.1, tensor.shape)).float()
    rbm.noise = KnownNoise(noise)
    old = {name: tensor.numpy().astype(float) for name, tensor in rbm.state().items()}
    w, b, c, s = (old[name] for name in ("weight", "visible_bias", "bias", "scale"))

    def hidden(visible, draw):  # equations 3 and 5
        x = visible @ w.T + c
        return expit(x) if units == "sigmoid" else UNITS[units](x + np.sqrt(expit(x)) * draw)

    h = hidden(v, noise[0])
    fired = noise[0] < h if units == "sigmoid" else h
    v_again = (s * fired) @ w + b  # equation 4
    v_again = expit(v_again) if units == "sigmoid" and not first else v_again
    h_again = hidden(v_again, noise[1])
    gradients = {
        "weight": (h.T @ v - h_again.T @ v_again) / 8,
        "visible_bias": (v - v_again).mean(0),
        "bias": (h - h_again).mean(0),
        "scale": revised * SCALE_RATE * (fired * ((v - v_again) @ w.T)).mean(0),  # equation 6
    }
    rbm.step(torch.tensor(v).float(), rate, momentum)
    for name, gradient in gradients.items():
        expected = old[name] + momentum * old[f"{name}_step"] + rate * gradient
        expected = expected.clip(min=LEAST_SCALE) if name == "scale" else expected
        np.testing.assert_allclose(rbm.state()[name], expected, atol=1e-6)


def test_hidden_noise_does_not_drive_the_scales_down_without_end():
    torch.manual_seed(0)
    v = torch.randn(256, 3) @ torch.randn(3, 12) / 3**0.5
    rbm = Rbm(v, 32, ACTIVATIONS["softplus"], True, True, 256, Hardware())
    for _ in range(1500):
        rbm.step(v, 0.008, 0.9)
    assert rbm.s.min() == pytest.approx(0.8)
    assert rbm.reconstruction_error(v) < 0.1


def test_the_guard_shrinks_slows_and_skips():
    v = torch.randn(8, 6)
    rbm = Rbm(v, 4, ACTIVATIONS["softplus"], True, True, 8, Hardware())
    before = rbm.w.master.mul_(1000).norm()
    rbm.step(v, 0.01, 0.5)
    assert rbm.w.master.norm() < before / 2
    assert rbm.guarded == 1
    assert not rbm.c.any()


def test_the_guard_slows_by_a_tenth_until_the_epoch_ends_however_often_it_acts():
    v = torch.randn(8, 6)
    rbm = Rbm(v, 4, ACTIVATIONS["softplus"], True, True, 8, Hardware())

    def rate():
        """With no weights, the reconstruction is the visible bias, and its step shows the rate."""
        rbm.w.master.zero_(), rbm.w.refresh(), rbm.b.zero_()
        rbm.step(v, 1.0, 0.0)
        return float(rbm.b[0] / v[:, 0].mean())

    for _ in range(40):
        rbm.begin_epoch()
        assert rate() == pytest.approx(1, rel=1e-3)
        rbm.w.master.fill_(100), rbm.w.refresh(), rbm.c.fill_(1000)
        rbm.step(v, 1.0, 0.0)
        assert rate() == pytest.approx(0.9, rel=1e-3)


def test_a_hopeless_rate_stops_with_the_setting_to_change():
    with pytest.raises(TrainingDiverged, match=r"pretrain\.rate"):
        pretrain(FRAMES, made.config("pretrain.rate=1e6"), Hardware(), made.Memory())


@pytest.mark.parametrize(
    "method",
    ["rbm", "revised_rbm", *(f"autoencoder pretrain.cost={c}" for c in ("ce", "sse", "exp"))],
)
@pytest.mark.parametrize("units", list(UNITS))
def test_every_method_lowers_the_reconstruction_error(units, method):
    settings = (
        f"pretrain.method={method} model.activation={units} model.layers=1 normalise.context=0"
    )
    config = made.config(*settings.split(), "pretrain.first_epochs=4", "pretrain.batch_size=32")
    assert pretrain(FRAMES, config, Hardware(), made.Memory())[1][-1]["reconstruction_error"] < 0.4


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("method", ["revised_rbm", "autoencoder"])
@pytest.mark.parametrize("stop", [2, 3])
def test_a_stopped_run_ends_the_same(method, stop, dtype):
    config, hardware, checkpoint = (
        made.config(f"pretrain.method={method}"),
        Hardware(CPU, dtype),
        made.Memory(stop),
    )
    with pytest.raises(KeyboardInterrupt):
        pretrain(FRAMES, config, hardware, checkpoint)
    resumed, unbroken = (
        pretrain(FRAMES, config, hardware, each)[0] for each in (checkpoint, made.Memory())
    )
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_the_cache_changes_nothing():
    stacks = [
        pretrain(FRAMES, made.config(f"pretrain.cache_gb={gb}"), Hardware(), made.Memory())[0]
        for gb in (0, 1)
    ]
    torch.testing.assert_close(*stacks)


def test_auto_encoder_costs_by_hand():
    logits, t = torch.zeros(1, 2), torch.tensor([[1.0, 0.25]])
    costs = [float(reconstruction_cost(logits, t, cost, 0.5)) for cost in ("ce", "sse", "exp")]
    assert costs == pytest.approx([2 * np.log(2), 0.3125 / 2, np.exp(0.3125)])


def test_an_auto_encoder_hands_on_a_layer_for_raw_inputs():
    v = 3 * torch.randn(2000, 5) + 2
    state = AutoEncoder(v, 4, ACTIVATIONS["relu"], made.config().pretrain, Hardware()).state()
    expected = (v - v.mean(0)) / v.var(0).mean().sqrt() @ state["standard_weight"].T
    torch.testing.assert_close(v @ state["weight"].T + state["bias"], expected, atol=1e-4, rtol=0)


def test_the_papers_schedule():
    paper = ("pretrain.first_epochs=120", "pretrain.upper_epochs=40", "pretrain.rate=0.008")
    assert layer_epochs(made.config(*paper, "model.activation=relu")) == [15, 5]
    steps = [rate_and_momentum(made.config(*paper), 1, epoch) for epoch in (0, 10, 20, 99)]
    np.testing.assert_allclose(steps, [(0.008, 0.5), (0.0045, 0.7), (0.001, 0.9), (0.001, 0.9)])


@pytest.mark.parametrize("units", list(UNITS))
def test_upper_layers_learn_at_their_default_rate(units):
    # Like spliced filterbanks: 1320 values, whose strongest direction has a variance near 260.
    random = np.random.default_rng(0)
    mixing = random.normal(size=(80, 1320)) / np.arange(1, 81)[:, None] ** 0.5
    frames = Frames.of(random.normal(size=(6000, 80)) @ mixing / np.linalg.norm(mixing, axis=0))
    config = made.config(
        *["pretrain.method=rbm", f"model.activation={units}", "normalise.context=0"],
        *["model.layers=2", "model.units=128", "pretrain.batch_size=128"],
        *["pretrain.first_epochs=4", "pretrain.upper_epochs=4"],
    )
    assert pretrain(frames, config, Hardware(), made.Memory())[1][-1]["reconstruction_error"] < 0.5
