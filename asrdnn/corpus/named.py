"""The corpora that have a name and no path: where they are, and getting them on first use."""

import os
import shutil
import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from asrdnn.errors import AsrdnnError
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


class Download(NamedTuple):
    url: str
    checksum: str
    unpacked_name: str | None = None  # for a plain file, which is copied under this name


_GITHUB = "https://raw.githubusercontent.com"
_OPENSLR = "https://www.openslr.org/resources/31"
DOWNLOADS = {
    "timit-sample": [
        Download(
            f"{_GITHUB}/nltk/nltk_data/gh-pages/packages/corpora/timit.zip",
            "sha256:666c6650fb054001e2e1d9aa9b1889fc46629a0081ced7049686c2a598326668",
        )
    ],
    "mini-librispeech": [
        Download(f"{_OPENSLR}/train-clean-5.tar.gz", "md5:5df7d4e78065366204ca6845bb08f490"),
        Download(f"{_OPENSLR}/dev-clean-2.tar.gz", "md5:6d7ab67ac6a1d2c993d050e16d61080d"),
        Download(
            f"{_GITHUB}/cmusphinx/cmudict/0f8072f814306c5ee4fbf992ed853601b12c01f9/cmudict.dict",
            "sha256:81917843c7f44ce2b094ac63873c2c7a4cf802040792c455ba3ca406891c3d22",
            "lexicon.txt",
        ),
    ],
}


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
                for item in DOWNLOADS[corpus]:
                    _download(item, work / "corpora" / "downloads", partial)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _download(item: Download, store: Path, target: Path) -> None:
    """Fetch `item` into `store`, unless a good copy is there, and unpack it into `target`."""
    import pooch  # slow to import

    path = store / item.url.rpartition("/")[2]
    log.info(f"getting {item.url}")
    pooch.get_logger().disabled = True
    try:
        pooch.retrieve(item.url, item.checksum, path.name, store, progressbar=os.isatty(2))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise AsrdnnError(
            f"could not download {item.url} ({cause}).\n"
            f"Get it by hand ({item.checksum}), save it as {path} and run again."
        ) from error
    try:
        if item.unpacked_name:
            shutil.copyfile(path, target / item.unpacked_name)
        elif path.suffix == ".zip":
            shutil.unpack_archive(path, target)  # passes over names that lead outside
        else:
            shutil.unpack_archive(path, target, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise AsrdnnError(f"{path}: cannot be unpacked safely: {error}") from error
