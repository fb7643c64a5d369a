"""Which CUDA card a process takes, if torch can really use one."""

import os
import warnings
from functools import cache

import torch

from asrdnn.errors import AsrdnnError
from asrdnn.progress import log

_OLDER_BUILD = "install torch's build for CUDA 12.6 (cu126), as docs/install.md describes"


def find_card(required: bool) -> torch.device | None:
    found = _card_or_why_not()
    if isinstance(found, torch.device):
        return found
    if required:
        raise AsrdnnError(
            f"device=cuda, but {found or 'torch finds no CUDA card: set device=auto'}"
        )
    if found:
        _warn_once(found)
    return None


def cards_are_shared() -> bool:
    """Whether torchrun started more processes on this machine than it has cards."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count()


@cache
def _warn_once(reason: str) -> None:
    log.warning(f"warning: using the CPU, because {reason}")


@cache
def _card_or_why_not() -> torch.device | str:
    """The reason is empty where the machine has no card."""
    # torch tells of an old driver only by a warning. Its others would repeat what is said here.
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            reasons = [str(each.message) for each in said if "CUDA init" in str(each.message)]
            if any("too old" in each for each in reasons):
                return f"the NVIDIA driver is too old for this torch: update it, or {_OLDER_BUILD}"
            return "".join(f"torch cannot start CUDA: {each}" for each in reasons[:1])
        card = torch.device(
            "cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        )
        try:
            _run_one_kernel(card)
        except RuntimeError as error:
            if "no kernel image" in str(error):
                name = torch.cuda.get_device_name(card)
                return f"this torch has no kernels for the {name}: {_OLDER_BUILD}"
            return f"the CUDA card does not work: {str(error).splitlines()[0]}"
    return card


def _run_one_kernel(card: torch.device) -> None:
    torch.cuda.set_device(card)
    torch.ones(1, device=card).add_(1).item()
