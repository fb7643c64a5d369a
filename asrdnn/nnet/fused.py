"""A residual block and the cross-entropy for training on a CPU, with their gradients written out.

Between a block's matrix products, torch takes about as long as in them. These kernels each make one
pass, over float32 or bfloat16. No sum is shared among threads, so their number changes no result.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from asrdnn.arrays import Floats, Ints
from asrdnn.compiled import compiled_inner, compiled_parallel
from asrdnn.nnet.bfloat16 import on_tensors, read, stored
from asrdnn.nnet.hardware import Hardware

_ONE, _HALF, _LOG2_E, _LARGEST_POWER = np.array([1, 0.5, np.log2(np.e), 100], np.float32)
# The coefficients of 2^x from -1/2 to 1/2, to six digits.
_POWER = tuple(np.array([1, 0.69314697, 0.2402212, 0.05550713, 0.00967554, 0.00132765], np.float32))


def _kernel(function: Callable[..., None]) -> Callable[..., Tensor]:
    """It is called with tensors, and returns the last, which it has written."""
    kernel = compiled_parallel(function)

    def call(*tensors: Tensor) -> Tensor:
        on_tensors(kernel, *tensors)
        return tensors[-1]

    return call


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _exp(x: np.float32) -> np.float32:
    """A loop that calls the library's is not vectorised."""
    x = min(max(x * _LOG2_E, -_LARGEST_POWER), _LARGEST_POWER)
    whole = np.floor(x + _HALF)
    y, p = x - whole, _POWER
    power: np.float32 = p[0] + y * (p[1] + y * (p[2] + y * (p[3] + y * (p[4] + y * p[5]))))
    return power * np.int32(np.int32(np.int32(whole) + 127) << 23).view(np.float32)


@_kernel
def _add_convolution(x: Floats, taps: Floats, out: Floats) -> None:
    (chunks, steps, units), reach = x.shape, len(taps) // 2
    for n in numba.prange(chunks):
        total = np.empty(units, np.float32)
        for t in range(steps):
            for u in range(units):
                total[u] = read(out[n, t, u])
            for s in range(max(t - reach, 0), min(t + reach + 1, steps)):
                for u in range(units):
                    total[u] += taps[s - t + reach, u] * read(x[n, s, u])
            for u in range(units):
                out[n, t, u] = stored(total[u], out)


