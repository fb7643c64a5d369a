"""Fusing elementwise work with `torch.compile`, in training that is long enough to repay it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import torch

from asrdnn.progress import log

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_fusing = ContextVar("fusing", default=False)


def fusable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compiled inside `fusing`, where its shapes must not vary. Elsewhere it runs as written."""
    fused = cache(lambda: torch.compile(function, dynamic=False))

    @wraps(function)
    def call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return (fused() if _fusing.get() else function)(*arguments, **named)

    return call


@contextmanager
def fusing(wanted: bool) -> Iterator[None]:
    token = _fusing.set(wanted and _can_compile())
    try:
        yield
    finally:
        _fusing.reset(token)


@cache
def _can_compile() -> bool:
    log.info("compiling the network, which takes up to a minute")
    try:
        torch.compile(lambda x: x + 1)(torch.zeros(1))
    except (RuntimeError, OSError):
        log.info("torch.compile needs a C++ compiler and Python's headers, so it is not used")
        return False
    return True
