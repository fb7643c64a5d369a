"""How far aligned phones lie from VoxAngeles's hand-corrected ones, beside MFA's.

FOLDER has a folder of recordings and TextGrids for each language, and MFA's uncorrected output in
mfa_alignments.tsv. Only words whose phones the correctors left as MFA had them are compared, and
our aligner gets those phones in a lexicon. The correctors began from MFA's times, which favours it.

In alphabetical order, the first, third, fifth ... languages are those that `multilingual` was tuned
on. The others are held out.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
from praatio import textgrid

from asrdnn import Recognizer
from asrdnn.phones import is_non_speech
from asrdnn.transcripts.transcription import Segment

HALVES = ("tuning", "held-out")
Word = list[Segment]


def _words(folder: Path, languages: list[Path]) -> Iterator[tuple[Path, Word, Word]]:
    """Each recording, with its corrected phones and MFA's."""
    table = pd.read_csv(folder / "mfa_alignments.tsv", sep="\t", na_filter=False)
    by_mfa = {
        name: [Segment(*row) for row in rows[["phone", "pstart", "pend"]].to_numpy()]
        for name, rows in table.groupby("file")
    }
    for path in (path for each in languages for path in sorted(each.glob("*.TextGrid"))):
        entries = textgrid.openTextgrid(str(path), False).tiers[1].entries  # its name varies
        truth, mfa = [Segment(e.label, e.start, e.end) for e in entries], by_mfa.get(path.stem, [])
        if [each.label for each in truth] == [each.label for each in mfa]:
            yield path.with_suffix(".flac"), truth, mfa


def _aligned(recognizer: Recognizer, audio: Path, truth: Word) -> Word:
    with tempfile.TemporaryDirectory() as folder:
        lexicon = Path(folder, "lexicon.txt")
        lexicon.write_text(f"word\t{' '.join(each.label for each in truth)}\n", "utf-8")
        found = recognizer.align(audio, "word", lexicon=lexicon)
    return [each for each in found.phones if not is_non_speech(each.label)]


def _row(pairs: list[tuple[Word, Word]]) -> dict[str, object]:
    starts = np.array([abs(a.start - b.start) for p in pairs for a, b in zip(*p, strict=True)])
    ends = np.array([abs(found[-1].end - truth[-1].end) for found, truth in pairs])
    shares = {f"within {ms} ms": f"{np.mean(1000 * starts <= ms + 1e-6):.1%}" for ms in (20, 50)}
    sizes = {"words": len(pairs), "phones": len(starts)}
    means = {"starts, ms": f"{1000 * starts.mean():.1f}"}
    return {**sizes, **means, **shares, "word ends, ms": f"{1000 * ends.mean():.1f}"}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="multilingual", show_default=True)
@click.option("--half", "halves", type=click.Choice(HALVES), multiple=True, default=HALVES)
def main(folder: Path, model: str, halves: tuple[str, ...]) -> None:
    recognizer, languages = Recognizer.load(model), sorted(filter(Path.is_dir, folder.iterdir()))
    table, unplaced = [], []
    for half in halves:
        ours, theirs = [], []
        for audio, truth, mfa in _words(folder, languages[HALVES.index(half) :: 2]):
            if len(found := _aligned(recognizer, audio, truth)) == len(truth):
                ours.append((found, truth))
                theirs.append((mfa, truth))
            else:
                unplaced.append(audio.stem)
        for name, pairs in ((model, ours), ("MFA", theirs)):
            table.append({"languages": half, "aligner": name} | _row(pairs))
    print(pd.DataFrame(table).to_markdown(index=False, disable_numparse=True))
    print(f"{len(unplaced)} words were not placed by {model}, and are left out", *unplaced)


if __name__ == "__main__":
    main()
