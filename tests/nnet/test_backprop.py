import copy

import made
import numpy as np
import pytest
import torch
from made import CUDA

from asrdnn.features.splicing import Frames
from asrdnn.nnet.backprop import Backprop, backprop_for
from asrdnn.nnet.costs import COSTS
from asrdnn.nnet.feedforward import FeedForward
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.minibatches import Labelled, Splicer
from asrdnn.nnet.sizes import Sizes
from asrdnn.nnet.speedups import MasterWeights, Noise

RATE = 0.01


def network_and_data(config):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    data = Labelled(Frames.of(random.normal(size=(640, 6))), random.integers(5, size=640))
    network = FeedForward(config.model, Sizes(6, 1, 1, 5), 0)
    network.initialise(data, {})
    network.stack[-1].weight.data *= 10
    return network, data


def steps_by_hand_and_by_autograd(config, hardware):
    network, data = network_and_data(config)
    oracle = copy.deepcopy(network).double()
    x, targets = network.sample(data)[:64], torch.tensor(data.states[:64])
    backprop = backprop_for(hardware)(
        network.to(hardware.device).stack, network.activation, config.finetune, hardware
    )
    backprop.rate.fill_(RATE)
    backprop.step(x.to(hardware.device), targets.to(hardware.device))
    log_y = oracle(x.double(), [mask.cpu().double() for mask in backprop.masks]).log_softmax(1)
    COSTS[config.finetune.cost].value(
        log_y, torch.eye(5)[targets], config.finetune.tau
    ).sum().backward()
    return [
        (new.data.cpu().double() - old.data, -RATE * old.grad)
        for new, old in zip(network.parameters(), oracle.parameters(), strict=True)
    ]


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("cost", ["ce", "sse", "exp"])
@pytest.mark.parametrize("activation", ["sigmoid", "relu", "softplus"])
def test_a_step_equals_autograds(activation, cost, dropout):
    config = made.config(
        f"model.activation={activation}", f"finetune.cost={cost}", f"finetune.dropout={dropout}"
    )
    for ours, expected in steps_by_hand_and_by_autograd(config, Hardware()):
        assert expected.abs().max() > 1e-4
        torch.testing.assert_close(ours, expected, atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize(
    "hardware",
    [
        Hardware(CPU, torch.bfloat16),
        pytest.param(
            Hardware(onednn=True),
            marks=pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN"),
        ),
        pytest.param(Hardware(torch.device("cuda"), torch.bfloat16), marks=CUDA),
    ],
)
@pytest.mark.parametrize("dropout", [0, 0.2])
@pytest.mark.parametrize("units", ["sigmoid", "relu", "softplus"])
def test_every_kind_of_product_takes_the_same_step(hardware, units, dropout):
    config = made.config(f"model.activation={units}", f"finetune.dropout={dropout}")
    # Rounding can move a ReLU across its corner.
    error = 0.1 if units == "relu" else 0.03
    for ours, expected in steps_by_hand_and_by_autograd(config, hardware):
        assert (ours - expected).norm() < error * expected.norm()


@pytest.mark.parametrize(("cost", "tau"), [("ce", 1), ("sse", 1), ("exp", 0.5), ("exp", -2)])
def test_output_deltas_equal_finite_differences(cost, tau):
    a, t = torch.randn(1, 5, dtype=torch.float64), torch.eye(5, dtype=torch.float64)[[2]]
    above, below = (
        COSTS[cost].value((a + h * torch.eye(5).double()).log_softmax(1), t, tau)
        for h in (1e-6, -1e-6)
    )
    delta = a.softmax(1) - t
    COSTS[cost].delta(a.softmax(1), delta, tau)
    torch.testing.assert_close(delta[0], (above - below) / 2e-6, atol=1e-7, rtol=1e-5)


def test_the_fused_update_keeps_float32_and_rounds_as_torch_does():
    start, step = torch.randn(40, 50), (1e-4 * torch.randn(40, 50)).bfloat16()
    weights = MasterWeights(start.clone(), Hardware(CPU, torch.bfloat16))
    weights.add(step)
    assert torch.equal(weights.master, start + step.float())
    assert torch.equal(weights.fast, weights.master.bfloat16())


def test_dropout_masks_keep_the_mean_and_differ_from_step_to_step():
    config = made.config("finetune.dropout=0.25", "model.units=512")
    network, data = network_and_data(config)
    backprop = Backprop(network.stack, network.activation, config.finetune, Hardware())
    masks = []
    for _ in range(2):
        backprop.forward(network.sample(data)[:64])
        masks += [mask.flatten().clone() for mask in backprop.masks]
    assert masks[0].unique().tolist() == pytest.approx([0, 4 / 3])
    assert masks[0].mean() == pytest.approx(1, abs=0.02)
    assert (torch.stack(masks).corrcoef() - torch.eye(4)).abs().max() < 0.03


def test_each_place_in_pooled_noise_has_the_right_distribution():
    torch.manual_seed(0)
    noise = Noise(torch.Tensor.normal_, 4, Hardware())
    draws = torch.stack([noise.like(torch.empty(4)) for _ in range(4000)])
    torch.testing.assert_close(draws.T.cov(), torch.eye(4), atol=0.1, rtol=0)


def test_recentring_leaves_the_function_alone():
    network, data = network_and_data(made.config())
    before = network(network.sample(data))
    network.stack[1].recentre(torch.randn(32))
    torch.testing.assert_close(network(network.sample(data)), before, atol=1e-4, rtol=0)


def test_the_resident_splice_equals_the_mapped_one():
    frames, which = Frames.of(*np.random.default_rng(0).normal(size=(3, 4, 2))), torch.arange(12)
    mapped, resident = (
        Splicer(frames, 2, 12, Hardware(), flag).gather(which) for flag in (False, True)
    )
    assert torch.equal(mapped, resident)


@CUDA
def test_an_epoch_replayed_as_a_cuda_graph_equals_the_cpus():
    config, results = made.config("finetune.dropout=0"), []
    for hardware in (Hardware(), Hardware(torch.device("cuda"))):
        network, data = network_and_data(config)
        learner = network.to(hardware.device).learner(data, config, hardware)
        list(
            learner.epoch(
                np.random.default_rng(0),
                np.linspace(0.002, 0.001, learner.steps),
                range(learner.steps),
            )
        )
        results.append(network.cpu().state_dict())
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
