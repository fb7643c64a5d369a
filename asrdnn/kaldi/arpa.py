"""Bigrams in the ARPA format."""

import math
import re
from pathlib import Path

from asrdnn.errors import AsrdnnError
from asrdnn.hmm.ngram import SENTENCE_END, Bigram
from asrdnn.textfiles import finite, numbered_lines

_LN10 = math.log(10)


def format_arpa(model: Bigram) -> str:
    lines = ["\\data\\", f"ngram 1={len(model.unigrams)}", f"ngram 2={len(model.bigrams)}"]
    lines += ["", "\\1-grams:"]
    for phone, value in sorted(model.unigrams.items()):
        lines.append(f"{value / _LN10:.6f}\t{phone}\t{model.backoffs.get(phone, 0) / _LN10:.6f}")
    lines += ["", "\\2-grams:"]
    lines += [f"{value / _LN10:.6f}\t{a} {b}" for (a, b), value in sorted(model.bigrams.items())]
    return "\n".join([*lines, "", "\\end\\", ""])


def read_arpa(path: Path) -> Bigram:
    """The header's counts are not checked: Kaldi's own recipes leave them wrong."""
    model, order = Bigram({}, {}, {}), 0
    for number, line in numbered_lines(path):
        if line == "\\end\\" and SENTENCE_END in model:
            return model
        try:
            if section := re.fullmatch(r"\\([0-9]+)-grams:", line):
                order = int(section[1])
            elif order == 1:
                value, phone, *backoff = line.split()
                model.unigrams[phone] = finite(value) * _LN10
                model.backoffs[phone] = finite("".join(backoff) or "0") * _LN10
            elif order:
                value, history, phone = line.split()
                model.bigrams[history, phone] = finite(value) * _LN10
        except ValueError as error:
            raise AsrdnnError(f"{path}, line {number}: not a line of an ARPA bigram") from error
    raise AsrdnnError(f"{path}: not a whole ARPA model, with {SENTENCE_END} and \\end\\")
