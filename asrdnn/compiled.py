"""numba's decorator, typed, with the options that every kernel here shares."""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np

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


def _on_first_call(make: Callable[[], Kernel]) -> Kernel:
    made, turn = cache(make), threading.Lock()

    def call(*arguments: Any) -> Any:
        with turn:  # or each thread would compile its own
            kernel = made()
        return kernel(*arguments)

    return cast(Kernel, call)


def compiled(function: Kernel) -> Kernel:
    """numba is loaded by the first call."""
    return cast(Kernel, wraps(function)(_on_first_call(lambda: compiled_inner(function))))


def compiled_when_it_pays(
    function: Kernel, stand_in: Callable[..., Any], how: Callable[[Kernel], Kernel] = compiled
) -> Kernel:
    """`stand_in` gives the same result more slowly. It serves until it has cost as much time as
    loading numba would, so that a command on one short file need not wait for that.
    """
    kernel, spent = how(function), 0.0

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal spent
        if spent > _LOADING_SECONDS or "numba" in sys.modules:
            return kernel(*arguments)
        started, result = time.perf_counter(), stand_in(*arguments)
        spent += time.perf_counter() - started
        return result

    return cast(Kernel, call)


def load_compiler() -> None:
    """Before work that is known to be long, so that no time goes on stand-ins."""
    import_module("numba")


def rows(count: int) -> Iterable[Any]:
    """`range` for a loop whose turns are independent. Until it is compiled, it has one turn, with
    all the indices as a column.
    """
    return [np.arange(count)[:, None]]


def lanes(count: int) -> Iterable[Any]:
    """The same for an innermost loop, whose indices are a row."""
    return [np.arange(count)]


def side_by_side(function: Kernel) -> Kernel:
    """For a kernel whose long loops are over `rows` and `lanes`, so that it is its own stand-in.

    Its arithmetic is not reordered, and both ways give the same bits.
    """

    def make() -> Kernel:
        from numba.extending import overload

        for loop in (rows, lanes):
            overload(loop)(lambda count: lambda count: range(count))
        return _jit(function, nogil=True, error_model="numpy")

    return compiled_when_it_pays(function, function, lambda _: _on_first_call(make))


def compiled_parallel(function: Kernel) -> Kernel:
    """With its `numba.prange` loop shared among threads."""
    return _jit(function, parallel=True)
