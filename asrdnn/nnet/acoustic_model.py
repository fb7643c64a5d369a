"""All that the training loop and the decoder know of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor, nn

from asrdnn.arrays import Floats, Ints
from asrdnn.nnet.checkpoint import Tensors, prefixed, serialise, under
from asrdnn.nnet.hardware import Hardware
from asrdnn.nnet.minibatches import Labelled
from asrdnn.nnet.sizes import Sizes
from asrdnn.settings import Config


class Learner(ABC):
    """Draws a model's batches and takes a step on each."""

    steps: int  # in an epoch
    frames: int  # in an epoch

    @abstractmethod
    def epoch(self, random: np.random.Generator, rates: Floats, part: range) -> Iterator[None]:
        """Take these steps of the epoch that `random` stands for, and yield after each.

        `rates` has a learning rate for every step of the epoch.
        """

    @abstractmethod
    def cost_share(self) -> float:
        """The last part's share of the epoch's mean cost of a frame."""

    def state(self) -> Tensors:
        """What a checkpoint must hold besides the model."""
        return {}

    def load_state(self, state: Tensors) -> None:  # noqa: B027
        """Take back what `state` gave."""


class AcousticModel(nn.Module, ABC):
    """A kind of network. `networks.py` has the table of them."""

    @staticmethod
    @abstractmethod
    def operations(config: Config, sizes: Sizes, frames: int) -> float:
        """The arithmetic of fine-tuning on `frames`, for a study's forecast."""

    @abstractmethod
    def utterance_logits(self, features: Floats) -> Tensor:
        """(frames, states) for one utterance's normalised features, of which there are some."""

    def decoding_logits(self, features: Floats) -> Tensor:
        """The same, where a model can do better by taking longer."""
        return self.utterance_logits(features)

    @abstractmethod
    def learner(self, data: Labelled, config: Config, hardware: Hardware) -> Learner: ...

    def initialise(self, data: Labelled, pretrained: Tensors) -> None:
        """Set the starting weights. `pretrained` has some or all of them, by their own names."""
        self.load_state_dict(pretrained, strict=False)

    @abstractmethod
    def output_layers(self) -> list[str]:
        """The layers with a row for each state, or several such blocks of rows."""

    def weights_for(self, states: Ints | None, own_states: int) -> Tensors:
        """Its weights as the start of another network, whose state n is its `states[n]`.

        With None, the other network has new output layers.
        """
        layers, weights = tuple(f"{name}." for name in self.output_layers()), {}
        for name, tensor in self.state_dict().items():
            if not name.startswith(layers) or not name.endswith((".weight", ".bias")):
                weights[name] = tensor
            elif states is not None:
                rows = tensor.unflatten(0, (-1, own_states))[:, torch.from_numpy(states)]
                weights[name] = rows.flatten(0, 1)
        return weights

    def log_posteriors(self, features: Floats, quick: bool = False) -> Floats:
        """(frames, states), in float32."""
        compute = self.utterance_logits if quick else self.decoding_logits
        self.eval()
        with torch.no_grad():
            padded = features if len(features) else np.zeros((1, features.shape[1]), np.float32)
            logits = compute(padded)[: len(features)]
            return logits.float().log_softmax(-1).cpu().numpy()

    @property
    def threads(self) -> int:
        """How many it computes with. Work around the network may use as many."""
        return torch.get_num_threads()

    def serialised(self, arrays: Mapping[str, NDArray[Any]]) -> bytes:
        """The content of `model.safetensors`, with these arrays beside the network."""
        others = {name: torch.tensor(own) for name, own in arrays.items()}
        return serialise(prefixed("network", self.state_dict()) | others)


def restored(
    build: Callable[[], AcousticModel], content: bytes
) -> tuple[AcousticModel, dict[str, NDArray[Any]]]:
    """The network and the arrays that were `serialised`."""
    tensors = load(content)
    with torch.device("meta"):  # so that wrong sizes are found before anything is allocated
        network = build()
    network.load_state_dict(under("network", tensors), assign=True)
    return network, {n: own.numpy() for n, own in tensors.items() if not n.startswith("network.")}


def hidden_layers(build: Callable[[], AcousticModel], content: bytes) -> Tensors | None:
    """A pre-trained stack under the network's names for it, or None if it does not fit."""
    stack = prefixed("layers", load(content))
    with torch.device("meta"):
        network = build()
    outputs = tuple(network.output_layers())
    shapes = {n: own.shape for n, own in network.state_dict().items() if not n.startswith(outputs)}
    return stack if all(shapes.get(name) == own.shape for name, own in stack.items()) else None
