"""`asrdnn align english` on a folder of TIMIT's sentences, beside PocketSphinx.

Each is a whole process on one thread, and writes the times of words and phones.
"""

import resource
import sys
import tempfile
from pathlib import Path

import click
import soundfile

from benchmarks.timing import Contender, race, run

POCKETSPHINX = """
import pathlib, wave
from pocketsphinx import Decoder

decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")

def hear(audio):
    decoder.start_utt()
    decoder.process_raw(audio, full_utt=True)
    decoder.end_utt()

for path in sorted(pathlib.Path("in").glob("*.wav")):
    audio, words = wave.open(str(path)).readframes(-1), path.with_suffix(".txt").read_text().split()
    decoder.set_align_text(" ".join(filter(decoder.lookup_word, words)))
    hear(audio)
    if decoder.hyp():
        decoder.set_alignment()  # the phones take a second pass
        hear(audio)
        rows = [(w.name, p.name, p.start, p.duration) for w in decoder.get_alignment() for p in w]
        pathlib.Path(path.stem).write_text(repr(rows))
"""


@click.command(help=__doc__)
@click.argument("timit", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rounds", default=3)
def main(timit: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "in")).mkdir()
        seconds = 0.0
        for number, file in enumerate(sorted(timit.rglob("[sS][iIxX]*.[wW][rR][dD]"))):
            samples, rate = soundfile.read(next(file.parent.glob(f"{file.stem}.[wW][aA][vV]")))
            soundfile.write(folder / f"{number}.wav", samples, rate)
            (folder / f"{number}.txt").write_text(" ".join(file.read_text().split()[2::3]))
            seconds += len(samples) / rate

        def by_processor_time(*arguments: str) -> Contender:
            def contender() -> float:
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                run(folder.parent, sys.executable, *arguments)
                return seconds / float(
                    sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
                )

            return contender

        ours = by_processor_time("-m", "asrdnn", "align", "english", "in", "--out", "out")
        peer = by_processor_time("-c", POCKETSPHINX)
        race("x real time", {"asrdnn": ours, "PocketSphinx": peer}, rounds)


if __name__ == "__main__":
    main()
