"""Checked downloads of public corpora."""

import os
import shutil
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pooch

from asrdnn.errors import AsrdnnError
from asrdnn.progress import log


@dataclass(frozen=True)
class Download:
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


def download(item: Download, store: Path, target: Path) -> None:
    """Fetch `item` into `store`, unless a good copy is there, and unpack it into `target`."""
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
