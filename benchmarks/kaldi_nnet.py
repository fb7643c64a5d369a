"""Kaldi's nnet1 trainers as contenders. Their rates are their own, which leave out start-up."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from asrdnn.kaldi.archives import write_archive
from benchmarks.timing import Contender, run


def _contender(folder: Path, prototype: list[str], threads: int, *command: str) -> Contender:
    (folder / "proto").write_text("\n".join(["<NnetProto>", *prototype, "</NnetProto>\n"]))
    run(folder, "nnet-initialize", "proto", "start.nnet")

    def contender() -> float:
        said = run(folder, *command, "/dev/null", threads=threads)
        return float(re.findall(r"(?:processing|fps) ?([\d.e+]+)", said)[-1])

    return contender


def _write_spliced(folder: Path, frames: int, inputs: int) -> None:
    values = np.random.default_rng(0).standard_normal((frames, inputs), np.float32)
    write_archive(folder / "feats.ark", [("u", values)])


def finetuning(folder: Path, sizes: list[int], frames: int, threads: int) -> Contender:
    _write_spliced(folder, frames, sizes[0])
    states = np.random.default_rng(0).integers(sizes[-1], size=frames)
    (folder / "post").write_text("u " + " ".join(f"[ {state} 1 ]" for state in states) + "\n")
    prototype = []
    for number, (inputs, outputs) in enumerate(pairwise(sizes), 2):
        unit = "Softmax" if number == len(sizes) else "Sigmoid"
        prototype += [
            f"<AffineTransform> <InputDim> {inputs} <OutputDim> {outputs} <BiasMean> 0 "
            "<BiasRange> 0.1 <ParamStddev> 0.03",
            f"<{unit}> <InputDim> {outputs} <OutputDim> {outputs}",
        ]
    options = ("--use-gpu=no", "--minibatch-size=256", "--learn-rate=0.00001")
    files = ("ark:feats.ark", "ark:post", "start.nnet")
    return _contender(folder, prototype, threads, "nnet-train-frmshuff", *options, *files)


def rbm(folder: Path, inputs: int, units: int, frames: int, threads: int) -> Contender:
    _write_spliced(folder, frames, inputs)
    prototype = (
        f"<Rbm> <InputDim> {inputs} <OutputDim> {units} <VisibleType> gauss <HiddenType> bern "
        "<ParamStddev> 0.01"
    )
    options = ("--use-gpu=no", "--minibatch-size=256", "--learn-rate=0.001", "--num-iters=1")
    files = ("start.nnet", "ark:feats.ark")
    program = ("rbm-train-cd1-frmshuff", f"--max-frames={frames}")  # or it skips our one long entry
    return _contender(folder, [prototype], threads, *program, *options, *files)
