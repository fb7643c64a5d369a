"""Elementwise work on a CPU in one pass, where torch would take several.

bfloat16 is the upper half of float32, which numba can only reach through the bits.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled_parallel
from asrdnn.nnet.activations import Activation


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _value(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << np.uint32(16)).view(np.float32)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _rounded(value: np.float32) -> np.uint16:
    bits = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)


def read(element: Any) -> Any:
    """In a kernel: the value of an element of float32, or of bfloat16's bits."""


def stored(value: Any, array: Floats) -> Any:
    """In a kernel: the value as an element of `array`."""


@numba.extending.overload(read, strict=False)  # type: ignore[untyped-decorator]
def _read(element: Any) -> Callable[..., Any]:
    return (lambda element: _value(element)) if element == numba.uint16 else lambda element: element


@numba.extending.overload(stored, strict=False)  # type: ignore[untyped-decorator]
def _stored(value: Any, array: Any) -> Callable[..., Any]:
    if array.dtype == numba.uint16:
        return lambda value, array: _rounded(value)
    return lambda value, array: value


def _array(tensor: Tensor) -> Any:
    return (
        (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).detach().numpy()
    )


def on_tensors(kernel: Callable[..., None], *tensors: Tensor) -> None:
    """Runs a parallel kernel with torch's number of threads. It gets bfloat16 as bits."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # starting its pool, numba sets OpenMP to every core
        torch.set_num_threads(threads)
    kernel(*map(_array, tensors))


@compiled_parallel
def _step_and_round(master: Floats, rounded: Ints, step: Ints) -> None:
    for index in numba.prange(len(master)):
        master[index] += _value(step[index])
        rounded[index] = _rounded(master[index])


def step_and_round(master: Tensor, rounded: Tensor, step: Tensor) -> None:
    """Adds to the float32 `master`, and writes the sum in `rounded` too."""
    on_tensors(_step_and_round, master.view(-1), rounded.view(-1), step.reshape(-1))


@compiled_parallel
def _activate(a: Ints, bias: Floats, table: Ints, mask: Ints, centre: Floats, z: Ints) -> None:
    for row in numba.prange(len(a)):
        own_a, own_z, own_mask = a[row], z[row], mask[row]
        entries = np.empty(len(bias), np.uint32)
        for unit in range(len(bias)):
            entries[unit] = _rounded(_value(own_a[unit]) + bias[unit])
        for unit in range(len(bias)):  # apart, so that the other two loops are vectorised
            entries[unit] = table[entries[unit]]
        for unit in range(len(bias)):
            kept = _value(own_mask[unit])
            own_z[unit] = _rounded(_value(entries[unit] >> 16) * kept - centre[unit])
            own_a[unit] = _rounded(_value(entries[unit]) * kept)


class UnitTable:
    """A unit's output and its derivative at each of bfloat16's 65,536 values."""

    def __init__(self, activation: Activation) -> None:
        a = torch.arange(1 << 16).to(torch.uint16).view(torch.bfloat16).float()
        z, slope = activation.function(a), torch.ones_like(a)
        activation.times_derivative(slope, a)
        high, low = _array(z.bfloat16()), _array(slope.bfloat16())
        self._table = torch.from_numpy(high.astype(np.uint32) << 16 | low)

    def activate(self, a: Tensor, bias: Tensor, mask: Tensor, centre: Tensor, z: Tensor) -> None:
        """z = h(a + bias) mask - centre, and `a` becomes h'(a + bias) mask."""
        on_tensors(_activate, a, bias, self._table, mask, centre, z)
