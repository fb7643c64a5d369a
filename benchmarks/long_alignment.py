"""Aligning long recordings near their anchors, beside the exact search, on one core.

DATA, FEATS and ALI are the folders of a training set that a flat start has aligned. Its utterances
are joined, and a word is right if it starts within five frames of where it did in its utterance.
"""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

from asrdnn.alignment.flat_start import word_frames
from asrdnn.alignment.forced import align
from asrdnn.arrays import Floats, Ints
from asrdnn.filenames import MIXTURES
from asrdnn.folders.alignment_folder import read_inventory
from asrdnn.folders.data import DataDir
from asrdnn.folders.feature_set import FeatureSet
from asrdnn.hmm.gmm import Mixtures
from asrdnn.phones import SpokenText
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import viterbi
from benchmarks.transcript_fit import FOLDER

Search = Callable[[SpokenText, Floats], Ints]  # gives each word's first frame


def measure(
    search: Search, texts: Sequence[SpokenText], scores: Floats, truth: Floats
) -> list[str]:
    """`truth` is NaN for the words that were never said."""
    words, started = [word for text in texts for word in text], time.process_time()
    errors = abs(search(words, scores) - truth)[~np.isnan(truth)]
    seconds = time.process_time() - started
    tracemalloc.start()
    search(words, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{seconds:.1f}", f"{peak / 1e6:.0f}", f"{(errors <= 5).mean():.1%}"]


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.argument("feats", type=FOLDER)
@click.argument("ali", type=FOLDER)
def main(data: Path, feats: Path, ali: Path) -> None:
    features, inventory = FeatureSet.open(feats), read_inventory(ali)
    mixtures, framing = Mixtures.load(ali / MIXTURES), features.facts.framing
    cepstra = features.cepstra()
    texts = list(map(DataDir(data).transcripts(False).__getitem__, features.keys))
    offsets = np.cumsum([0, *features.lengths])

    def anchored(words: SpokenText, scores: Floats) -> Ints:
        found = align(inventory, words, scores, True, framing)
        assert found
        return word_frames(found.labels, found.tokens, len(words))[0]

    def exact(words: SpokenText, scores: Floats) -> Ints:
        graph, tokens = alignment_graph(inventory, words)
        path = viterbi(graph, scores)
        assert path
        return word_frames(path.labels, tokens, len(words))[0]

    def row(search: Search, minutes: int, fault: str, changed: Sequence[SpokenText]) -> list[str]:
        count = int(np.searchsorted(offsets, minutes * 60 * framing.rate))
        scores = [mixtures.log_likelihoods(cepstra(key)) for key in features.keys[:count]]
        truth = [
            offsets[n] + anchored(text, own) if text is texts[n] else np.full(len(text), np.nan)
            for n, (text, own) in enumerate(zip(changed[:count], scores, strict=True))
        ]
        figures = measure(search, changed[:count], np.vstack(scores), np.concatenate(truth))
        return [search.__name__, str(minutes), fault, *figures]

    middles: list[list[SpokenText]] = [[[]] * 10, texts[-10:]]
    missing, wrong = ([*texts[:20], *middle, *texts[30:]] for middle in middles)
    whole = partial(row, fault="whole", changed=texts)
    rows = [whole(exact, 15), whole(anchored, 15), whole(anchored, 30), whole(anchored, 60)]
    for fault, changed in (("ten utterances missing", missing), ("ten replaced", wrong)):
        rows += [row(search, 15, fault, changed) for search in (exact, anchored)]
    columns = ["search", "minutes", "transcript", "processor seconds", "peak MB", "words right"]
    print(pd.DataFrame(rows, columns=columns).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
