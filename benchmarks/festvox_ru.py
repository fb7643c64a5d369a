"""A real corpus of one speaker goes to a PER in three forms.

The corpus is the first 200 recordings of Debian's package festvox-ru. Further arguments go to
run.sh.
"""

import re
import shutil
import subprocess
from pathlib import Path

import click
import numpy as np
import soundfile
from praatio import textgrid

from asrdnn.layout import recipe_root

VOICE = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")
RECORDINGS = 200
JOINED = 20  # into each long recording
RATE = 16_000
QUICK = (
    *("pretrain.method=none", "model.activation=relu", "model.units=256"),
    *("finetune.max_epochs=6", "finetune.steady_epochs=2"),
)


def join(texts: dict[str, str], path: Path) -> None:
    parts = [soundfile.read(VOICE / "wav" / f"{name}.wav", dtype="int16")[0] for name in texts]
    soundfile.write(path, np.concatenate(parts), RATE)
    ends = (np.cumsum(list(map(len, parts))) / RATE).tolist()
    grid = textgrid.Textgrid()
    sentences = list(zip([0, *ends[:-1]], ends, texts.values(), strict=True))
    grid.addTier(textgrid.IntervalTier("sentences", sentences, 0, ends[-1]))
    grid.save(str(path.with_suffix(".TextGrid")), "long_textgrid", includeBlankSpaces=True)


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.argument("out", type=click.Path(resolve_path=True, path_type=Path))
@click.argument("further", nargs=-1)
def main(out: Path, further: tuple[str, ...]) -> None:
    prompts = (VOICE / "etc" / "txt.done.data").read_text("utf-8")
    texts = re.findall(r'\( (\w+) "(.*)" \)', prompts)[:RECORDINGS]
    forms = labels, text, long = [out / f"ru-{name}" for name in ("labels", "text", "long")]
    for folder in forms:
        folder.mkdir(parents=True, exist_ok=True)
    for name, sentence in texts:
        for folder in (labels, text):
            shutil.copy(VOICE / "wav" / f"{name}.wav", folder)
        shutil.copy(VOICE / "lab" / f"{name}.lab", labels)
        (text / f"{name}.txt").write_text(sentence, "utf-8")
    for first in range(0, RECORDINGS, JOINED):
        join(dict(texts[first : first + JOINED]), long / f"session{first // JOINED}.wav")
    options = [*(word for setting in QUICK for word in ("--set", setting)), *further]
    for folder in forms:
        where = ["--corpus", str(folder), "--work", str(out / "work"), "--exp", folder.name]
        subprocess.run([str(recipe_root() / "run.sh"), *where, *options], check=True)


if __name__ == "__main__":
    main()
