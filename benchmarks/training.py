"""Fine-tuning and the first RBM at the paper's size, beside plain PyTorch and Kaldi."""

import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import torch
from torch import nn

from asrdnn.experiment.config import load_config
from asrdnn.features.splicing import Frames
from asrdnn.nnet.activations import ACTIVATIONS
from asrdnn.nnet.feedforward import FeedForward
from asrdnn.nnet.hardware import CPU, Hardware
from asrdnn.nnet.layerwise import LayerInputs
from asrdnn.nnet.minibatches import Labelled, shuffled
from asrdnn.nnet.rbm import Rbm
from asrdnn.nnet.sizes import Sizes
from benchmarks import kaldi_nnet
from benchmarks.timing import Contender, has_kaldi, race, timed

SIZES = [1320, 2048, 2048, 2048, 2048, 183]
BATCH = 256
RATE = 1e-5
Work = Callable[[], object]


def ours(data: Labelled, hardware: Hardware, dropout: float) -> Work:
    """A whole epoch as stage 5 runs it: shuffling, splicing and each step."""
    config = load_config("paper", {"finetune.dropout": dropout})
    model = FeedForward(config.model, Sizes(data.frames.dims, 1, 5, SIZES[-1]), dropout)
    model.to(hardware.device)
    model.initialise(data, {})
    learner = model.learner(data, config, hardware)
    rates, steps = np.full(learner.steps, RATE), range(learner.steps)
    return lambda: list(learner.epoch(np.random.default_rng(0), rates, steps))


def eager(data: Labelled, hardware: Hardware, dropout: float) -> Work:
    """Its batches are spliced beforehand, which is in its favour."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(SIZES):
        layers += [nn.Linear(inputs, outputs), nn.Softplus(), nn.Dropout(dropout)]
    model = nn.Sequential(*layers[:-2]).to(hardware.device)
    optimiser = torch.optim.SGD(model.parameters(), RATE)
    x = torch.from_numpy(data.frames.splice(data.usable, 5)).to(hardware.device)
    targets = torch.from_numpy(data.states).to(hardware.device, torch.int64)

    def epoch() -> None:
        for batch, states in zip(x.split(BATCH), targets.split(BATCH), strict=True):
            optimiser.zero_grad()
            with hardware.autocast():
                cost = nn.functional.cross_entropy(model(batch), states, reduction="sum")
            cost.backward()
            optimiser.step()

    return epoch


def bare_products(steps: int, hardware: Hardware) -> Work:
    products = []
    for layer, (inputs, outputs) in enumerate(pairwise(SIZES)):
        z, delta, w = (
            hardware.zeros(*shape).normal_()
            for shape in ((BATCH, inputs), (BATCH, outputs), (outputs, inputs))
        )
        pairs = [(z, w.T), (delta.T, z), *[(delta, w)] * (layer > 0)]
        products += [(a, b, a @ b) for a, b in pairs]
    return lambda: [hardware.product(*each) for each in products * steps]


def our_rbm(data: Labelled, hardware: Hardware, unit: str, revised: bool) -> Work:
    inputs = LayerInputs(data.frames, load_config("paper"), hardware)
    machine = Rbm(inputs.sample(), SIZES[1], ACTIVATIONS[unit], True, revised, BATCH, hardware)

    def epoch() -> None:
        machine.begin_epoch()
        count, random = len(data.usable), np.random.default_rng(0)
        for batch in inputs.splicer.rows(
            shuffled(count, BATCH, None, random, range(count // BATCH))
        ):
            machine.step(inputs.batch(batch), RATE, 0.5)

    return epoch


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--threads", default=2)
@click.option("--steps", default=96, help="In a round. Use some thousands on a card.")
@click.option("--rounds", default=3)
@click.option("--only", type=click.Choice(["finetuning", "rbm"]))
def main(device: str, threads: int, steps: int, rounds: int, only: str | None) -> None:
    torch.set_num_threads(threads)
    default, single = (Hardware.choose(device, precision) for precision in ("auto", "float32"))
    frames, random = steps * BATCH, np.random.default_rng(0)
    data = Labelled(
        Frames.of(random.standard_normal((frames, 120), np.float32)),
        random.integers(SIZES[-1], size=frames),
    )

    def finished(work: Work) -> Contender:
        def to_the_end() -> None:
            work()
            if default.device != CPU:
                torch.cuda.synchronize()

        return timed(to_the_end, frames)

    print(f"{default}; torch {torch.__version__}\n")
    finetuning = {
        "asrdnn": finished(ours(data, default, 0.2)),
        "asrdnn, float32": finished(ours(data, single, 0.2)),
        "eager PyTorch, float32": finished(eager(data, single, 0.2)),
        "eager PyTorch, autocast": finished(eager(data, default, 0.2)),
        "the products alone": finished(bare_products(steps, default)),
    }
    rbms = {
        "asrdnn, revised softplus": finished(our_rbm(data, default, "softplus", True)),
        "asrdnn, standard sigmoid": finished(our_rbm(data, default, "sigmoid", False)),
    }
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        if device == "cpu" and has_kaldi():
            finetuning["Kaldi, sigmoid, no dropout"] = kaldi_nnet.finetuning(
                Path(first), SIZES, frames, threads
            )
            rbms["Kaldi, standard sigmoid"] = kaldi_nnet.rbm(
                Path(second), SIZES[0], SIZES[1], frames, threads
            )
        if only != "rbm":
            race("fine-tuning, frames/s", finetuning, rounds)
        if only != "finetuning":
            race("first RBM, frames/s", rbms, rounds)


if __name__ == "__main__":
    main()
