"""The two families of encoder behind one interface: samples in, each layer's output out."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional

from asrdnn.errors import AsrdnnError
from asrdnn.features.framing import Framing
from asrdnn.nnet.eight_bits import has_eight_bits
from asrdnn.nnet.encoders.encoder import WAV2VEC_CLASSES, WHISPER, read_config, weight_files
from asrdnn.nnet.encoders.whisper_layers import WhisperLayers

STEPS = Framing(shift=320, window=400)  # of every encoder's outputs
LONGEST = 1000  # steps; attention's cost grows with the square of this
_BLOCK_STEPS = 50
_WHISPER_LEVEL = 0.05  # of ordinary speech, where full scale is 1


@contextmanager
def quiet_transformers() -> Iterator[Any]:
    """Its reports would list every layer that is left out on purpose."""
    collecting = gc.isenabled()
    gc.disable()  # the import makes a million objects, and collecting them takes a third longer
    import transformers

    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
        if collecting:
            gc.enable()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, KeyError, TypeError, ValueError, SafetensorError) as error:
        raise AsrdnnError(
            f"{folder}: the weights are damaged or do not fit config.json; fetch them again"
        ) from error


def _refuse_missing(folder: Path, names: Iterable[str]) -> None:
    if missing := sorted(names):
        raise AsrdnnError(f"{folder}: the weights lack {missing[0]}; fetch them again")


def load_pretrained(class_name: str, folder: Path, **changes: Any) -> Any:
    """A class of transformers itself is named, so no code comes from the folder."""
    with quiet_transformers() as transformers, _reading(folder):
        model, report = getattr(transformers, class_name).from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **changes
        )
    _refuse_missing(folder, report["missing_keys"])
    return model.eval().requires_grad_(False)


class Network(nn.Module, ABC):
    """An encoder's lowest layers."""

    layers: nn.ModuleList

    @abstractmethod
    def forward(self, samples: Tensor) -> list[Tensor]:
        """From samples of unit variance to each layer's output, (1, steps, width)."""

    def upper(self, count: int) -> nn.Module:
        """The highest layers alone, from (batch, steps, width) to the same."""
        return _Stack(self.layers[-count:])

    def use_eight_bits(self) -> bool:
        """Whether it will. On a processor, its outputs then come sooner and less exactly."""
        return False


class _Stack(nn.Module):
    def __init__(self, layers: nn.Module, positions: Any = None) -> None:
        """WavLM's layers all need the bias for relative `positions` that its first one learned."""
        super().__init__()
        self.layers, self.positions = nn.ModuleList(layers.children()), positions

    def forward(self, x: Tensor) -> Tensor:
        options = {}
        if self.positions is not None:
            bias = self.positions.compute_bias(x.shape[1], x.shape[1])
            options["position_bias"] = bias.repeat(len(x), 1, 1)
        for layer in self.layers:
            x = _hidden(layer(x, None, **options))
        return x


def _hidden(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    """A layer returns one or the other, by its family and the version of transformers."""
    return output[0] if isinstance(output, tuple) else output


class _InBlocks(nn.Module):
    """Stands in for a model's `feature_extractor`, whose first convolution gives 6.5 MB a second.

    Short blocks give the same values faster, since their memory stays in the processor's cache.
    """

    def __init__(self, extractor: Any) -> None:
        super().__init__()
        self.first = extractor.conv_layers[0]
        self.rest = nn.Sequential(*extractor.conv_layers[1:])

    def forward(self, samples: Tensor) -> Tensor:
        """From (1, samples) to (1, channels, steps)."""
        shift, overlap = _BLOCK_STEPS * STEPS.shift, STEPS.window - STEPS.shift
        starts = range(0, samples.shape[1] - STEPS.window + 1, shift)
        blocks = (samples[:, None, start : start + shift + overlap] for start in starts)
        if isinstance(self.first.layer_norm, nn.GroupNorm):
            weight, bias = self._normalised_filters(samples[0])
            stride, activation = self.first.conv.stride, self.first.activation
            outputs = (activation(functional.conv1d(x, weight, bias, stride)) for x in blocks)
        else:
            outputs = (self.first(x) for x in blocks)
        return torch.cat([self.rest(x) for x in outputs], 2)

    def _normalised_filters(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """The base models normalise each first filter's output over the whole piece.

        The filters are linear, so that mean and variance follow from those of their inputs.
        """
        convolution, norm = self.first.conv, self.first.layer_norm
        windows = samples.double().unfold(0, *convolution.kernel_size, *convolution.stride)
        filters = convolution.weight[:, 0].double()
        variance = (filters @ windows.T.cov(correction=0) * filters).sum(1)
        filters = filters * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return filters[:, None].float(), (norm.bias - filters @ windows.mean(0)).float()


class _Wav2Vec(Network):
    def __init__(self, folder: Path, depth: int) -> None:
        super().__init__()
        class_name = WAV2VEC_CLASSES[read_config(folder)["model_type"]]
        unmasked = {"mask_time_prob": 0.0, "mask_feature_prob": 0.0}
        self.model = load_pretrained(class_name, folder, num_hidden_layers=depth, **unmasked)
        self.layers = self.model.encoder.layers
        if self.model.config.inputs_to_logits_ratio != STEPS.shift:
            raise AsrdnnError(f"{folder}: only encoders with a step of 20 ms can be used")
        self.model.feature_extractor = _InBlocks(self.model.feature_extractor)

    def forward(self, samples: Tensor) -> list[Tensor]:
        outputs = list[Tensor]()

        def keep(_layer: nn.Module, _inputs: Any, output: Any) -> None:
            outputs.append(_hidden(output))

        # `output_hidden_states` would pass the last layer through the final normalisation.
        hooks = [layer.register_forward_hook(keep) for layer in self.layers]
        try:
            self.model(samples[None])
        finally:
            for hook in hooks:
                hook.remove()
        return outputs

    def upper(self, count: int) -> nn.Module:
        first = self.layers[0].attention
        return _Stack(self.layers[-count:], first if hasattr(first, "compute_bias") else None)


class _Whisper(Network):
    def __init__(self, folder: Path, depth: int) -> None:
        super().__init__()
        with _reading(folder):
            self.model, weights = WhisperLayers(read_config(folder), depth), {}
            wanted = self.model.state_dict().keys()
            for path in weight_files(folder):
                with safe_open(path, "pt") as stored:
                    for key in stored.keys():  # noqa: SIM118
                        if (name := key.removeprefix("model.").removeprefix("encoder.")) in wanted:
                            weights[name] = self.model.from_published(stored.get_tensor(key))
            _refuse_missing(folder, (f"encoder.{name}" for name in wanted - weights.keys()))
            self.model.load_state_dict(weights, assign=True)
        self.layers = self.model.eval().requires_grad_(False).layers

    def forward(self, samples: Tensor) -> list[Tensor]:
        # Whisper centres its first step on the first sample, and `STEPS` half a window later.
        later = functional.pad(samples[STEPS.window // 2 :], (0, STEPS.shift)) * _WHISPER_LEVEL
        return [output[:, : STEPS.count(len(samples))] for output in self.model(later)]

    def use_eight_bits(self) -> bool:
        if usable := has_eight_bits():
            self.model.use_eight_bits()
        return usable


def load_network(folder: Path, depth: int) -> Network:
    whisper = read_config(folder)["model_type"] == WHISPER
    return (_Whisper if whisper else _Wav2Vec)(folder, depth)
