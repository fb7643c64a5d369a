"""The phone language model: the user's own, or one estimated from a data directory's text."""

import shutil
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.errors import AsrdnnError
from asrdnn.experiment import uses
from asrdnn.filenames import ALIGNED_TEXT, CORPUS_LEXICON, DESCRIPTION, LEXICON, LM, TEXT
from asrdnn.folders.data import DataDir
from asrdnn.hmm.inventory import Inventory
from asrdnn.kaldi.tables import read_token_table
from asrdnn.lm.arpa import format_arpa, read_arpa
from asrdnn.lm.ngram import estimate_ngram, for_phones
from asrdnn.model.description import Description
from asrdnn.progress import log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job, roles


def job(context: Context, data: Path, out: Path, model: Path | None = None) -> Job:
    require({data / TEXT: "prepare_data"} | ({model / DESCRIPTION: "finetune"} if model else {}))
    folder, own = DataDir(data), context.config.decode.lm
    if own and not Path(own).is_file():
        raise AsrdnnError(f"decode.lm: no file at {own}")
    if own and Path(own) == (out / LM).resolve():
        raise AsrdnnError(f"decode.lm: this step writes {own}, so give a copy under another name")
    inputs = folder.text_files() | {CORPUS_LEXICON: folder.lexicon_file}
    inputs |= roles("model", model, (DESCRIPTION, ALIGNED_TEXT)) if model else {}
    keys = uses.keys("make_lm", context.config)
    sources = {"lm": Path(own)} if own else {}
    return Job(
        "make_lm", context, out, lambda job: _make(job, folder, model), keys, inputs, sources
    )


def _make(job: Job, data: DataDir, model: Path | None) -> None:
    inventory = Inventory.left_to_right(data.facts["phones"], data.facts["silence"])
    inventory = Description.read(model).inventory if model else inventory
    if not inventory.states:
        log.info("no language model: the states are context-dependent, so Kaldi decodes them")
        return
    settings = job.config.decode
    if settings.lm:
        lm = for_phones(
            read_arpa(Path(settings.lm)), inventory.phones, inventory.silence, settings.lm
        )
        log.info(f"a language model of order {lm.order}, from {settings.lm}")
    else:
        sentences, phones = _sentences(data, model, inventory)
        short = sum(map(len, sentences)) < settings.bigram_under
        lm = estimate_ngram(
            sentences, phones, min(settings.lm_order, 2) if short else settings.lm_order
        )
    write_text(job.out / LM, format_arpa(lm))
    if data.has_words:
        shutil.copyfile(data.lexicon_file, job.out / LEXICON)


def _sentences(
    data: DataDir, model: Path | None, inventory: Inventory
) -> tuple[list[list[str]], list[str]]:
    """The text to count, and the phones that the language model must have."""
    phones, silence = inventory.phones, inventory.silence
    spoken = {phone for sentence in data.text.values() for phone in sentence}
    same = set(data.facts["phones"]) == set(phones)
    if model and (model / ALIGNED_TEXT).exists() and not same:
        log.info("the model's phones are not the corpus's, so the n-gram comes from its alignments")
        return list(read_token_table(model / ALIGNED_TEXT).values()), phones
    if lacking := sorted(spoken - set(phones)):
        raise AsrdnnError(
            f"{data.folder / TEXT} has phones that the model lacks: {' '.join(lacking[:10])}"
        )
    if data.marks_silence:
        return list(data.text.values()), phones
    # Where the transcripts leave most silences out, the language model must not count them.
    sentences = [[phone for phone in each if phone != silence] for each in data.text.values()]
    return sentences, [phone for phone in phones if phone != silence]
