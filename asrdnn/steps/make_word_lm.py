"""A word n-gram from a text, or from the words of a data directory."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from asrdnn.atomic import write_text
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import TEXT, WORD_LM
from asrdnn.folders.data import DataDir, spoken_words, word_files
from asrdnn.lexicon.text import plain_words
from asrdnn.lm.arpa import format_arpa
from asrdnn.lm.kneser_ney import kneser_ney
from asrdnn.progress import counted, log
from asrdnn.runner.context import Context, require
from asrdnn.runner.job import Job
from asrdnn.textfiles import numbered_lines

ORDER = 3


def job(context: Context, text: Path, out: Path, order: int = ORDER) -> Job:
    def write(job: Job) -> None:
        if text.is_dir():
            estimate(spoken_words(DataDir(text)).values(), order, text, job.out)
        else:
            estimate((plain_words(line) for _, line in numbered_lines(text)), order, text, job.out)

    inputs = files_of(text) if text.is_dir() else {"text": text}
    return Job("make_word_lm", context, out, write, inputs=inputs, options={"order": order})


def files_of(data: Path) -> dict[str, Path]:
    require({data / TEXT: "prepare_data"})
    if not (files := word_files(DataDir(data))):
        raise AsrdnnError(
            f"{data} has no words to estimate a language model from, since its transcripts are "
            "in phones. Give an ARPA file, or make one from a text with make_word_lm.sh"
        )
    return files


def estimate(sentences: Iterable[Sequence[str]], order: int, source: Path, out: Path) -> None:
    if not (spoken := list(filter(None, sentences))):
        raise AsrdnnError(f"{source} has no words: give a text with one sentence on each line")
    write_text(out / WORD_LM, format_arpa(kneser_ney(spoken, order)))
    sizes = counted(len(spoken), "sentence"), counted(sum(map(len, spoken)), "word")
    log.info(f"a word language model of order {order}, from {' and '.join(sizes)}")
