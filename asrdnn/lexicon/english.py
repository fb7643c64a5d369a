"""CMUdict without stress, as PocketSphinx ships it. A known form is read faster than a user's."""

from pathlib import Path

from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import without_collecting


def sphinx_file(name: str) -> Path:
    """One of the files of US English in the `pocketsphinx` package."""
    from importlib import metadata

    package = metadata.distribution("pocketsphinx")
    return Path(str(package.locate_file(f"pocketsphinx/model/en-us/{name}")))


@without_collecting()
def cmu_lexicon(within: str | None = None) -> Lexicon:
    """With `within`, only the words that are part of that text, which is quicker still."""
    entries: dict[str, list[list[str]]] = {}
    lines = sphinx_file("cmudict-en-us.dict").read_text("utf-8").splitlines()
    if within is not None:
        lines = [line for line in lines if line[: line.find(" ")].partition("(")[0] in within]
    for word, *phones in map(str.split, lines):
        if phones not in (ways := entries.setdefault(word.partition("(")[0], [])):
            ways.append(phones)
    return Lexicon(entries)
