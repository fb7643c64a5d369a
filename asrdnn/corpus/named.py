"""The corpora that have a name and no path: where they are, and getting them on first use."""

import os
import shutil
from pathlib import Path

from asrdnn.progress import log

DEMO = "demo"
_LICENCES = {
    "timit-sample": (
        "The TIMIT sample is copyright 1993 Linguistic Data Consortium, under the Creative Commons "
        "Attribution, Non-Commercial, ShareAlike licence."
    ),
    "mini-librispeech": "LibriSpeech is copyright 2014 Vassil Panayotov, under CC BY 4.0.",
}
NAMED_CORPORA = (DEMO, *_LICENCES)


def caveat(corpus: str) -> str:
    """What must stand beside every PER of this corpus."""
    return " (synthetic speech)" if corpus == DEMO else ""


def shown_name(corpus: str) -> str:
    return Path(corpus).name + caveat(corpus)


def corpus_folder(corpus: str, work: Path) -> Path:
    if corpus not in NAMED_CORPORA:
        return Path(corpus)
    if corpus == "timit-sample":
        for folder in [
            *os.environ.get("NLTK_DATA", "").split(os.pathsep),
            os.path.expanduser("~/nltk_data"),
        ]:
            if folder and Path(folder, "corpora", "timit").is_dir():
                return Path(folder, "corpora", "timit").resolve()
    return work / "corpora" / corpus


def obtain_corpus(corpus: str, work: Path) -> None:
    """Synthesise or download a named corpus, unless it is there."""
    folder = corpus_folder(corpus, work)
    if corpus in _LICENCES:
        log.info(_LICENCES[corpus])
    if folder.is_dir() or corpus not in NAMED_CORPORA:
        return
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{corpus}.lock")):
        if folder.is_dir():
            return
        partial = folder.with_name(f".{corpus}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            if corpus == DEMO:
                from asrdnn.corpus.demo import synthesise_corpus

                synthesise_corpus(partial)
            else:
                from asrdnn.corpus.download import DOWNLOADS, download

                for item in DOWNLOADS[corpus]:
                    download(item, work / "corpora" / "downloads", partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
