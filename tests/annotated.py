"""Small corpora written file by file, and stage 0 on them alone."""

import zlib
from pathlib import Path

import numpy as np
import soundfile

from asrdnn.corpus.detection import check_listing, list_corpus
from asrdnn.corpus.sets import write_corpus
from asrdnn.experiment.config import load_config, parse_overrides
from asrdnn.kaldi.tables import read_table

LEXICON = "she sh iy\nhad hh ae d\nshed sh eh d\nhe hh iy\n"
AUDIO = 3.0  # as a file's content: that many seconds of a noise that no other file has


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, float):
            random = np.random.default_rng(zlib.crc32(name.encode()))
            content = random.normal(0, 0.1, round(16000 * content))
        if isinstance(content, np.ndarray):
            soundfile.write(path, content, 16000)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def recordings(texts, suffix="txt", seconds=AUDIO):
    """The files for a mapping from each recording's name to its transcript."""
    audio = {f"{name}.wav": seconds for name in texts}
    return audio | {f"{name}.{suffix}": text for name, text in texts.items()}


def three_sets(*training, suffix="txt", seconds=AUDIO):
    """Ann says these. Bob and Cy say the first, for dev and for test."""
    texts = {f"train/ann/u{number}": text for number, text in enumerate(training)}
    others = {"dev/bob/u": training[0], "test/cy/u": training[0]}
    return recordings(texts | others, suffix, seconds)


def textgrid(tiers, seconds=AUDIO, start=0):
    """Praat's long form, from the labelled `(start, end, text)` of each tier."""
    span = [f"xmin = {start}", f"xmax = {seconds}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, labelled) in enumerate(tiers.items(), 1):
        edges = sorted({start, seconds, *(time for each in labelled for time in each[:2])})
        texts = {first: text.replace('"', '""') for first, _, text in labelled}
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', *span]
        lines.append(f"intervals: size = {len(edges) - 1}")
        for index, first in enumerate(edges[:-1], 1):
            lines += [f"intervals [{index}]:", f"xmin = {first}", f"xmax = {edges[index]}"]
            lines.append(f'text = "{texts.get(first, "")}"')
    return "\n".join(lines) + "\n"


class Prepared:
    """What stage 0 writes for the corpus in `root`."""

    def __init__(self, root: Path, *overrides: str, **options) -> None:
        settings = load_config("small", parse_overrides(overrides)).data
        work = root.with_name(f"{root.name}-work")
        self.folder = work / f"data{len(list(work.glob('data*')))}"
        out = self.folder.with_name(f".{self.folder.name}")
        work.mkdir(exist_ok=True)
        listing = list_corpus(root, settings)
        if not options.get("whole"):
            check_listing(listing, settings, work)
        write_corpus(listing, settings, out, self.folder, work, **options)
        out.rename(self.folder)

    @property
    def sets(self):
        return sorted(path.parent.name for path in self.folder.glob("*/wav.scp"))

    def read(self, name):
        path = self.folder / name
        return path.read_text("utf-8") if path.exists() else ""

    def table(self, subset, name="text"):
        return read_table(self.folder / subset / name)

    def said(self, subset="train"):
        return list(self.table(subset).values())

    def speakers(self, subset):
        return list(self.table(subset, "spk2utt"))

    def spans(self, subset="train"):
        """Each utterance's start, end and any channel."""
        rows = self.table(subset, "segments").values()
        return [tuple(map(float, row.split()[1:])) for row in rows]

    def times(self, subset="train"):
        rows = map(str.split, self.read(f"{subset}/phones.ctm").splitlines())
        return [(round(float(a), 3), round(float(a) + float(b), 3), p) for *_, a, b, p in rows]
