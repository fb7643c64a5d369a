"""N-grams in the ARPA format."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.lm.ngram import MAX_ORDER, NEVER, Entry, NGram, Phones
from asrdnn.phones import SENTENCE_END, SENTENCE_START
from asrdnn.textfiles import numbered_lines, streamed_lines

MAX_SYMBOLS = 10_000
_LN10 = math.log(10)
_ROUNDING = 0.01  # IRSTLM writes log probabilities slightly above zero
_MARKS = {
    "<S>": SENTENCE_START,
    "</S>": SENTENCE_END,
    "!ENTER": SENTENCE_START,  # HTK's
    "!EXIT": SENTENCE_END,
}


def format_arpa(lm: NGram) -> str:
    return format_entries(sorted(lm.entries()))


def format_entries(entries: Iterable[Entry], decimals: int = 6) -> str:
    """The reverse of `arpa_entries`."""
    sections = defaultdict[int, list[str]](list)
    for ngram, value, backoff in entries:
        line = f"{value / _LN10:.{decimals}f}\t{' '.join(ngram)}\t{backoff / _LN10:.{decimals}f}"
        sections[len(ngram)].append(line)
    orders = range(1, max(sections) + 1)
    # The longest n-grams are no histories, so they have no back-off weight.
    sections[orders[-1]] = [line.rpartition("\t")[0] for line in sections[orders[-1]]]
    lines = ["\\data\\", *(f"ngram {order}={len(sections[order])}" for order in orders)]
    for order in orders:
        lines += ["", f"\\{order}-grams:", *sections[order]]
    return "\n".join([*lines, "", "\\end\\", ""])


def read_arpa(path: Path) -> NGram:
    """A model over phones."""
    ngrams, backoffs = dict[Phones, float](), dict[Phones, float]()
    for ngram, value, backoff in arpa_entries(path, MAX_ORDER):
        ngrams[ngram] = value
        if backoff:
            backoffs[ngram] = backoff
        if len(ngram) == 1 and len(ngrams) > MAX_SYMBOLS:
            raise AsrdnnError(
                f"{path} is over words, with more than {MAX_SYMBOLS:,} symbols; "
                "give an ARPA file over phones, or add a lexicon to decode words"
            )
    return NGram(ngrams, backoffs)


def arpa_entries(
    path: Path, max_order: float = math.inf, any_size: bool = False
) -> Iterator[Entry]:
    """Each n-gram with its log probability and back-off weight, as natural logarithms.

    The header's counts are not checked: Kaldi's own recipes leave them wrong.
    """
    order, has_end, lines = 0, False, (streamed_lines if any_size else numbered_lines)(path)
    for _, line in lines:  # any text may stand before the data
        if line in ("iARPA", "qARPA"):
            raise AsrdnnError(f"{path}: IRSTLM's own format; convert it with compile-lm --text=yes")
        if line == "\\data\\":
            break
    else:
        raise AsrdnnError(f"{path}: not an ARPA file, since no line of it is \\data\\")
    for number, line in dropwhile(lambda each: each[1].startswith("ngram"), lines):
        if line == "\\end\\":
            if not has_end:
                raise AsrdnnError(
                    f"{path}: {SENTENCE_END} is not among the 1-grams; estimate the model with "
                    "sentence marks"
                )
            return
        if line[0] == "\\" and (section := re.fullmatch(r"\\([0-9]{1,3})-grams:", line)):
            order = int(section[1])
            continue
        if order > max_order:
            raise AsrdnnError(
                f"{path}, line {number}: a {order}-gram, past the limit of order {max_order}; "
                "estimate the model again with a lower order"
            )
        entry = _entry(line, order, path, number)
        has_end = has_end or entry[0] == (SENTENCE_END,)
        yield entry
    raise AsrdnnError(f"{path}: cut off before \\end\\; copy or write it again")


def _entry(line: str, order: int, path: Path, number: int) -> Entry:
    fields = line.split()
    if not line.isascii() and len(parted := re.split("[ \t]+", line)) > order:
        fields = parted  # a word from the web may hold a no-break space
    try:
        value, backoff = map(float, [fields[0], *(fields[order + 1 :] or ["0"])])
        if not (0 < order < len(fields) and value < _ROUNDING and backoff < 100):
            raise ValueError
    except ValueError as error:
        expected = f"a log probability, then a {order}-gram, and perhaps a back-off weight"
        raise AsrdnnError(
            f"{path}, line {number}: expected " + (expected if order else "\\1-grams:")
        ) from error
    symbols = fields[1 : order + 1]
    ngram = tuple(map(_MARKS.get, symbols, symbols))
    return ngram, max(value * _LN10, NEVER), max(backoff * _LN10, NEVER)
