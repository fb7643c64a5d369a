"""numba's decorator, typed, with the options that every kernel here shares."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Infinities and NaN keep their meaning: Viterbi uses -inf, and divergence must stay visible.
_REORDER_ARITHMETIC = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: Kernel) -> Kernel:
    """Compile on first call and keep the machine code on disk."""
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDER_ARITHMETIC)
    return cast(Kernel, jit(function))


def compiled_parallel(function: Kernel) -> Kernel:
    """The same, with its `numba.prange` loop shared among threads."""
    return cast(Kernel, numba.njit(cache=True, parallel=True)(function))
