"""A model's PER on TIMIT's test speakers in bad conditions, and its phones where no one speaks.

Phones are folded to 39 and silence is not scored, since `english` has no phones for closures.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
import numpy as np

from asrdnn import Recognizer
from asrdnn.arrays import Floats
from asrdnn.audio import SAMPLE_RATE
from asrdnn.audio.reading import Audio, read_audio
from asrdnn.phones import SILENCE, fold_to_39
from asrdnn.scoring.rates import count_errors
from recipes.english import effects

CONDITIONS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "as recorded": lambda samples, _: samples,
    "any level": effects.at_any_level,
    "room": effects.in_room,
    "noise or music": effects.with_noise,
    "telephone": effects.by_telephone,
}


def _scored(phones: Iterable[str]) -> list[str]:
    return [folded for folded in map(fold_to_39, phones) if folded and folded != SILENCE]


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("no_speech", nargs=-1, type=click.Path(exists=True, dir_okay=False))
@click.option("--model", default="english", show_default=True)
@click.option("--test-speakers", default="faem0,fapb0,marc0,mbma1", show_default=True)
def main(timit: Path, no_speech: tuple[str, ...], model: str, test_speakers: str) -> None:
    recognizer, random = Recognizer.load(model), np.random.default_rng(0)

    def heard(samples: Floats) -> list[str]:
        unit = samples / max(float(np.abs(samples).max()), 1)
        return _scored(recognizer.transcribe(unit).text.split())

    utterances = [
        (
            _scored(file.read_text().split()[2::3]),
            read_audio(Audio(str(next(file.parent.glob(f"{file.stem}.[wW][aA][vV]"))))),
        )
        for file in sorted(timit.rglob("[sS][iIxX]*.[pP][hH][nN]"))
        if file.parent.name.lower().endswith(tuple(test_speakers.lower().split(",")))
    ]
    for name, change in CONDITIONS.items():
        pairs = [(said, heard(change(samples, random))) for said, samples in utterances]
        print(count_errors(pairs), name, flush=True)
    minute = 60 * SAMPLE_RATE
    sounds = {"silence": np.zeros(minute), "white noise": random.normal(size=minute)}
    for name, samples in (sounds | {p: read_audio(Audio(p))[:minute] for p in no_speech}).items():
        print(f"{len(heard(samples))} phones in {len(samples) / SAMPLE_RATE:.0f} s of {name}")


if __name__ == "__main__":
    main()
