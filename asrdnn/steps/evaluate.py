"""`asrdnn evaluate`: the steps from a corpus of any kind to its PER and WER."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.filenames import CMUDICT_MARKER, LEXICON, TEXT
from asrdnn.folders.data import DataDir, word_files
from asrdnn.model.description import Description
from asrdnn.model.graph_folder import own_graph
from asrdnn.model.graph_sources import word_graph
from asrdnn.results.status import Score
from asrdnn.runner import dispatch
from asrdnn.runner.context import Context
from asrdnn.runner.job import Job
from asrdnn.steps import decode, prepare_data, score


def evaluate_corpus(
    model: Path,
    corpus: str,
    out: Path,
    lm: Path | None,
    config: str | None,
    overrides: Sequence[str],
    lexicon: Path | None = None,
    words: bool = False,
) -> Score:
    """With `words` or `lexicon`, `lm` is over words. A model that carries a graph gets a WER."""
    if not (inventory := Description.read(model).inventory).states:
        raise AsrdnnError(f"{model}: its states are context-dependent; only Kaldi can decode them")
    context = Context.load(config, [*overrides, f"corpus={corpus}"])
    own = next(filter(Path.exists, (model / LEXICON, model / CMUDICT_MARKER)), None)

    def run(plan: Callable[[], Job]) -> None:
        if job := dispatch.due(plan):
            Score(out).withdraw()  # if a step fails, the old figure must not stay
            dispatch.run(job)

    data = DataDir(Path(os.path.abspath(corpus)))
    if not _is_ready(data, overrides):
        run(lambda: prepare_data.job(context, out / "data", whole=True, lexicon=own or lexicon))
        data = DataDir(out / "data" / "test")
    plan = decode.Plan(model, data.folder, lm)
    if words and not (lm and lexicon) and not context.config.decode.word_lm:
        plan = replace(plan, lm=None, graph=word_graph(model, inventory, lm, lexicon))
    elif lexicon or context.config.decode.word_lm:
        plan, compiling = decode.planned(context, plan, out, lexicon)
        if compiling:
            run(compiling)
    elif (graph := own_graph(model, inventory)) and word_files(plan.data):
        plan = replace(plan, graph=graph)
    run(lambda: decode.job(context, plan, out))
    run(lambda: score.job(context, data.folder, out))
    return Score(out)


def _is_ready(data: DataDir, overrides: Sequence[str]) -> bool:
    """A data directory in phones goes to `decode.sh` and `score.sh` as it is, so they agree."""
    keys = {each.partition("=")[0] for each in overrides} - {"data.scoring", "data.allow_pipes"}
    if any(key.startswith("data.") for key in keys):  # only stage 0 can follow these
        return False
    return all((data.folder / n).is_file() for n in ("wav.scp", TEXT)) and not data.text_is_in_words
