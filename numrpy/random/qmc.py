"""Points that fill the unit cube more evenly than random ones do."""

import math
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

import ml_dtypes
import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.core.device import DeviceLike, runtime_of
from numrpy.core.op import Signature
from numrpy.core.runtime import Array, Runtime
from numrpy.core.tensor import Tensor
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import DeviceMismatchError, InvalidValueError, UnsupportedDTypeError
from numrpy.ops.creation import arange, empty
from numrpy.ops.logic import bitwise_xor
from numrpy.ops.mapping import UNCHANGED, Elementwise, broadcast_result
from numrpy.random.choosing import orders
from numrpy.random.generator import Generator, default_rng
from numrpy.random.request import Request
from numrpy.scalar import codec, ir
from numrpy.scalar.evaluate import evaluate_over
from numrpy.scalar.ir import U32, Value, Variable, break_if, loop

__all__ = ["halton", "latin_hypercube", "sobol"]

_BITS = 32
_SOBOL_DIMENSIONS, _HALTON_DIMENSIONS = 21201, 10**6


def _arguments(op: str, n: Any, d: Any, skip: Any, most: int) -> tuple[int, int, int]:
    n, d, skip = (layout.as_int(op, *each) for each in (("n", n), ("d", d), ("skip", skip)))
    if min(n, skip) < 0 or skip + n > 2**_BITS:
        raise InvalidValueError(
            f"{op}: n is {n} and skip is {skip}; both start at 0, and their sum ends at 2**{_BITS}"
        )
    if not 0 <= d <= most:
        raise InvalidValueError(f"{op}: d is {d}; use 0 to {most:,} dimensions")
    return n, d, skip


def _real(op: str, runtime: Runtime, dtype: DTypeLike | None) -> DType:
    real = runtime.defaults.real if dtype is None else runtime.resolve_dtype(op, dtype)
    if real not in (dt.float32, dt.float64):
        raise UnsupportedDTypeError(f"{op}: {real} is too coarse; use float32 or float64")
    return real


@cache
def _sobol_steps() -> Array:
    """`[bit, dimension]`: what each bit of a point's index flips, for Joe and Kuo's numbers."""
    with (resources.files("scipy") / "stats" / "_sobol_direction_numbers.npz").open("rb") as file:
        tables = np.load(file)
        polynomials, starts = tables["poly"], tables["vinit"]
    degrees = np.frexp(polynomials)[1] - 1
    odd = np.zeros((_BITS, len(polynomials)), np.int64)
    odd[: starts.shape[1]] = starts.T
    for bit in range(1, _BITS):
        following = odd[bit - degrees, np.arange(len(degrees))]
        for back in range(1, min(bit, degrees.max()) + 1):
            is_term = (back <= degrees) & (polynomials >> np.maximum(degrees - back, 0) & 1)
            following ^= is_term * odd[bit - back] << back
        odd[bit] = np.where(bit >= degrees, following, odd[bit])
    odd[:, 0] = 1
    directions = (odd << np.arange(_BITS)[::-1, None]).astype(np.uint32)
    directions[1:] ^= directions[:-1].copy()  # the points come in Gray-code order
    return directions