@_kernel
def _add_correlation(a: Floats, b: Floats, out: Floats) -> None:
    (chunks, steps, units), lags = a.shape, out.shape[1] - 1
    for n in numba.prange(chunks):
        for t in range(steps):
            for s in range(max(t - lags // 2, 0), min(t + (lags + 1) // 2, steps)):
                for u in range(units):
                    out[n, s - t + lags // 2, u] += read(a[n, t, u]) * read(b[n, s, u])
            for u in range(units):
                out[n, lags, u] += read(a[n, t, u])


def _sums(a: Tensor, b: Tensor, lags: int) -> Tensor:
    """(lags + 1, units): the sum of a[t] b[t + lag] for the lags around 0, and last that of a."""
    return _add_correlation(a, b, torch.zeros(len(a), lags + 1, a.shape[2])).sum(0)


@_kernel
def _combine(a: Floats, b: Floats, factors: Floats, out: Floats) -> None:
    chunks, steps, units = a.shape
    for n in numba.prange(chunks):
        p, q, r = factors[0, n], factors[1, n], factors[2, n]
        for t in range(steps):
            for u in range(units):
                total = p[u] * read(a[n, t, u]) + q[u] * read(b[n, t, u]) + r[u]
                out[n, t, u] = stored(total, out)


def _combined(p: Tensor, a: Tensor, q: Tensor | float, b: Tensor, r: Tensor | float) -> Tensor:
    """p a + q b + r, where p, q and r are the same at every step."""
    factors = torch.empty(3, len(a), a.shape[2])
    factors[0], factors[1], factors[2] = p, q, r
    return _combine(a, b, factors, torch.empty_like(a))


@_kernel
def _gate(both: Floats, bias: Floats, out: Floats) -> None:
    for n in numba.prange(len(both)):
        for u in range(both.shape[2]):
            gate, value = read(both[n, 0, u]) + bias[0, u], read(both[n, 1, u]) + bias[1, u]
            out[n, u] = stored(gate * value / (_ONE + _exp(-gate)), out)


@_kernel
def _gate_gradient(both: Floats, bias: Floats, delta: Floats, out: Floats) -> None:
    for n in numba.prange(len(both)):
        for u in range(both.shape[2]):
            gate, value = read(both[n, 0, u]) + bias[0, u], read(both[n, 1, u]) + bias[1, u]
            sigmoid = _ONE / (_ONE + _exp(-gate))
            passed = read(delta[n, u]) * sigmoid
            out[n, 0, u] = stored(passed * value * (_ONE + gate * (_ONE - sigmoid)), out)
            out[n, 1, u] = stored(passed * gate, out)


class FusedBlock(torch.autograd.Function):
    """`convolutional.Block` on (chunks, steps, units). `kept` is its dropout's (chunks, units)."""

    @staticmethod
    def forward(
        ctx: Any, hardware: Hardware, norm: nn.BatchNorm2d, x: Tensor, kept: Tensor, *own: Tensor
    ) -> Tensor:
        taps, gain, shift, w_gate, b_gate, w_value, b_value, w_project, b_project = own
        rows, taps = x.shape[0] * x.shape[1], taps.flatten(1).T.contiguous()
        heard = _add_convolution(x, taps, torch.zeros_like(x))
        mean, scale = _batch_statistics(heard, norm)
        seen = _combined(gain * scale, heard, 0, heard, shift - gain * scale * mean).view(rows, -1)
        first, second = torch.cat([w_gate, w_value]).to(x.dtype), w_project.to(x.dtype)
        both = hardware.product(seen, first.T).view(rows, 2, -1)
        bias = torch.stack([b_gate, b_value])
        gated = _gate(both, bias, torch.empty_like(seen))
        ctx.hardware = hardware
        ctx.save_for_backward(
            x, kept, taps, heard, mean, scale, gain, seen, first, second, both, bias, gated
        )
        change = hardware.product(gated, second.T).view_as(x)
        return _combined(kept, change, 1, x, kept * b_project)

    @staticmethod
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        x, kept, taps, heard, mean, scale, gain, seen, first, second, both, bias, gated = (
            ctx.saved_tensors
        )
        product, rows = ctx.hardware.product, len(seen)
        delta = delta.clone(memory_format=torch.contiguous_format)

        def layer(d_out: Tensor, z: Tensor, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            """The gradients of a linear layer's input, weight and bias."""
            chunks, flat = d_out.view(*x.shape[:2], -1), d_out.view(rows, -1)
            return product(flat, weight), product(flat.T, z), _sums(chunks, chunks, 0)[0]

        d_gated, *of_project = layer(_combined(kept, delta, 0, delta, 0), gated, second)
        d_both = _gate_gradient(both, bias, d_gated, torch.empty_like(both))
        d_seen, d_first, d_bias = layer(d_both, seen, first)
        of_both = [
            half for pair in zip(d_first.chunk(2), d_bias.chunk(2), strict=True) for half in pair
        ]
        along, d_shift = _sums(d_seen.view_as(x), heard, 1)
        d_gain, p = (along - mean * d_shift) * scale, gain * scale
        q = -p * scale * d_gain / rows
        d_heard = _combined(p, d_seen.view_as(x), q, heard, -p * d_shift / rows - q * mean)
        d_taps = _sums(d_heard, x, len(taps))[:-1].T.contiguous()[:, None, :, None]
        d_x = _add_convolution(d_heard, taps.flip(0), delta)
        return None, None, d_x, None, d_taps, d_gain, d_shift, *of_both, *of_project


def _batch_statistics(x: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """Each unit's mean, and one over its deviation. They also join the running ones."""
    rows = x.shape[0] * x.shape[1]
    square, mean = _sums(x, x, 1) / rows
    variance = (square - mean**2).clamp(min=0)
    norm.running_mean.lerp_(mean, norm.momentum)
    norm.running_var.lerp_(variance * rows / (rows - 1), norm.momentum)
    norm.num_batches_tracked += 1
    return mean, (variance + norm.eps).rsqrt()


@compiled_inner
def _odds(logits: Floats, state: int, out: Floats) -> np.float32:
    """Each state's probability over that of `state`, and their sum."""
    right, total = read(logits[state]), np.float32(0)
    for s in range(len(logits)):
        out[s] = _exp(read(logits[s]) - right)
        total += out[s]
    return total


@_kernel
def _softmax_gradient(logits: Floats, states: Ints, costs: Floats, out: Floats) -> None:
    rows, size = logits.shape
    for n in numba.prange(rows):
        odds = np.empty(size, np.float32)
        total = _odds(logits[n], states[n], odds)
        odds[states[n]] -= total
        costs[n], scale = np.log(total), _ONE / total
        for s in range(size):
            out[n, s] = stored(odds[s] * scale, out)


class FusedCrossEntropy(torch.autograd.Function):
    """The mean over the rows of (rows, states) logits."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, states: Tensor) -> Tensor:
        costs = torch.empty(len(logits))
        ctx.save_for_backward(_softmax_gradient(logits, states, costs, torch.empty_like(logits)))
        return costs.mean()

    @staticmethod
    def backward(ctx: Any, share: Tensor) -> tuple[Tensor, None]:
        (delta,) = ctx.saved_tensors
        return delta * (float(share) / len(delta)), None
