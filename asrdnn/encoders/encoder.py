"""Which layers of which weights a model's features come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asrdnn.encoders.weights import Source, read_config
from asrdnn.errors import AsrdnnError

# XLS-R and MMS are of the first type.
WAV2VEC_CLASSES = {"wav2vec2": "Wav2Vec2Model", "hubert": "HubertModel", "wavlm": "WavLMModel"}
WHISPER = "whisper"
# Shares of the depth. The top layers of wav2vec 2.0 serve its own training task more than phones.
_WAV2VEC_LAYERS = (4 / 12, 7 / 12, 8 / 12, 9 / 12)
_WHISPER_LAYERS = (3 / 6, 4 / 6, 5 / 6, 1)


@dataclass(frozen=True)
class Encoder:
    source: Source
    layers: tuple[int, ...]  # counted from 1; the features are the mean of their outputs
    width: int
    tuned: int = 0  # further layers, which the acoustic model holds and trains

    @classmethod
    def choose(cls, name: str, layers: Sequence[int] = (), tuned: int = 0) -> "Encoder":
        source, folder = Source.find(name)
        kind, depth, width = _shape(folder)
        shares = _WHISPER_LAYERS if kind == WHISPER else _WAV2VEC_LAYERS
        # Tuned layers take the place of the highest ones, unless the layers are given.
        top = max(1, round(shares[-1] * depth) - tuned)
        chosen = sorted(set(layers) or {min(max(1, round(each * depth)), top) for each in shares})
        if chosen[-1] + tuned > depth:
            raise AsrdnnError(
                f"{name} has {depth} layers, but encoder.layers and encoder.tuned need "
                f"{chosen[-1] + tuned}; lower them"
            )
        return cls(source, tuple(chosen), width, tuned)

    @property
    def dims(self) -> int:
        """Tuned layers need the highest frozen layer's output beside the mean."""
        return self.width * (2 if self.tuned else 1)


def _shape(folder: Path) -> tuple[str, int, int]:
    """The model's type, depth and width."""
    config = read_config(folder)
    if (kind := config.get("model_type")) not in (*WAV2VEC_CLASSES, WHISPER):
        raise AsrdnnError(
            f"{folder}: a model of type {kind} cannot be an encoder; give one of type "
            f"{', '.join(WAV2VEC_CLASSES)} or {WHISPER}"
        )
    keys = (
        ("encoder_layers", "d_model") if kind == WHISPER else ("num_hidden_layers", "hidden_size")
    )
    if not all(isinstance(config.get(key), int) for key in keys):
        raise AsrdnnError(f"{folder}: config.json lacks {' or '.join(keys)}; copy it again")
    return kind, config[keys[0]], config[keys[1]]
