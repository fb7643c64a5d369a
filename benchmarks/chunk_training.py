"""A step of `best`'s training, fused and in plain PyTorch, beside its matrix products."""

from functools import partial

import click
import numpy as np
import torch
from torch import nn

from asrdnn.experiment.config import load_config
from asrdnn.features.splicing import Frames
from asrdnn.nnet.convolutional import CHUNK_FRAMES, Convolutional
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.sizes import Sizes
from benchmarks.timing import Contender, race, timed


@click.command(help=__doc__)
@click.option("--threads", default=1)
@click.option("--steps", default=10, help="In a round.")
@click.option("--rounds", default=3)
def main(threads: int, steps: int, rounds: int) -> None:
    torch.set_num_threads(threads)
    config, hardware = load_config("best"), Hardware.choose("cpu", "auto")
    bins, states, batch = config.features.bins, config.align.leaves, config.finetune.batch_size
    frames, random = steps * batch, np.random.default_rng(0)
    dims = config.normalise.frame_dims(bins, bins)
    sizes = Sizes(dims, 1, 0, states, adapted=dims - bins)
    values = random.standard_normal((frames, dims), np.float32)
    data = Labelled(Frames.of(values), random.integers(states, size=frames))
    build = partial(Convolutional, config.model, sizes, config.finetune.dropout)

    def training(fused: bool) -> Contender:
        epochs = 1_000_000_000 if fused else 1  # only a long training is fused
        long = config.finetune.model_copy(update={"max_epochs": epochs})
        learner = build().learner(data, config.model_copy(update={"finetune": long}), hardware)
        return timed(lambda: list(learner.epoch(random, np.zeros(steps), range(steps))), frames)

    products: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = []

    def note_products(layer: nn.Linear, inputs: tuple[torch.Tensor], out: torch.Tensor) -> None:
        tensors = (inputs[0].flatten(0, -2), layer.weight, out.flatten(0, -2))
        z, w, delta = (each.detach().to(hardware.dtype).contiguous() for each in tensors)
        products.extend((a, b, a @ b) for a, b in ((z, w.T), (delta, w), (delta.T, z)))

    model = build()
    linear = [each for each in model.modules() if isinstance(each, nn.Linear)]
    hooks = [each.register_forward_hook(note_products) for each in linear]
    model(torch.from_numpy(values[:batch]).view(-1, CHUNK_FRAMES, dims))
    for hook in hooks:
        hook.remove()
    print(f"{hardware}; torch {torch.__version__}\n")
    bare = timed(lambda: [hardware.product(*each) for each in products * steps], frames)
    contenders = {"fused": training(True), "eager": training(False), "the products alone": bare}
    race("frames/s", contenders, rounds)


if __name__ == "__main__":
    main()
