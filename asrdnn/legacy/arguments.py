"""The argument lists of format 1, in which a step took the folder of all the sets."""

from pathlib import Path

from asrdnn.folders.files import CORPUS

_STAGES = {
    "make-features": ("features", 2),
    "compute-cmvn": ("normalise", 3),
    "align": ("align", 3),
    "pretrain": ("pretrain", 4),
    "finetune": ("finetune", 6),
    "decode": ("decode", 4),
    "score": ("score", 2),
}


def old_stage_call(arguments: list[str]) -> list[str] | None:
    """The arguments for `asrdnn stage`, if these are a step's name and an old list."""
    step, *rest = arguments
    if (step := step.replace("_", "-")) not in _STAGES or "--config" not in rest:
        return None
    stage, count = _STAGES[step]
    options, folders = rest[:-count], rest[-count:]
    if len(folders) < count or not (Path(folders[0]) / CORPUS).is_file():
        return None
    return [*options, "--", stage, *folders]
