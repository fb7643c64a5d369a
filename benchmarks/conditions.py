"""The PER of a TIMIT model on a data directory whose audio is made quiet, clipped or narrow."""

import logging
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import soundfile
import soxr

from asrdnn import Recognizer
from asrdnn.arrays import Floats
from asrdnn.kaldi.tables import read_table, read_token_table
from asrdnn.phones import ScoringRule
from asrdnn.scoring.rates import count_errors

CONDITIONS: dict[str, Callable[[Floats], Floats]] = {
    "as recorded": lambda samples: samples,
    "20 dB up": lambda samples: samples * 10,
    "10 dB down": lambda samples: samples / 10**0.5,
    "40 dB down": lambda samples: samples / 100,
    "40 dB down, in 16 bits": lambda samples: np.round(samples * 327.68) / 32768,
    "one channel inverted": lambda samples: np.stack([samples, -samples], 1),
    "clipped at a tenth of its peak": lambda samples: np.clip(10 * samples / samples.max(), -1, 1),
    "telephone": lambda samples: soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000),
}


@click.command(help=__doc__)
@click.argument("model")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(model: str, data: Path) -> None:
    logging.disable(logging.WARNING)
    recognizer, rule = Recognizer.load(model), ScoringRule("timit", "")
    audio = {key: soundfile.read(path)[0] for key, path in read_table(data / "wav.scp").items()}
    said = read_token_table(data / "text")
    for name, change in CONDITIONS.items():
        found = {key: recognizer.transcribe(change(samples)) for key, samples in audio.items()}
        errors = count_errors(
            [(rule.apply(said[key]), rule.apply(found[key].text.split())) for key in said]
        )
        warned = sum(bool(each.warnings) for each in found.values())
        print(f"{errors} {name}; {warned} of {len(found)} with a warning")


if __name__ == "__main__":
    main()
