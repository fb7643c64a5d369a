"""Stage 1's step beside Kaldi's programs, start-up included, on an experiment's training audio.

The audio must be 16 kHz RIFF WAV, which is all that Kaldi reads.
"""

import os
import sys
import tempfile
from pathlib import Path

import click

from asrdnn.experiment.config import save_config
from asrdnn.experiment.directory import Experiment
from asrdnn.kaldi.tables import read_table
from asrdnn.layout import recipe_root
from benchmarks.timing import has_kaldi, race, run, timed

KALDI = """for list in part.*; do
  compute-fbank-feats --num-mel-bins=40 --window-type=hamming --dither=0 "scp:$list" ark:- |
    add-deltas ark:- "ark,scp:ark.$list,scp.$list" & jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done"""


@click.command(help=__doc__)
@click.argument("folder", metavar="EXP", type=click.Path(path_type=Path))
@click.option("--nj", default=2)
@click.option("--rounds", default=3)
def main(folder: Path, nj: int, rounds: int) -> None:
    experiment = Experiment.open(folder)
    data, features = experiment.data / "train", experiment.feats / "train"
    lines = (data / "wav.scp").read_text().splitlines()
    frames = sum(map(int, read_table(features / "utt2num_frames").values()))
    print(f"{frames / 360_000:.2f} hours of audio, {nj} jobs\n")
    os.environ |= {"ASRDNN_PYTHON": sys.executable, "ASRDNN_FORCE": "1"}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        save_config(scratch / "config.yaml", experiment.config)
        step = (recipe_root() / "steps" / "make_features.sh", "--config", "config.yaml", "--nj", nj)
        contenders = {"asrdnn": timed(lambda: run(scratch, *step, data, "store/f"), frames / 100)}
        if has_kaldi():
            for job in range(nj):
                (scratch / f"part.{job}").write_text("\n".join(lines[job::nj]) + "\n")
            contenders["Kaldi"] = timed(
                lambda: run(scratch, "bash", "-e", "-o", "pipefail", "-c", KALDI), frames / 100
            )
        race("x real time", contenders, rounds)


if __name__ == "__main__":
    main()
