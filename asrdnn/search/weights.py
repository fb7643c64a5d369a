"""The weights that a search puts on its models."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecodingWeights:
    lm_weight: float
    insertion_penalty: float
    prior_scale: float

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in vars(self).items())


UNTUNED = DecodingWeights(lm_weight=2, insertion_penalty=0, prior_scale=0.5)
