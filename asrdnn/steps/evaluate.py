"""`asrdnn evaluate`: three steps, from a corpus of any kind to its PER."""

from collections.abc import Callable, Sequence
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.folders.data import DataDir
from asrdnn.folders.description import Description
from asrdnn.folders.files import CMUDICT_MARKER, LEXICON
from asrdnn.results.scores import Score
from asrdnn.steps import decode, prepare_data, running, score
from asrdnn.steps.context import Context
from asrdnn.steps.job import Job


def evaluate_corpus(
    model: Path,
    corpus: str,
    out: Path,
    lm: Path | None,
    config: str | None,
    overrides: Sequence[str],
) -> Score:
    if not Description.read(model).inventory.states:
        raise AsrdnnError(f"{model}: its states are context-dependent; only Kaldi can decode them")
    context = Context.load(config, [*overrides, f"corpus={corpus}"])
    data = out / "data"
    lexicon = next(filter(Path.exists, (model / LEXICON, model / CMUDICT_MARKER)), None)
    plans: list[Callable[[], Job]] = [
        lambda: prepare_data.job(context, data, whole=True, lexicon=lexicon),
        lambda: decode.job(context, decode.Plan(model, DataDir(data / "test"), lm), out),
        lambda: score.job(context, data / "test", out),
    ]
    for plan in plans:
        if job := running.due(plan):
            Score(out).withdraw()  # if a step fails, the old figure must not stay
            running.run(job)
    return Score(out)
