"""Phone n-grams in the ARPA format."""

import math
import re
from collections import Counter
from itertools import dropwhile
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ngram import MAX_ORDER, NEVER, SENTENCE_END, SENTENCE_START, NGram, Phones
from asrdnn.textfiles import numbered_lines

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
    orders, counts = range(1, lm.order + 1), Counter(map(len, lm.ngrams))
    lines = ["\\data\\", *(f"ngram {order}={counts[order]}" for order in orders)]
    for order in orders:
        lines += ["", f"\\{order}-grams:"]
        for ngram in sorted(each for each in lm.ngrams if len(each) == order):
            backoff = f"\t{lm.backoffs.get(ngram, 0) / _LN10:.6f}" if order < lm.order else ""
            lines.append(f"{lm.ngrams[ngram] / _LN10:.6f}\t{' '.join(ngram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


def read_arpa(path: Path) -> NGram:
    """The header's counts are not checked: Kaldi's own recipes leave them wrong."""
    ngrams, backoffs, order = dict[Phones, float](), dict[Phones, float](), 0
    lines = numbered_lines(path)
    for _, line in lines:  # any text may stand before the data
        if line in ("iARPA", "qARPA"):
            raise AsrdnnError(f"{path}: IRSTLM's own format; convert it with compile-lm --text=yes")
        if line == "\\data\\":
            break
    else:
        raise AsrdnnError(f"{path}: not an ARPA file, since no line of it is \\data\\")
    for number, line in dropwhile(lambda each: each[1].startswith("ngram"), lines):
        where = f"{path}, line {number}"
        if line == "\\end\\":
            if (SENTENCE_END,) not in ngrams:
                raise AsrdnnError(
                    f"{path}: {SENTENCE_END} is not among the 1-grams; estimate the model with "
                    "sentence marks"
                )
            return NGram(ngrams, backoffs)
        if section := re.fullmatch(r"\\([0-9]{1,3})-grams:", line):
            order = int(section[1])
            continue
        if order > MAX_ORDER:
            raise AsrdnnError(
                f"{where}: a {order}-gram, past the limit of order {MAX_ORDER}; "
                "estimate the model again with a lower order"
            )
        ngram, value, backoff = _entry(line, order, where)
        ngrams[ngram] = value
        if backoff:
            backoffs[ngram] = backoff
        if order == 1 and len(ngrams) > MAX_SYMBOLS:
            raise AsrdnnError(
                f"{path} is over words, with more than {MAX_SYMBOLS:,} symbols; "
                "give an ARPA file over phones"
            )
    raise AsrdnnError(f"{path}: cut off before \\end\\; copy or write it again")


def _entry(line: str, order: int, where: str) -> tuple[Phones, float, float]:
    fields = line.split()
    try:
        value, backoff = (float(each) for each in [fields[0], *(fields[order + 1 :] or ["0"])])
        if not (0 < order < len(fields) and value < _ROUNDING and backoff < 100):
            raise ValueError
    except ValueError as error:
        expected = f"a log probability, then a {order}-gram, and perhaps a back-off weight"
        raise AsrdnnError(f"{where}: expected " + (expected if order else "\\1-grams:")) from error
    ngram = tuple(_MARKS.get(symbol, symbol) for symbol in fields[1 : order + 1])
    return ngram, max(value * _LN10, NEVER), max(backoff * _LN10, NEVER)
