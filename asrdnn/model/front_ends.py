"""A front end turns audio into frames, and states where they lie in time."""

from dataclasses import dataclass
from typing import Protocol

from asrdnn.arrays import Floats
from asrdnn.features.filterbank import compute_features
from asrdnn.features.framing import STANDARD_FRAMING, Framing
from asrdnn.nnet.encoders.encoder import Encoder
from asrdnn.settings import FeatureSettings


class FrontEnd(Protocol):
    @property
    def framing(self) -> Framing: ...

    def compute(self, samples: Floats) -> Floats:
        """(frames, dims) from 16 kHz samples on the 16-bit scale."""


@dataclass(frozen=True)
class Filterbanks:
    settings: FeatureSettings
    framing: Framing = STANDARD_FRAMING

    def compute(self, samples: Floats) -> Floats:
        return compute_features(samples, self.settings)


def front_end(
    settings: FeatureSettings,
    encoder: Encoder | None = None,
    device: str = "cpu",
    precision: str = "auto",
) -> FrontEnd:
    if encoder is None:
        return Filterbanks(settings)
    from asrdnn.nnet.encoders.front_end import EncoderFrontEnd
    from asrdnn.nnet.hardware import Hardware

    return EncoderFrontEnd(settings, encoder, Hardware.choose(device, precision))
