"""G: a back-off n-gram as a transducer, compiled by kaldilm."""

import io
import math
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path

import kaldifst
import kaldilm
import numpy as np
import pandas as pd

from asrdnn.hmm.ngram import NEVER, SENTENCE_END, SENTENCE_START

Entry = tuple[tuple[str, ...], float, float]  # an n-gram, its log probability and back-off weight

_LN10 = math.log(10)


def grammar(entries: Iterable[Entry], numbers: Mapping[str, int]) -> kaldifst.StdVectorFst:
    """Words are numbered from 1, and the next number labels the back-off arcs.

    N-grams with any other word are left out.
    """
    with tempfile.TemporaryDirectory() as name:
        arpa, table = Path(name, "arpa"), Path(name, "words")
        _write_plain_arpa(entries, numbers, arpa)
        symbols = ["<eps>", *range(1, len(numbers) + 1), "#0", SENTENCE_START, SENTENCE_END]
        table.write_text("".join(f"{symbol} {n}\n" for n, symbol in enumerate(symbols)))
        with _quietly():
            text = kaldilm.arpa2fst(str(arpa), disambig_symbol="#0", read_symbol_table=str(table))
    fst = kaldifst.compile(_without_idle_states(text))
    kaldifst.arcsort(fst)
    return fst


def _without_idle_states(text: str) -> str:
    """Most histories of a pruned model can only back off, so their arcs may go on at once.

    Kaldi's arpa2fst does this, and kaldilm leaves it out. The graph is then a third of the size.
    """
    columns = ["source", "target", "input", "output", "cost"]
    table = pd.read_csv(io.StringIO(text), sep="\t", names=columns, dtype=float)
    start, is_arc = table.source[0], table.input.notna()
    finals = table[~is_arc].fillna(0)  # a final state's cost stands in the second column
    *numbers, cost = table[is_arc].fillna(0).to_numpy().T
    source, target, label, word = (each.astype(int) for each in numbers)
    lines = np.bincount(table.source.astype(int))
    idle = (lines[source] == 1) & (word == 0) & (source != start)
    beyond, toll = np.arange(len(lines)), np.zeros(len(lines))
    beyond[source[idle]], toll[source[idle]] = target[idle], cost[idle]
    while (beyond[target] != target).any():
        target, cost = beyond[target], cost + toll[target]
    arcs = zip(*(each[~idle].tolist() for each in (source, target, label, word, cost)), strict=True)
    ends = zip(finals.source.astype(int), finals.target, strict=True)
    return "".join(
        [*starmap("{} {} {} {} {:.5f}\n".format, arcs), *starmap("{} {}\n".format, ends)]
    )


def _write_plain_arpa(entries: Iterable[Entry], numbers: Mapping[str, int], path: Path) -> None:
    """kaldilm ends the process at anything that it does not expect, so it reads only this."""
    marks = {SENTENCE_START: SENTENCE_START, SENTENCE_END: SENTENCE_END}
    sections = defaultdict[int, list[str]](list)
    has_start = False
    for ngram, value, backoff in entries:
        words = [numbers.get(word) or marks.get(word) for word in ngram]
        if None in words or SENTENCE_START in ngram[1:] or SENTENCE_END in ngram[:-1]:
            continue
        has_start = has_start or ngram == (SENTENCE_START,)
        if value > NEVER or ngram == (SENTENCE_START,):
            line = f"{value / _LN10:.6f} {' '.join(map(str, words))} {backoff / _LN10:.6f}\n"
            sections[len(ngram)].append(line)
    if not has_start:
        sections[1].append(f"-99 {SENTENCE_START} 0\n")
    orders = range(1, max(sections) + 1)
    with path.open("w") as stream:
        stream.write("\\data\\\n" + "".join(f"ngram {n}={len(sections[n])}\n" for n in orders))
        for order in orders:
            stream.write(f"\n\\{order}-grams:\n")
            if order == orders[-1]:  # these have no back-off weight
                stream.writelines(line.rpartition(" ")[0] + "\n" for line in sections[order])
            else:
                stream.writelines(sections[order])
        stream.write("\n\\end\\\n")


@contextmanager
def _quietly() -> Iterator[None]:
    """kaldilm logs each section that it reads, straight to the process's standard error."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