def sobol(
    n: int,
    d: int,
    *,
    skip: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """`[n, d]`: the points of `scipy.stats.qmc.Sobol(d, scramble=False)` after the first `skip`.

    They are best balanced when `n` is a power of two and `skip` a multiple of it.

    >>> nr.random.sobol(4, 2).tolist()
    [[0.0, 0.0], [0.5, 0.5], [0.75, 0.25], [0.25, 0.75]]
    """
    runtime, (n, d, skip) = runtime_of(device), _arguments("sobol", n, d, skip, _SOBOL_DIMENSIONS)
    real, steps = _real("sobol", runtime, dtype), _sobol_steps()[:, :d]
    points = empty((n, d), dtype=dt.uint32, device=runtime.device)
    if not points.size:
        return points.astype(real)
    # A point is linear in its index's bits, so an aligned run is the first run, flipped.
    levels = (n - 1).bit_length()
    first_run = empty((1 << levels, d), dtype=dt.uint32, device=runtime.device)
    first_run[0] = 0
    for bit, step in enumerate(runtime.from_host(steps[:levels].copy())):
        bitwise_xor(first_run[: 1 << bit], step, out=first_run[1 << bit : 2 << bit])
    for start in range(skip >> levels << levels, skip + n, 1 << levels):
        flips = np.bitwise_xor.reduce(steps[[b for b in range(_BITS) if start >> b & 1]], axis=0)
        low, high = max(start, skip), min(start + (1 << levels), skip + n)
        bitwise_xor(
            first_run[low - start : high - start], flips, out=points[low - skip : high - skip]
        )
    if real == dt.float32 and skip + n > 2**24:  # rounding could reach 1
        points &= 2**_BITS - 2**8
    return points.astype(real) * 2.0**-_BITS


def _radical_inverse(index: Value, base: Value, type: ir.Type) -> Value:
    rest, total, weight = Variable(index), Variable(type(0)), Variable(type(1))
    with loop(_BITS):
        break_if(rest.get() == 0)
        higher = rest.get() // base
        weight.set(weight.get() / base.to(type))
        total.set(total.get() + (rest.get() - higher * base).to(type) * weight.get())
        rest.set(higher)
    below_one = 1 - float(ml_dtypes.finfo(f"float{type.bits}").epsneg)
    return ir.select(total.get() < 1, total.get(), below_one)


@cache
def _traced_inverse(dtype: DType) -> ir.Function:
    type = codec.value_type(dtype)
    return ir.trace("inverse", lambda index, base: _radical_inverse(index, base, type), [U32, U32])


class _RadicalInverse(Elementwise):
    """The digits of an index in a base, mirrored about the point."""

    def __init__(self) -> None:
        super().__init__("_halton", UNCHANGED, self._on_host, u=_radical_inverse)

    def rule(self, runtime: Runtime, *operands: Any, **params: Any) -> Signature:
        result = broadcast_result(self.label, runtime, params["dtype"], operands)
        return Signature(dt.uint32, result, (dt.uint32, dt.uint32))

    def element(
        self, raws: Sequence[Value], inputs: Sequence[DType], result: DType, **params: Any
    ) -> Value:
        return codec.encode(_radical_inverse(raws[0], raws[1], codec.value_type(result)), result)

    def _on_host(self, *operands: Array, dtype: DType) -> Array:
        return evaluate_over(_traced_inverse(dtype), operands)


_halton = _RadicalInverse()


def _primes(count: int) -> Array:
    limit = 16 + int(count * 1.3 * math.log(count + 2))  # past the count-th prime
    is_prime = np.arange(limit) > 1
    for factor in range(2, math.isqrt(limit) + 1):
        if is_prime[factor]:
            is_prime[factor * factor :: factor] = False
    return is_prime.nonzero()[0][:count].astype(np.uint32)


def halton(
    n: int,
    d: int,
    *,
    skip: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """`[n, d]`: the points of `scipy.stats.qmc.Halton(d, scramble=False)` after the first `skip`.

    >>> nr.random.halton(4, 1).tolist()
    [[0.0], [0.5], [0.25], [0.75]]
    """
    runtime, (n, d, skip) = runtime_of(device), _arguments("halton", n, d, skip, _HALTON_DIMENSIONS)
    indices = arange(n, dtype=dt.uint32, device=runtime.device)[:, None] + skip % 2**_BITS
    return _halton(indices, _primes(d), dtype=_real("halton", runtime, dtype))


def latin_hypercube(
    n: int,
    d: int,
    *,
    scramble: bool = True,
    rng: Any = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """`[n, d]`: along every axis, one point in each of `n` equal cells; unscrambled, at its centre.

    `rng` is a generator or a seed.

    >>> nr.sort(nr.random.latin_hypercube(4, 2, rng=0) * 4 // 1, axis=0).T.tolist()
    [[0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 2.0, 3.0]]
    """
    op = "latin_hypercube"
    n, d, _ = _arguments(op, n, d, 0, 2**_BITS)
    if (
        isinstance(rng, Generator)
        and device is not None
        and rng.device != runtime_of(device).device
    ):
        raise DeviceMismatchError(f"{op}: rng draws on {rng.device}, not {device}; omit device")
    call = Request(op, default_rng(rng, device=device).bit_generator, None)
    call.real = _real(op, call.runtime, dtype)
    cells = orders(call, (d, n)).T.astype(call.real).copy()
    if not scramble:
        return (cells + 0.5) / n
    # Far enough from its cell's edges that rounding cannot carry a point over one.
    margin = min(2 * n * float(np.finfo(call.real).eps), 0.5)
    return (
        cells + call.source._draw("uniform", (n, d), call.real, True, margin, 1 - 2 * margin)
    ) / n
