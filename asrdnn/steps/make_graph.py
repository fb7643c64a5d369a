"""The graph that words are decoded with: a model's states, a lexicon and a word n-gram."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import DESCRIPTION, GRAPH, WORD_LM
from asrdnn.folders.data import DataDir, spoken_words
from asrdnn.model.description import Description
from asrdnn.model.graph_sources import GraphLexicon, write_graph
from asrdnn.progress import shown
from asrdnn.runner.context import Context, require
from asrdnn.runner.dispatch import forced
from asrdnn.runner.job import Job
from asrdnn.settings import AUTO
from asrdnn.steps import make_word_lm


def job(
    context: Context,
    model: Path,
    out: Path,
    lm: Path | None = None,
    lexicon: Path | None = None,
    data: Path | None = None,
) -> Job:
    """`lm` and `lexicon` take the place of the settings. `data` is the text for `auto`."""
    require({model / DESCRIPTION: "finetune"})
    settings = context.config.decode
    given = {"decode.word_lm": lm, "decode.lexicon": lexicon}
    keys = [key for key in uses.keys("make_graph", context.config) if not given.get(key)]
    lexicon = lexicon or _file("decode.lexicon", settings.lexicon)
    if not lm and settings.word_lm != AUTO:
        lm = _file("decode.word_lm", settings.word_lm)
    if lm:
        texts = {"lm": lm}
    elif settings.word_lm and data:
        texts = make_word_lm.files_of(data)
    else:
        raise AsrdnnError(
            "decode.word_lm=auto needs the training data: give it to make_graph.sh with --data"
            if settings.word_lm
            else "words need a language model over words: give an ARPA file with --lm"
        )
    said = GraphLexicon.of(model, Description.read(model).inventory, lexicon)

    def write(job: Job) -> None:
        if data and not lm:
            sentences = spoken_words(DataDir(data)).values()
            make_word_lm.estimate(sentences, make_word_lm.ORDER, data, job.out)
        name = str(shown(lm)) if lm else "the training text"
        write_graph(job.out, lm or job.out / WORD_LM, said, name, _graphs_near(model, out))

    inputs = texts | said.files()
    planned = Job("make_graph", context, out, write, keys, inputs, options=said.settings())
    # Earlier releases read no lexicon beside a named one, and their graphs stay current.
    if said.named and said.own and (forced() or not planned.is_current()):
        return replace(planned, inputs=inputs | {"the model's lexicon": said.own})
    return planned


def _graphs_near(model: Path, out: Path) -> Iterator[Path]:
    """Other experiments and sets often have the same graph. It serves if today's code made it."""
    for folder in (*model.parent.glob(f"*/{GRAPH}"), *out.parent.parent.glob(f"*/{GRAPH}")):
        if (record := load_record(record_path(folder, "make_graph"))) and record.code.is_todays():
            yield folder


def _file(key: str, value: str | None) -> Path | None:
    if value and not Path(value).is_file():
        raise AsrdnnError(f"{key}: no file at {value}")
    return Path(value) if value else None
