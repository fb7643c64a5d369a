"""CMUdict without stress, as PocketSphinx ships it. A known form is read faster than a user's."""

from asrdnn.lexicon.entries import Lexicon
from asrdnn.lexicon.files import without_collecting
from asrdnn.lm.sphinx import sphinx_file
from asrdnn.phones import is_arpabet, spellings

_COMMON = ("which", "would", "their", "there", "were", "been", "they", "that", "with", "have")
_SHARED = 0.25  # of a lexicon's words; a large English one has many that CMUdict lacks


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


@without_collecting()
def completed(lexicon: Lexicon) -> Lexicon:
    """With CMUdict's other words, if it says most of its own as CMUdict does."""
    if 2 * sum(is_arpabet([phone]) for phone in lexicon.phones) <= len(lexicon.phones):
        return lexicon
    cmudict = cmu_lexicon()
    whole = cmudict.entries
    same = sum(
        [*map(str.upper, ways[0])] in whole.get(word, ()) for word, ways in lexicon.entries.items()
    )
    if 2 * same <= len(lexicon.entries):
        return lexicon
    spelling = spellings(cmudict.phones, lexicon.phones)
    others = {
        word: [[*map(spelling.get, way, way)] for way in ways]
        for word, ways in whole.items()
        if not lexicon.find(word)
    }
    return Lexicon(others | lexicon.entries, lexicon.costs)


def if_english(lexicon: Lexicon) -> Lexicon | None:
    """The lexicon, `completed` if that may be, or None. Other languages borrow its words too."""
    if (whole := completed(lexicon)) is not lexicon:
        return whole
    if 2 * len(lexicon.unknown(_COMMON)) >= len(_COMMON):
        return None
    shared = lexicon.entries.keys() & cmu_lexicon().entries.keys()
    return lexicon if len(shared) > _SHARED * len(lexicon.entries) else None
