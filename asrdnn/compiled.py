"""numba's decorator, typed, with the options that every kernel here shares."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Infinities and NaN keep their meaning: Viterbi uses -inf, and divergence must stay visible.
_REORDER_ARITHMETIC = {"reassoc", "contract", "nsz", "arcp"}
_LOADING_SECONDS = 0.3  # about what it takes to load numba and a kernel


def _jit(function: Kernel, **options: Any) -> Kernel:
    import numba

    kernel = numba.njit(**options)(function)
    # With no folder to write in, it is compiled for each run. NUMBA_DISABLE_JIT leaves a function.
    with suppress(RuntimeError, AttributeError):
        kernel.enable_caching()
    return cast(Kernel, kernel)


def compiled_inner(function: Kernel) -> Kernel:
    """For a kernel that other kernels call."""
    return _jit(function, nogil=True, error_model="numpy", fastmath=_REORDER_ARITHMETIC)


def compiled(function: Kernel) -> Kernel:
    """numba is loaded by the first call."""
    kernel = cache(lambda: compiled_inner(function))
    return cast(Kernel, wraps(function)(lambda *arguments: kernel()(*arguments)))


def compiled_when_it_pays(function: Kernel, stand_in: Callable[..., Any]) -> Kernel:
    """`stand_in` gives the same result more slowly. It serves until it has cost as much time as
    loading numba would, so that a command on one short file need not wait for that.
    """
    kernel, spent = compiled(function), 0.0

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal spent
        if spent > _LOADING_SECONDS or "numba" in sys.modules:
            return kernel(*arguments)
        started, result = time.perf_counter(), stand_in(*arguments)
        spent += time.perf_counter() - started
        return result

    return cast(Kernel, call)


def compiled_parallel(function: Kernel) -> Kernel:
    """With its `numba.prange` loop shared among threads."""
    return _jit(function, parallel=True)
