"""How many wrong transcripts stage 3 leaves out, and how many sound ones.

DATA and FEATS are the folders of a training set whose transcripts are sound. A copy of DATA is
spoiled in each of three ways, and aligned by steps/align.sh.
"""

import random
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from asrdnn.filenames import FIT, TEXT, WORDS
from asrdnn.kaldi.tables import format_table, read_table
from asrdnn.layout import recipe_root
from benchmarks.timing import run

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def swapped(by_length: Sequence[str], chance: random.Random) -> dict[str, str]:
    """A tenth, in pairs of about one length, so that the length gives none away."""
    pairs = list(zip(by_length[::2], by_length[1::2], strict=False))
    chosen = chance.sample(pairs, round(len(pairs) / 10))
    return dict(chosen) | {b: a for a, b in chosen}


def shifted(keys: Sequence[str]) -> dict[str, str]:
    """As if a line were lost from the middle of the list of transcripts."""
    half = keys[len(keys) // 2 :]
    return dict(zip(half, [*half[1:], half[0]], strict=True))


def remarks_on(data: Path, feats: Path, texts_from: dict[str, str]) -> dict[str, str]:
    """The lines of the utterances that are left out."""
    with tempfile.TemporaryDirectory() as name:
        copy = shutil.copytree(data.parent, Path(name, "data"), ignore=lambda *_: ["records"])
        for path in filter(Path.exists, (copy / data.name / TEXT, copy / data.name / WORDS)):
            table = read_table(path)
            text = format_table({key: table[texts_from.get(key, key)] for key in table})
            path.write_text(text, "utf-8")
        run(Path(name), recipe_root() / "steps" / "align.sh", copy / data.name, feats, "ali")
        lines = read_table(Path(name, "ali", FIT))
    return {key: line for key, line in lines.items() if "left out" in line}


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.argument("feats", type=FOLDER)
@click.option("--seed", default=1)
def main(data: Path, feats: Path, seed: int) -> None:
    frames = {key: int(count) for key, count in read_table(feats / "utt2num_frames").items()}
    ways = {
        "a tenth swapped": swapped(sorted(frames, key=frames.__getitem__), random.Random(seed)),
        "half from the next file": shifted(sorted(frames)),
        "as they are": {},
    }
    rows = []
    for way, wrong in ways.items():
        named = remarks_on(data, feats, wrong)
        rows.append(
            {
                "transcripts": way,
                "wrong ones left out": f"{len(named.keys() & wrong)} of {len(wrong)}",
                "sound ones left out": f"{len(named.keys() - wrong)} of {len(frames) - len(wrong)}",
                "traced to a neighbour": sum("transcript of" in each for each in named.values()),
            }
        )
    print(pd.DataFrame(rows).to_markdown(index=False))


if __name__ == "__main__":
    main()
