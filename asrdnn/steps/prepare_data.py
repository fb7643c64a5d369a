"""From a corpus of any kind to a data directory for each of its sets."""

import os
from dataclasses import replace
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.corpus.named import DEMO, corpus_folder, obtain_corpus
from asrdnn.corpus.sets import write_corpus
from asrdnn.experiment import uses
from asrdnn.experiment.corpus_survey import corpus_listing, corpus_survey, untouched_since
from asrdnn.filenames import ANY_LANGUAGE, CAVEATS, CMUDICT_MARKER, TEXT
from asrdnn.layout import recipe_root
from asrdnn.model.description import find_model
from asrdnn.runner.context import Context
from asrdnn.runner.job import Job
from asrdnn.settings.portable import portable

SYNTHETIC = "synthetic speech: this says nothing about real speech"
_LEXICON_ROLE = "the model's lexicon"


def job(context: Context, out: Path, whole: bool = False, lexicon: Path | None = None) -> Job:
    """With `whole`, every utterance goes into one set, `test`.

    `lexicon` is for a corpus that has words and no lexicon of its own.
    """
    config, work = context.config, context.work_directory(out)
    downloads = work if work != out else Path.cwd()
    if not corpus_folder(config.corpus, downloads).is_dir():
        obtain_corpus(config.corpus, downloads)
    corpus = (config.corpus, config.data, downloads)
    for key in uses.ready_model_keys(config):
        if not ((model := find_model(config.flat()[key])) / ANY_LANGUAGE).exists():
            lexicon = lexicon or model / CMUDICT_MARKER

    def write(job: Job) -> None:

        write_corpus(corpus_listing(*corpus), config.data, job.out, out, work, whole, lexicon)
        if config.corpus == DEMO:
            add_caveat(job.out, SYNTHETIC)

    inputs = {_LEXICON_ROLE: lexicon} if lexicon else {}
    keys, options = uses.keys("prepare_data", config), {"whole": True} if whole else {}
    planned = Job("prepare_data", context, out, write, keys, inputs, options=options)
    if record := untouched_since(out, *corpus):
        known = {role: file.path for role, file in record.inputs.items() if role != _LEXICON_ROLE}
        root = f"{corpus_folder(config.corpus, downloads)}{os.sep}"
        outside = (file for file in record.inputs.values() if not file.path.startswith(root))
        if not any(file.changed() for file in outside):
            return replace(planned, sources=known, survey=record.survey)
    listing = corpus_listing(*corpus)
    # A further set may lack a file outside the corpus, whose coming no survey would see.
    further = listing.further.values()
    complete = all(not own.problems and all(map(Path.exists, own.files())) for own in further)
    return replace(
        planned,
        sources={_role(path, work): path for path in listing.files()},
        faulty=bool(listing.problems),
        survey=corpus_survey(*corpus) if complete else None,
    )


def _role(path: Path, work: Path) -> str:
    recipes = recipe_root() / "recipes"
    if path.is_relative_to(recipes):
        return f"<recipes>/{path.relative_to(recipes)}"
    return portable(path, work)


def add_caveat(data: Path, line: str) -> None:
    """To every set in `data`."""
    for path in (table.with_name(CAVEATS) for table in data.glob(f"*/{TEXT}")):
        write_text(path, (path.read_text("utf-8") if path.exists() else "") + f"{line}\n")
