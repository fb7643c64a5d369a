"""A unit, a cost and a schedule that a user adds, each as one entry in its table."""

import made
import numpy as np
import pytest
import torch

from asrdnn import reachability
from asrdnn.nnet.activations import ACTIVATIONS, Activation
from asrdnn.nnet.checkpoint import prefixed
from asrdnn.nnet.costs import COSTS, Cost, cross_entropy
from asrdnn.nnet.feedforward import FeedForward
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.layerwise import pretrain
from asrdnn.nnet.networks import KINDS
from asrdnn.nnet.schedules import SCHEDULES, Schedule
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.training import finetune

TANH = Activation(lambda a: a.tanh())


def test_a_unit_needs_no_derivative():
    a, delta = torch.linspace(-2, 2, 9), torch.full((9,), 3.0)
    expected = 3 * (1 - a.tanh() ** 2)
    with torch.no_grad():
        TANH.times_derivative(delta, a)
    torch.testing.assert_close(delta, expected)


@pytest.mark.parametrize(
    ("method", "dtype"), [("revised_rbm", torch.bfloat16), ("autoencoder", torch.float32)]
)
def test_a_new_unit_learns_at_the_default_rates(monkeypatch, method, dtype):
    monkeypatch.setitem(ACTIVATIONS, "tanh", TANH)
    config = made.config(
        "model.activation=tanh", f"pretrain.method={method}", "pretrain.batch_size=32"
    ).with_values({"finetune.max_epochs": 8})
    hardware = Hardware(CPU, dtype)
    stack, rows = pretrain(made.TRAIN.frames, config, hardware, made.Memory())
    assert rows[2]["reconstruction_error"] < 0.7
    network = FeedForward(config.model, Sizes(16, 1, 2, 6), 0)
    start = prefixed("layers", stack)
    _, epochs = finetune(
        lambda: network, start, made.TRAIN, made.DEV, config, hardware, made.Memory()
    )
    assert epochs[-1].dev_accuracy > 85


def test_a_trained_model_knows_the_code_of_a_network_that_the_table_names():
    reached = reachability.code_of("asrdnn.steps.finetune")
    assert {kind.network.partition(":")[0] for kind in KINDS.values()} <= reached.keys()


def test_a_new_cost_and_schedule_are_trained_with(monkeypatch):
    monkeypatch.setitem(COSTS, "none", Cost(cross_entropy, lambda y, error, tau: error.zero_()))
    monkeypatch.setitem(SCHEDULES, "half", Schedule(lambda _, __, steps: np.full(steps, 0.5)))
    chosen = ("finetune.cost=none", "finetune.schedule=half", "finetune.rate=0.002")
    _, (first, second) = made.train(*chosen, "finetune.max_epochs=2")
    assert first.rate == 0.001
    assert first.dev_cross_entropy == pytest.approx(second.dev_cross_entropy, abs=1e-3)
